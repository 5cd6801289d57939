"""Pushing the work and keeping its one pull request up to date."""

import json
import os
from pathlib import Path

from delivery.core import gates
from delivery.core.errors import DeliveryError
from delivery.core.pulls import PullRequest
from delivery.evidence import proposal
from delivery.forges.forge import Proposal
from delivery.runtime import honesty, screenshots
from delivery.runtime.context import Context
from delivery.workspace import history, text_files
from delivery.workspace.files import write_private
from delivery.workspace.remote import OvertakenError

_TEMPLATE_FOLDERS = ("", ".github/", ".gitea/", ".forgejo/", "docs/", ".gitlab/merge_request_templates/")
_TEMPLATE_NAMES = ("pull_request_template.md", "default.md")


def publish(context: Context) -> tuple[int, str]:
    """The pull request's number and URL."""
    task, forge = context.task, context.forge()
    assert task.work_commit
    pull = current(context, task.pr_number) if task.pr_number else _opened_before(context)
    try:
        context.origin().branches.push(context.branch, task.work_commit)
    except OvertakenError:
        if task.pr_number:
            raise
        if pull is None:
            cause = f"The branch {context.branch} exists, with commits that are not this task's."
            raise DeliveryError(cause, "Rename or delete it.") from None
    if pull is None:
        body = proposal.with_our_part(_description(context), _our_part(context, []))
        draft = Proposal(context.branch, context.base_branch, _title(context), body, bool(context.row.draft))
        number, url = forge.open(draft)
    else:
        number, url, body = pull.number, pull.url, pull.body
    updated = proposal.with_our_part(body, _our_part(context, _images(context, number)))
    if updated != body:
        forge.describe(number, updated)
    return number, url


def current(context: Context, number: int) -> PullRequest:
    seen = context.seen.pull
    pull = context.forge().observe({number: seen if seen and seen.number == number else None})[number]
    if isinstance(pull, DeliveryError):
        raise pull
    return pull


def template(context: Context, commit: str) -> tuple[str, str]:
    """The path and text of the repository's pull request template, if it has one; or why that can't be read."""
    listed = context.git.names("ls-tree", "-z", "--name-only", commit, "--", ".", *_TEMPLATE_FOLDERS[1:])
    wanted = [folder + _TEMPLATE_NAMES[folder.startswith(".gitlab")] for folder in _TEMPLATE_FOLDERS]
    path = next((name for want in wanted for name in listed if name.lower() == want), "")
    content = (path and context.git.ask("cat-file", "blob", f"{commit}:{path}")) or ""
    try:
        return path, text_files.decode(os.fsencode(content), f"The template {path}")
    except DeliveryError as error:  # no reason to hold the work up
        return "", str(error)


def _opened_before(context: Context) -> PullRequest | None:
    """We may have been killed just after opening it, and it may even be closed since."""
    number = context.forge().find(context.branch)
    pull = current(context, number) if number else None
    # An older task of the same id, in another clone, left one that is not ours.
    return pull if pull and _mark(context) in pull.body else None


def _mark(context: Context) -> str:
    return f"<!-- delivery:task {context.attempt_name(0)} -->"


def _fork(context: Context) -> str:
    known = context.seen.branch
    base = known.base if known else None
    base = base or context.row.base_commit or context.origin().merge_target(context.base_branch)
    return history.fork_point(context.git, context.task.work_commit or "", base, context.row.base_commit)


def _commits(context: Context) -> list[str]:
    span = f"{_fork(context)}..{context.task.work_commit}"
    return context.git("log", "--reverse", "--no-merges", "--format=%s", span).splitlines()[:50]


def _title(context: Context) -> str:
    """The subject of a lone commit says what changed. With several, only the request covers them all."""
    commits = _commits(context)
    return context.masked(commits[0] if len(commits) == 1 else context.row.title or context.id)[:200]


def _description(context: Context) -> str:
    with context.database.transaction() as store:
        summaries = [attempt.summary for attempt in store.attempts(context.id) if attempt.summary]
    report = context.report()
    if context.task.winner and not (report and report.description):
        report = context.runtime.task(context.task.winner).report()
    text = proposal.description(
        written=report.description if report else "",
        summary="\n\n".join(dict.fromkeys(summaries)),
        request=context.row.prompt_text or "" if not context.task.issue else context.row.title or "",
        template=template(context, _fork(context))[1],
    )
    return f"{context.masked(text)}\n\n{_mark(context)}"


def _our_part(context: Context, images: list[tuple[str, str]]) -> str:
    task = context.task
    checked = task.checked
    if checked and checked.command:
        check = f"`{checked.command}` {'failed' if checked.failure else 'passed'} on {checked.commit[:8]}."
    else:
        check = "none was run before the push, as no `check_command` is set."
    commits = [context.masked(subject) for subject in _commits(context)]
    concerns = (*task.accepted_concerns, *honesty.concerns(context, task.work_commit or "", _fork(context)))
    return proposal.our_part(
        task.id,
        commits=commits,
        check=context.masked(check),
        images=images,
        issue=task.issue,
        concerns=concerns,
    )


def _images(context: Context, number: int) -> list[tuple[str, str]]:
    """Names and URLs of the agent's screenshots, unless the UI has changed again since they were taken."""
    task, git, commit = context.task, context.git, context.task.work_commit or ""
    makers = [context.id, *([task.winner] if task.winner else task.children)]
    for folder in filter(None, (screenshots.latest(context.project.task_folder(name)) for name in makers)):
        ours = set(history.changed_paths(git, _fork(context), commit))
        if not gates.is_ui_change(ours.intersection(history.changed_paths(git, folder.name, commit))):
            break
    else:
        return []
    record = folder / screenshots.UPLOADED
    if not record.exists():
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
        first = context.forge().upload(number, files[0])
        rest = [context.forge().upload(number, file) for file in files[1:]] if first else []
        urls = [first, *rest] if first else _on_side_ref(context, files)
        write_private(record, json.dumps([(file.name, url) for file, url in zip(files, urls, strict=True)]))
    return [(name, url) for name, url in json.loads(record.read_bytes())]


def _on_side_ref(context: Context, files: list[Path]) -> list[str]:
    git = context.git
    blobs = git("hash-object", "-w", "--no-filters", "--", *files).split()
    listing = "".join(f"100644 blob {blob}\t{file.name}\n" for blob, file in zip(blobs, files, strict=True))
    commit = history.commit(git, git("mktree", stdin=listing), [], f"Screenshots for {context.id}")
    context.origin().branches.push(f"refs/delivery/screenshots/{context.id}/{commit[:12]}", commit)
    return [context.forge().file_url(commit, file.name) for file in files]

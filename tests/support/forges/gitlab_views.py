"""The stand-in GitLab's JSON, after the examples in GitLab's API manual."""

from delivery.core.pulls import CheckState, PullState, Verdict
from tests.support.forges.records import Change, Opinion, Remark, Run, Suite, time_of
from tests.support.forges.stand_in_repository import StandInRepository as It
from tests.support.forges.world import PEOPLE, US

_STATUSES = {
    CheckState.PENDING: "running",
    CheckState.FAILED: "failed",
    CheckState.CANCELLED: "canceled",
    CheckState.PASSED: "success",
}
_SYSTEM_NOTES = {
    Verdict.APPROVED: "approved this merge request",
    Verdict.CHANGES_REQUESTED: "requested changes",
}


def user(name: str) -> dict:
    return {"id": PEOPLE.index(name) + 1, "username": name}


def project(it: It, path: str) -> dict:
    return {
        "id": it.projects[path],
        "path_with_namespace": path,
        "merge_method": "rebase_merge" if it.rule.up_to_date else "merge",
        "squash_option": "always" if it.squash_only else "default_off",
        "only_allow_merge_if_pipeline_succeeds": bool(it.rule.checks),
        "allow_merge_on_skipped_pipeline": None,
        "merge_trains_enabled": it.merge_queue,
    }


def job(it: It, run: Run) -> dict:
    seen = {"id": run.id, "name": run.name, "status": _STATUSES[run.state], "allow_failure": run.optional}
    if run.kind == "status":
        return seen | {"description": run.log[:255], "target_url": f"{it.site.storage_url}/builds/{run.id}"}
    started = next((pipeline(it, suite) for suite in it.suites if suite.commit == run.downstream), None)
    return seen | {"web_url": f"{it.site.url}/{it.project}/-/jobs/{run.id}", "downstream_pipeline": started}


def pipeline(it: It, suite: Suite) -> dict:
    runs = it.latest_runs(suite.commit)
    states = {run.state for run in runs if not run.optional or run.state is CheckState.PENDING}
    status = suite.outcome or next((word for state, word in _STATUSES.items() if state in states), "success")
    return {
        "id": suite.id,
        "project_id": it.projects[it.project],
        "sha": suite.commit,
        "ref": "a-branch",
        "status": status,
    }


def head_pipeline(it: It, change: Change) -> dict | None:
    """That of the latest commit which has one, so after a push it is the previous commit's for a while."""
    heads = [head for _, head, _ in change.versions]
    suite = next((s for head in reversed(heads) for s in reversed(it.suites) if s.commit == head), None)
    if suite and it.merged_results:
        merged = it.merged_commit(change, (it.base_tip(change), suite.commit))
        return pipeline(it, suite) | {"sha": merged, "ref": f"refs/merge-requests/{change.number}/merge"}
    return suite and pipeline(it, suite)


def merge_status(it: It, change: Change) -> str:
    """GitLab names only the first obstacle that it finds."""
    if change.state is not PullState.OPEN:
        return "not_open"
    rule, latest = it.rule_for(change), head_pipeline(it, change)
    passed = latest and latest["status"] == "success" and it.latest_runs(change.head)
    obstacles = {
        "checking": change.lag,
        "draft_status": change.draft,
        "conflict": it.conflicts(change),
        "discussions_not_resolved": rule.resolved_threads and change.has_open_thread,
        "requested_changes": any(map(it.can_write, change.standing(Verdict.CHANGES_REQUESTED))),
        "not_approved": it.approvals_left(change),
        "need_rebase": rule.up_to_date and it.behind_by(change),
        "jira_association_missing": rule.other,
        "ci_still_running": rule.checks and latest and latest["status"] == "running",
        "ci_must_pass": rule.checks and not passed,
    }
    return next((name for name, present in obstacles.items() if present), "mergeable")


def listed_request(it: It, change: Change) -> dict:
    return {
        "iid": change.number,
        "web_url": f"{it.site.url}/{it.project}/-/merge_requests/{change.number}",
        "source_project_id": it.projects[change.source],
    }


def merge_request(it: It, change: Change) -> dict:
    return listed_request(it, change) | {
        "state": "opened" if change.state is PullState.OPEN else change.state,
        "title": change.title,
        "description": change.body or None,
        "draft": change.draft,
        "source_branch": change.branch,
        "target_branch": change.base,
        "sha": change.head,
        "diff_refs": {"start_sha": change.versions[-1][2], "head_sha": change.head},
        "head_pipeline": head_pipeline(it, change),
        "detailed_merge_status": merge_status(it, change),
        "blocking_discussions_resolved": not (
            it.rule_for(change).resolved_threads and change.has_open_thread
        ),
        "merge_when_pipeline_succeeds": False,
        "squash": False,
        "user": {"can_merge": it.can_write(US)},
        "reviewers": [reviewer["user"] for reviewer in reviewers(change)],
    }


def reviewers(change: Change) -> list[dict]:
    states = {opinion.by: "reviewed" for opinion in change.opinions if not opinion.pending}
    states |= dict.fromkeys(change.standing(Verdict.APPROVED), "approved")
    states |= dict.fromkeys(change.standing(Verdict.CHANGES_REQUESTED), "requested_changes")
    states |= dict.fromkeys(change.requested, "unreviewed")
    return [{"user": user(name), "state": state} for name, state in states.items()]


def discussions(change: Change) -> list[dict]:
    opinions = [opinion for opinion in change.opinions if not opinion.pending]
    alone = [
        _note(o) | {"id": o.id * 2 + 1, "body": _SYSTEM_NOTES[o.verdict], "system": True}
        for o in opinions
        if o.verdict
    ]
    alone += [_note(opinion) for opinion in opinions if opinion.body]
    alone += [_note(remark) for remark in change.remarks if not remark.thread]
    found = [{"id": f"d{note['id']}", "individual_note": True, "notes": [note]} for note in alone]
    for thread in change.threads:
        base = next(base for _, head, base in change.versions if head == thread.commit)
        position = {"base_sha": base, "head_sha": thread.commit, "old_line": None, "new_line": thread.line}
        position |= {"old_path": thread.path, "new_path": thread.path}
        placed = {"resolvable": True, "resolved": thread.resolved, "position": position}
        if notes := [_note(r) | placed for r in change.remarks if r.thread is thread and not r.pending]:
            found.append({"id": f"t{thread.id}", "individual_note": False, "notes": notes})
    return sorted(found, key=lambda discussion: discussion["notes"][0]["id"])


def _note(said: Remark | Opinion) -> dict:
    written = {"id": said.id * 2, "body": said.body, "author": user(said.by), "created_at": time_of(said.id)}
    return written | {"system": False, "resolvable": False, "internal": getattr(said, "internal", False)}

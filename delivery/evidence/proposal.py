"""What we write on a pull request."""

import re
from collections.abc import Sequence

from delivery.core import feedback

_BEGIN, _END = "<!-- delivery:begin -->", "<!-- delivery:end -->"
_LONGEST_TEXT = 20_000


def inert(text: str) -> str:
    """Text from an agent or a log. It must not pass for a screenshot or our marks, or act on the forge."""
    text = text[:_LONGEST_TEXT].replace("![", "!\\[").replace("<!-- delivery:", "&lt;!-- delivery:")
    text = re.sub(r"(?i)<img\b", "&lt;img", text)
    text = re.sub(r"(?m)^([^\S\n]*)/(?=\w)", r"\1&#47;", text)  # GitLab runs `/merge` and its kin
    if text.count("```") % 2:
        text += "\n```"
    return text + " -->" if text.rfind("<!--") > text.rfind("-->") else text


def description(*, written: str, summary: str, request: str, template: str) -> str:
    """`written` is the template as the agent filled it in. Else the summary goes under its first heading."""
    if written.strip():
        return inert(written.strip())
    asked = "\n".join(f"> {line}" for line in request.strip()[:2000].splitlines())
    text = f"{inert(summary.strip())}\n\nAsked for:\n\n{inert(asked)}".strip()
    heading = re.search(r"(?m)^#+ .*\n", template := inert(template.replace("\r\n", "\n")))
    end = heading.end() if heading else 0
    return f"{template[:end]}\n{text}\n\n{template[end:]}".strip()


def our_part(
    task_id: str,
    *,
    commits: Sequence[str],
    check: str,
    images: Sequence[tuple[str, str]],
    issue: int | None,
    concerns: Sequence[str] = (),
) -> str:
    parts = ["---"]
    if concerns:
        parts.append(
            "**A retry changed what the checks ask. Look at this before merging:**\n"
            + "\n".join(f"- {inert(line)}" for line in concerns)
        )
    if commits:
        parts.append("Commits:\n" + "\n".join(f"- {inert(line)}" for line in commits))
    parts += [f"![{re.sub(r'[^A-Za-z0-9._ -]', '_', name)}]({url})" for name, url in images]
    parts += [f"Check: {inert(check)}", *([f"Closes #{issue}"] if issue else []), f"Task: `{task_id}`"]
    return "\n\n".join([_BEGIN, *parts, _END])


def with_our_part(body: str, part: str) -> str:
    """Whatever people wrote around our part stays."""
    before, _, rest = body.partition(_BEGIN)
    _, found, after = rest.partition(_END)
    return before + part + after if found else f"{body.rstrip()}\n\n{part}".lstrip()


def reply_mark(item_id: str) -> str:
    return f"{feedback.OURS} {item_id} -->"


def reply(item_ids: Sequence[str], commit: str | None, summary: str) -> str:
    opening = f"Worked on in {commit}." if commit else "No change was made for this."
    return "\n".join([f"{opening}\n\n{inert(summary[:3000])}".strip(), "", *map(reply_mark, item_ids)])

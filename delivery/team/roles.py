"""What a role is, and the seven that come with the product. Their prompts are in role_prompts/."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Group(StrEnum):
    """Our own tools, as a role is given them."""

    MAIL = "mail"
    BOARD = "board"
    RECORDS = "records"
    DELEGATION = "delegation"
    CODE_READ = "code-read"
    CODE_REWRITE = "code-rewrite"
    DESKTOP = "desktop"


MASTER = "claw-master"
REVIEWER = "review-agent"
COMMON = (Group.MAIL, Group.BOARD, Group.RECORDS, Group.CODE_READ)


@dataclass(frozen=True)
class Role:
    name: str
    summary: str = ""  # one line, from which the master chooses whom to ask
    prompt: str = ""
    driver: str = "auto"
    model: str = ""  # empty is the driver's own
    writes: bool = False  # whether it may change code
    tools: tuple[Group, ...] = COMMON
    servers: tuple[str, ...] = ()  # names in the catalogue of outside MCP servers


def _built_in(
    name: str, summary: str, *more: Group, writes: bool = False, servers: tuple[str, ...] = ()
) -> Role:
    prompt = (Path(__file__).parent / "role_prompts" / f"{name}.md").read_text(encoding="utf-8").strip()
    tools = (*COMMON, *more, *((Group.CODE_REWRITE,) if writes else ()))
    return Role(name, summary, prompt, writes=writes, tools=tools, servers=servers)


BUILT_IN = {
    role.name: role
    for role in (
        _built_in(MASTER, "Plans, delegates and reports", Group.DELEGATION, servers=("composio",)),
        _built_in(
            "frontend-agent",
            "Builds pages, components and styles",
            writes=True,
            servers=("context7", "playwright"),
        ),
        _built_in("backend-agent", "Builds APIs, data and business logic", writes=True),
        _built_in(
            "research-agent",
            "Finds facts in documentation and on the web",
            servers=("context7", "tavily", "composio"),
        ),
        _built_in(REVIEWER, "Reviews what others wrote", servers=("context7", "tavily")),
        _built_in(
            "computer-use-agent",
            "Works a browser or a desktop application",
            Group.DESKTOP,
            servers=("playwright", "composio"),
        ),
        _built_in("explore-agent", "Finds where and how the code does something"),
    )
}

"""The tables. Columns that only openclaw-swarm-core wrote are kept and shown, but not mapped."""

from sqlmodel import Field, SQLModel


class TaskRow(SQLModel, table=True):
    __tablename__ = "tasks"

    id: str = Field(primary_key=True)
    status: str = Field(index=True)
    title: str | None = None
    prompt_text: str | None = None
    repo_path: str | None = None
    base_branch: str | None = None
    base_commit: str | None = None  # the base as the work began from it
    branch: str | None = None
    draft: bool | None = None
    site: str | None = None  # JSON: the forge, fixed when the task was spawned
    tmux_socket: str | None = None

    # Where the task came from, and who wants to hear of it.
    source_session_key: str | None = None
    notify_channel: str | None = None
    notify_target: str | None = None
    notify_account: str | None = None
    progress_notify_enabled: int | None = None
    progress_notify_interval_minutes: int | None = None

    # Of the latest attempt.
    worktree_path: str | None = None
    tmux_session: str | None = None
    log_path: str | None = None

    # The state machine's Task: these columns, and the rest of it as JSON in `machine`.
    driver: str | None = None
    model: str | None = None
    attempt_count: int | None = None
    max_attempts: int | None = None
    ci_status: str | None = None
    pr_number: int | None = None
    pr_url: str | None = None
    waiting_on: str | None = None
    needs_person: bool | None = None
    last_error_code: str | None = None
    last_error_reason: str | None = None
    last_error_evidence: str | None = None
    machine: str | None = None
    settled: bool | None = Field(default=None, index=True)  # finished, with nothing left to do for it
    seen: str | None = None  # JSON: the pull request and its branch as last observed, to spare requests

    created_at: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    updated_at: str | None = None
    cleaned_at: str | None = None


class AttemptRow(SQLModel, table=True):
    __tablename__ = "task_attempts"

    id: int | None = Field(default=None, primary_key=True)
    task_id: str = Field(index=True, nullable=True)
    attempt_no: int = Field(nullable=True)
    driver: str | None = None
    model: str | None = None
    branch: str | None = None
    worktree_path: str | None = None
    tmux_session: str | None = None
    log_path: str | None = None
    prompt_snapshot: str | None = None
    conversation: str | None = None
    started_at: str | None = None
    ended_at: str | None = None
    exit_code: int | None = None
    end_commit: str | None = None
    reason: str | None = None  # how it ended
    summary: str | None = None  # the agent's last words
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    counters: str | None = None  # JSON: the conversation's running totals, for agents that report those


class EventRow(SQLModel, table=True):
    __tablename__ = "task_events"

    id: int | None = Field(default=None, primary_key=True)
    task_id: str = Field(index=True, nullable=True)
    event_type: str | None = None
    old_status: str | None = None
    new_status: str | None = None
    message: str | None = None
    created_at: str | None = None


class RestRow(SQLModel, table=True):
    """A driver or a forge that every task leaves alone for a while."""

    __tablename__ = "rests"

    name: str = Field(primary_key=True)
    until: float


class FlakeRow(SQLModel, table=True):
    """A failure's signature, or a test, that was red and then green on one commit."""

    __tablename__ = "flakes"

    name: str = Field(primary_key=True)
    seen_at: float


class HaltRow(SQLModel, table=True):
    __tablename__ = "halts"

    id: int | None = Field(default=None, primary_key=True)
    reason: str
    interrupt: bool
    created_at: float
    lifted_at: float | None = None


class LocalPullRow(SQLModel, table=True):
    __tablename__ = "local_pulls"

    number: int | None = Field(default=None, primary_key=True)
    branch: str = Field(unique=True)
    base: str
    title: str
    body: str
    notes: str = "[]"  # JSON: its reviews and replies

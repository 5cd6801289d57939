"""The first format: openclaw-swarm-core's tables with more columns, so that its rows move in whole."""

from alembic import op

revision = "0001"
down_revision = None

_TABLES = {
    "tasks": """
        id VARCHAR NOT NULL PRIMARY KEY, title VARCHAR, description VARCHAR, status VARCHAR NOT NULL,
        priority, driver VARCHAR, model VARCHAR, repo_path VARCHAR, base_branch VARCHAR, branch VARCHAR,
        worktree_path VARCHAR, tmux_session VARCHAR, log_path VARCHAR, prompt_text VARCHAR,
        attempt_count INTEGER, max_attempts INTEGER, notify_on_ready INTEGER, notify_channel VARCHAR,
        notify_target VARCHAR, notify_account VARCHAR, source_session_key VARCHAR,
        progress_notify_enabled INTEGER, progress_notify_interval_minutes INTEGER,
        last_progress_notified_at VARCHAR, ci_status VARCHAR, pr_number INTEGER, pr_url VARCHAR, mergeable,
        ui_change_detected INTEGER, cleaned_at VARCHAR, last_error_code VARCHAR, last_error_reason VARCHAR,
        last_error_evidence VARCHAR, created_at VARCHAR, started_at VARCHAR, completed_at VARCHAR,
        updated_at VARCHAR,
        waiting_on VARCHAR, needs_person BOOLEAN, base_commit VARCHAR, tmux_socket VARCHAR,
        draft BOOLEAN, settled BOOLEAN, site VARCHAR, machine VARCHAR, seen VARCHAR""",
    "task_attempts": """
        id INTEGER NOT NULL PRIMARY KEY, task_id VARCHAR, attempt_no INTEGER, driver VARCHAR, model VARCHAR,
        tmux_session VARCHAR, prompt_snapshot VARCHAR, started_at VARCHAR, ended_at VARCHAR,
        exit_code INTEGER, reason VARCHAR,
        branch VARCHAR, worktree_path VARCHAR, log_path VARCHAR, end_commit VARCHAR, conversation VARCHAR,
        summary VARCHAR, input_tokens INTEGER, output_tokens INTEGER, cost_usd FLOAT, counters VARCHAR""",
    "task_events": """
        id INTEGER NOT NULL PRIMARY KEY, task_id VARCHAR, event_type VARCHAR, old_status VARCHAR,
        new_status VARCHAR, message VARCHAR, payload VARCHAR, created_at VARCHAR""",
    "rests": "name VARCHAR NOT NULL PRIMARY KEY, until FLOAT NOT NULL",
    "flakes": "name VARCHAR NOT NULL PRIMARY KEY, seen_at FLOAT NOT NULL",
    "halts": """
        id INTEGER NOT NULL PRIMARY KEY, reason VARCHAR NOT NULL, interrupt BOOLEAN NOT NULL,
        created_at FLOAT NOT NULL, lifted_at FLOAT""",
    "local_pulls": """
        number INTEGER NOT NULL PRIMARY KEY, branch VARCHAR NOT NULL UNIQUE, base VARCHAR NOT NULL,
        title VARCHAR NOT NULL, body VARCHAR NOT NULL, notes VARCHAR NOT NULL""",
}
_CHECKS = """
    CREATE TABLE IF NOT EXISTS task_checks (
        task_id VARCHAR NOT NULL PRIMARY KEY, pr_created INTEGER, branch_mergeable INTEGER, ci_passed INTEGER,
        review_codex_passed INTEGER, review_claude_passed INTEGER, review_gemini_passed INTEGER,
        ui_screenshot_present INTEGER, updated_at VARCHAR)"""
# The status field -> the column of task_checks, and the place of the gate that has taken it over.
_CHECK_FIELDS = {
    "check_pr_created": ("pr_created", 1),
    "check_branch_mergeable": ("branch_mergeable", 2),
    "check_ci_passed": ("ci_passed", 3),
    "check_review_codex": ("review_codex_passed", None),
    "check_review_claude": ("review_claude_passed", None),
    "check_review_gemini": ("review_gemini_passed", None),
    "check_ui_screenshot": ("ui_screenshot_present", 5),
}


def upgrade() -> None:
    _run("PRAGMA legacy_alter_table = ON")  # other tables go on referring to `tasks`, not to its old self
    for name, columns in _TABLES.items():
        _create(name, columns)
    _run(_CHECKS)
    _run("CREATE INDEX ix_tasks_status ON tasks (status)")
    _run("CREATE INDEX ix_tasks_settled ON tasks (settled)")
    _run("CREATE INDEX ix_task_attempts_task_id ON task_attempts (task_id)")
    _run("CREATE INDEX ix_task_events_task_id ON task_events (task_id)")
    for verb in ("UPDATE", "DELETE"):
        refuse = "SELECT RAISE(ABORT, 'the event history is append-only')"
        _run(f"CREATE TRIGGER task_events_no_{verb.lower()} BEFORE {verb} ON task_events BEGIN {refuse}; END")
    _run("""
        UPDATE tasks SET machine = '{"hold": "imported"}', needs_person = 1, waiting_on =
            'you: openclaw-swarm-core left this task unfinished; `delivery retry ' || id || '` takes it up'
        WHERE status NOT IN ('merged', 'abandoned')""")
    _run("UPDATE tasks SET settled = status IN ('merged', 'abandoned')")
    _create_status_view()


def _create(name: str, columns: str) -> None:
    """Create the table. An old one is rebuilt, since its constraints were not written for our rows."""
    old = _columns(name)
    if old:
        _run(f"ALTER TABLE {name} RENAME TO old_{name}")
    _run(f"CREATE TABLE {name} ({columns})")
    if old:
        for unknown in set(old) - set(_columns(name)):
            _run(f"ALTER TABLE {name} ADD COLUMN {unknown}")
        listed = ", ".join(old)
        _run(f"INSERT INTO {name} ({listed}) SELECT {listed} FROM old_{name} ORDER BY rowid")
        _run(f"DROP TABLE old_{name}")


def _create_status_view() -> None:
    shown = [f"t.{name}" for name in _columns("tasks") if name not in ('"machine"', '"seen"', '"site"')]
    for field, (column, gate) in _CHECK_FIELDS.items():
        passed = "NULL" if gate is None else f"json_extract(t.machine, '$.gates[{gate}].mark') = 'pass'"
        shown.append(f"coalesce({passed}, c.{column}, 0) AS {field}")
    _run(f"""
        CREATE VIEW task_status AS SELECT {", ".join(shown)},
            json_extract(t.site, '$.forge') AS forge,
            json_extract(t.machine, '$.head') AS head_commit,
            json_extract(t.machine, '$.work_commit') AS work_commit,
            json_extract(t.seen, '$.branch.base') AS judged_base,
            json_extract(t.machine, '$.cost_usd') AS cost_usd,
            iif(json_extract(t.machine, '$.running') IS NULL, NULL, json_extract(t.machine, '$.run')) AS run,
            coalesce(json_extract(t.machine, '$.gates'), '[]') AS gates,
            coalesce(json_extract(t.machine, '$.after'), '[]') AS "after",
            coalesce(json_extract(t.machine, '$.concerns'), '[]') AS concerns,
            coalesce(json_extract(t.machine, '$.opinions'), '[]') AS reviews,
            coalesce(json_extract(t.machine, '$.children'), '[]') AS children,
            json_extract(t.machine, '$.parent') AS parent,
            NOT t.settled AND EXISTS (SELECT 1 FROM halts WHERE lifted_at IS NULL) AS paused,
            t.rowid AS position
        FROM tasks t LEFT JOIN task_checks c ON c.task_id = t.id""")


def _columns(table: str) -> list[str]:
    rows = op.get_bind().exec_driver_sql("SELECT name FROM pragma_table_info(?)", (table,))
    return ['"{}"'.format(name.replace('"', '""')) for (name,) in rows]


def _run(sql: str) -> None:
    op.get_bind().exec_driver_sql(sql)

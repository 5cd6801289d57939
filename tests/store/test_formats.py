"""Databases from openclaw-swarm-core open whole; ones from the future are left alone."""

import sqlite3
from contextlib import closing

import pytest
from sqlmodel import SQLModel

from delivery.store import schema
from delivery.store.database import Database

OLD_TABLES = {
    "tasks": """id TEXT PRIMARY KEY, title TEXT NOT NULL, description TEXT NOT NULL, status TEXT NOT NULL,
        priority TEXT NOT NULL, driver TEXT CHECK (driver IN ('codex', 'claudecode')), model, repo_path,
        base_branch, branch, worktree_path, tmux_session, log_path, prompt_text, attempt_count INTEGER,
        max_attempts INTEGER, notify_on_ready INTEGER, notify_channel, notify_target, notify_account,
        source_session_key, progress_notify_enabled INTEGER, progress_notify_interval_minutes INTEGER,
        last_progress_notified_at, ci_status, pr_number INTEGER, pr_url, mergeable, ui_change_detected INTEGER,
        cleaned_at, last_error_code, last_error_reason, last_error_evidence, created_at, started_at,
        completed_at, updated_at, "their own" TEXT""",
    "task_attempts": """id INTEGER PRIMARY KEY AUTOINCREMENT, task_id REFERENCES tasks (id) ON DELETE CASCADE,
        attempt_no INTEGER, driver, model, tmux_session, prompt_snapshot, started_at, ended_at, exit_code, reason""",
    "task_checks": """task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, pr_created, branch_mergeable,
        ci_passed, review_codex_passed, review_claude_passed, review_gemini_passed, ui_screenshot_present,
        updated_at""",
    "task_artifacts": "id INTEGER PRIMARY KEY, task_id, kind, path, value, created_at",
    "task_events": "id INTEGER PRIMARY KEY, task_id, event_type, old_status, new_status, message, payload, created_at",
    "task_notifications": "task_id, status, channel, target, message, result, sent_at, PRIMARY KEY (task_id, status)",
    "task_progress_notifications": "id INTEGER PRIMARY KEY, task_id, status, channel, target, message, result, sent_at",
}


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return {name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")] for name in OLD_TABLES}


@pytest.fixture
def old(user):
    """A merged task, and a running one whose worktree holds a commit and an edit. Every column is filled."""
    path, worktree = user.repo / ".openclaw/swarm.db", user.folder / "old worktree"
    path.parent.mkdir()
    user.git("worktree", "add", "-qb", "feat/live", worktree)
    user.commit({"begun.txt": "1\n"}, worktree)
    user.write({"edit.txt": "1\n"}, worktree)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        for name, columns in OLD_TABLES.items():
            database.execute(f"CREATE TABLE {name} ({columns})")
            names = [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
            for number, (task, status) in enumerate([("done", "merged"), ("live", "running")], 1):
                values = {
                    column: f"2026-03-0{number}T09:30:00Z" if column.endswith("_at") else f"{column} é"
                    for column in names
                }
                values |= dict.fromkeys(("attempt_count", "attempt_no", "ci_passed", "exit_code"), 1)
                values |= {"id": task if name == "tasks" else number, "task_id": task, "status": status}
                values |= {
                    "driver": "codex",
                    "model": "",
                    "max_attempts": 3,
                    "base_branch": "main",
                    "cleaned_at": None,
                }
                values |= {"pr_number": 7 if task == "done" else "", "branch": f"feat/{task}"}
                values |= {"worktree_path": str(worktree) if task == "live" else None}
                database.execute(
                    f"INSERT INTO {name} VALUES ({', '.join('?' * len(names))})", [values[n] for n in names]
                )
        database.execute("CREATE INDEX ix_tasks_status ON tasks (status)")
    return path


def test_an_old_database_opens_whole_after_a_backup(user, old):
    before = contents(old)
    tasks = user.json("status")
    after = contents(old)
    for table, rows in before.items():
        assert [{key: new[key] for key in row} for row, new in zip(rows, after[table], strict=True)] == rows
    (backup,) = old.parent.glob("swarm.db.bak.*[0-9]")
    assert contents(backup) == before
    assert [(task["id"], task["check_ci_passed"], task["their own"]) for task in tasks] == [
        ("live", 1, "their own é"),
        ("done", 1, "their own é"),
    ]
    assert "message é" in user.run("show", "done").stdout
    user.deliver()  # the old constraints would refuse our row


@pytest.mark.slow
def test_an_unfinished_old_task_waits_for_a_person_and_then_goes_on_from_its_work(user, old):
    assert "delivery retry live" in user.monitor("live")["waiting_on"]
    assert user.task("live")["status"] == "running"
    user.git("checkout", "-q", "--detach", cwd=user.folder / "old worktree")
    user.run("retry", "live", "--driver", "scripted")
    assert user.until("ready_to_merge", "live")["attempt_count"] == 2
    assert {"begun.txt", "edit.txt", "work.txt"} <= set(user.files("feat/live"))
    assert user.prompts("live")[0].startswith("prompt_text é")


@pytest.mark.slow
def test_cleanup_keeps_what_an_old_worktree_held_and_backs_up_the_old_scripts(user, old):
    user.write({".openclaw/spawn-agent.sh": "old\n", ".openclaw/mine.sh": "mine\n"})
    user.run("kill", "live")
    worktree, script = user.json("cleanup", "--legacy")["removals"]
    assert {"begun.txt", "edit.txt"} <= set(user.files(worktree["kept_on"]))
    assert not (user.folder / "old worktree").exists()
    assert (user.repo / script["kept_on"] / "spawn-agent.sh").read_text() == "old\n"
    assert sorted(path.name for path in old.parent.glob("*.sh")) == ["mine.sh"]


@pytest.mark.parametrize(
    "change", ["PRAGMA user_version = 999", "UPDATE alembic_version SET version_num = 'later'"]
)
def test_a_newer_database_is_refused_untouched(user, change):
    user.run("init")
    user.sql(change)
    path = user.repo / ".openclaw/swarm.db"
    before = path.read_bytes()
    for command in (["status"], ["init"], ["monitor"], ["spawn", "Do it"], ["cleanup"]):
        assert "newer version" in user.refused(*command)
    assert path.read_bytes() == before


@pytest.mark.slow
def test_a_database_of_format_3_opens_whole(user):
    before = user.deliver()
    for undo in ("DROP INDEX ix_tasks_listed", "UPDATE alembic_version SET version_num = '0003'"):
        user.sql(undo)
    user.sql("PRAGMA user_version = 3")
    history = user.sql("SELECT * FROM task_events")
    user.run("status")
    assert user.sql("PRAGMA user_version") == [{"user_version": schema.VERSION}]
    assert (user.task(), user.sql("SELECT * FROM task_events")) == (before, history)


def test_a_file_that_is_no_database_is_named_and_kept(user):
    user.write({".openclaw/swarm.db": "not a database, " * 100})
    assert "swarm.db can't be used" in user.refused("spawn", "Do it")
    assert (user.repo / ".openclaw/swarm.db").read_text().startswith("not a database")


def test_the_migrations_make_the_tables_that_the_models_describe(tmp_path):
    Database(path := tmp_path / "swarm.db")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [(f"{schema.VERSION:04}",)]
        for table in SQLModel.metadata.tables.values():
            made = {row[1]: row[2] for row in database.execute(f"PRAGMA table_info({table.name})")}
            assert {column.name: str(column.type) for column in table.columns}.items() <= made.items()


@pytest.mark.parametrize("statement", ["DELETE FROM task_events", "UPDATE task_events SET message = ''"])
def test_the_history_is_append_only(tmp_path, statement):
    Database(path := tmp_path / "swarm.db")
    with closing(sqlite3.connect(path)) as database:
        database.execute("INSERT INTO task_events (task_id) VALUES ('t')")
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            database.execute(statement)

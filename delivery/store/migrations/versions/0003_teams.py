"""Channels, their members and mail, the board, and the project's records."""

from alembic import op

revision = "0003"
down_revision = "0002"

_CHANNEL = "channel_id INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE"
_MEMBER = "member_id INTEGER NOT NULL REFERENCES members ON DELETE CASCADE"
_TABLES = {
    "channels": """name TEXT NOT NULL COLLATE NOCASE UNIQUE, purpose TEXT, options TEXT, archived_at FLOAT,
        resumed_from TEXT, handoff TEXT, fresh_from INTEGER""",
    "members": f"""{_CHANNEL}, role TEXT NOT NULL COLLATE NOCASE, mode TEXT NOT NULL, lead BOOLEAN, host TEXT,
        driver TEXT, model TEXT, state TEXT NOT NULL, activity TEXT, seen_at FLOAT, chain INTEGER""",
    "member_keys": f"{_MEMBER}, digest TEXT NOT NULL, UNIQUE (digest, member_id)",
    "messages": f"""{_CHANNEL}, sender_id INTEGER, sender TEXT, kind TEXT, text TEXT, reply_to INTEGER,
        item INTEGER, hops INTEGER, limited BOOLEAN, digest TEXT, request_id TEXT,
        UNIQUE (sender_id, request_id)""",
    "message_copies": f"""message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE, sender_id INTEGER,
        {_MEMBER}, role TEXT, state TEXT NOT NULL, detail TEXT, tries INTEGER, claim TEXT, holder INTEGER,
        claimed_until FLOAT, settled_at FLOAT, UNIQUE (message_id, member_id)""",
    "items": f"""{_CHANNEL}, title TEXT, description TEXT, criteria TEXT, status TEXT NOT NULL, revision INTEGER,
        creator_id INTEGER, owner_id INTEGER, owner TEXT, reviewer_id INTEGER, reviewer TEXT, authors TEXT,
        "after" TEXT, files TEXT, blocker TEXT, summary TEXT, artifacts TEXT, evidence TEXT, reviews TEXT,
        approved_by TEXT, rounds INTEGER, task TEXT, updated_at FLOAT""",
    "item_changes": """item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE, revision INTEGER, actor TEXT,
        "action" TEXT, old TEXT, new TEXT, note TEXT, request_id TEXT UNIQUE, digest TEXT,
        UNIQUE (item_id, revision)""",
    "records": "kind TEXT, title TEXT, text TEXT, author TEXT, channel TEXT, superseded_by INTEGER",
}
_REST = (
    "CREATE UNIQUE INDEX ix_members_role ON members (channel_id, role) WHERE state = 'active'",
    "CREATE INDEX ix_messages_time ON messages (channel_id, limited, created_at)",
    "CREATE INDEX ix_messages_digest ON messages (digest)",
    "CREATE INDEX ix_copies_state ON message_copies (member_id, state)",
    "CREATE INDEX ix_copies_sender ON message_copies (member_id, sender_id)",
    "CREATE INDEX ix_items_status ON items (channel_id, status)",
    """CREATE TRIGGER item_changes_stay BEFORE UPDATE ON item_changes
        BEGIN SELECT RAISE(ABORT, 'history is append-only'); END""",
    """CREATE TRIGGER item_changes_last BEFORE DELETE ON item_changes
        WHEN EXISTS (SELECT 1 FROM items WHERE id = old.item_id)
        BEGIN SELECT RAISE(ABORT, 'history is append-only'); END""",
    """CREATE VIRTUAL TABLE record_words USING fts5(title, text, content=records, content_rowid=id,
        tokenize='porter unicode61 remove_diacritics 2')""",
    """CREATE TRIGGER record_added AFTER INSERT ON records
        BEGIN INSERT INTO record_words (rowid, title, text) VALUES (new.id, new.title, new.text); END""",
    """CREATE TRIGGER record_removed AFTER DELETE ON records BEGIN INSERT INTO record_words
        (record_words, rowid, title, text) VALUES ('delete', old.id, old.title, old.text); END""",
)


def upgrade() -> None:
    for name, columns in _TABLES.items():
        op.execute(
            f"CREATE TABLE {name} (id INTEGER PRIMARY KEY AUTOINCREMENT, created_at FLOAT NOT NULL, {columns})"
        )
    for statement in _REST:
        op.execute(statement)

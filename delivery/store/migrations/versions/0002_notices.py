"""The outbox of notifications."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE notices (
            id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, task_id VARCHAR NOT NULL, event VARCHAR NOT NULL,
            occasion VARCHAR NOT NULL, task_status VARCHAR NOT NULL, message VARCHAR NOT NULL,
            sender VARCHAR NOT NULL, slot VARCHAR NOT NULL, recipient VARCHAR NOT NULL,
            state VARCHAR NOT NULL, detail VARCHAR NOT NULL, tries INTEGER NOT NULL,
            created_at FLOAT NOT NULL, due_at FLOAT NOT NULL, sent_at FLOAT,
            UNIQUE (task_id, event, occasion, sender, slot))""")
    op.execute("CREATE INDEX ix_notices_state ON notices (state)")

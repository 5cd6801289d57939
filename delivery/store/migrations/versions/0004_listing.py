"""An index that lists and counts tasks without reading each one's JSON."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute(
        "CREATE INDEX ix_tasks_listed ON tasks (json_extract(machine, '$.parent'), settled, completed_at)"
    )

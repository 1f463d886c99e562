"""Runs and trials."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "opseval_runs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("started", sa.String(40), nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("verb", "name", "agent")),
        sa.Column("plan", sa.LargeBinary, nullable=False),
        sa.Column("verdict", sa.String(16)),
        sa.Column("result", sa.LargeBinary),
    )
    op.create_table(
        "opseval_trials",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("run_id", sa.String(32), sa.ForeignKey("opseval_runs.id"), nullable=False),
        sa.Column("place", sa.Integer, nullable=False),
        sa.Column("verdict", sa.String(16), nullable=False),
        sa.Column("elapsed_seconds", sa.Float, nullable=False),
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("result", "evidence")),
        sa.UniqueConstraint("run_id", "place", name="opseval_trials_once"),
    )

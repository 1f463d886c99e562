"""The tables, as the last migration leaves them. Their names let them share a database."""

import sqlalchemy as sa

REVISION = "0001"
VERSION_TABLE = "opseval_version"

metadata = sa.MetaData()

runs = sa.Table(
    "opseval_runs",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("started", sa.String(40), nullable=False, index=True),  # ISO 8601 in UTC, which sorts
    sa.Column("verb", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("plan", sa.LargeBinary, nullable=False),
    sa.Column("verdict", sa.String(16)),  # null until the run ends, as is its result
    sa.Column("result", sa.LargeBinary),
)

trials = sa.Table(
    "opseval_trials",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("run_id", sa.String(32), sa.ForeignKey(runs.c.id), nullable=False),
    sa.Column("place", sa.Integer, nullable=False),  # in the plan
    sa.Column("verdict", sa.String(16), nullable=False),
    sa.Column("elapsed_seconds", sa.Float, nullable=False),  # the run's running time when it ended
    sa.Column("result", sa.LargeBinary, nullable=False),
    sa.Column("evidence", sa.LargeBinary, nullable=False),
    sa.UniqueConstraint("run_id", "place", name="opseval_trials_once"),
)

"""Runs the migrations on the connection that Alembic is given, inside that connection's transaction."""

from alembic import context

from opseval.store.schema import VERSION_TABLE

context.configure(context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()

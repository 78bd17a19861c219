"""Alembic's entry point, run inside the transaction that `open_store` has begun."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from lorehouse.store.opening import connect, upgrade
from lorehouse.store.schema import REVISION, VERSION_TABLE, metadata


def test_the_migrations_arrive_at_the_schema_that_new_stores_get(target):
    database = connect(target)
    with database.write() as tx:
        upgrade(tx)
        context = MigrationContext.configure(tx, opts={"version_table": VERSION_TABLE})
        assert context.get_current_revision() == REVISION
        assert compare_metadata(context, metadata) == []
    database.close()

"""The database: schema, migrations and transactions, on SQLite and PostgreSQL."""

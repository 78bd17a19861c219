"""The database: its tables, its transactions and the queries that change a participant's run."""

"""The store in PostgreSQL, which several hosts can share. Only this package imports psycopg."""

"""A tour: four column defaults, and a crash and a restore after which no ID comes again."""

import textwrap
from typing import Any

from psycopg import sql

from .server import Server
from .system import Failure

SCHEMA = """
    CREATE EXTENSION pg_idgen{version};
    SELECT segment_create('orders');
    CREATE TABLE orders (
        id       bigint PRIMARY KEY DEFAULT snowflake_nextval(),
        number   bigint NOT NULL    DEFAULT segment_next('orders'),
        trace    uuid   NOT NULL    DEFAULT uuid_v7(),
        receipt  ulid   NOT NULL    DEFAULT ulid()
    );
"""
INSERT = "INSERT INTO orders SELECT FROM generate_series(1, 3) RETURNING *;"
BULK_INSERT = "INSERT INTO orders SELECT FROM generate_series(1, 5000) RETURNING *"
UPDATE = """
    ALTER EXTENSION pg_idgen UPDATE;
    SELECT extversion FROM pg_extension WHERE extname = 'pg_idgen';
"""
SERIES = """
    SELECT series_create('invoices', format => 'INV-{YYYY}-{N:4}', period => 'year');
    CREATE TABLE invoices (tenant text, number text);
    SELECT series_attach('invoices', 'invoices', 'number', scope_column => 'tenant');
    INSERT INTO invoices VALUES ('acme'), ('acme'), ('globex') RETURNING *;
"""
INVOICE = "INSERT INTO invoices VALUES ('acme') RETURNING number;"
DECODE = """
    SELECT id, created_at, node, sequence FROM orders, snowflake_decode(id);
    SELECT number, uuid_timestamp(trace), ulid_timestamp(receipt) FROM orders;
"""


def _show(server: Server, heading: str, script: str) -> None:
    print(f"\n== {heading}\n")
    print(server.psql(textwrap.dedent(script), "--echo-queries", "--pset=footer=off").rstrip())


def _check_rising(server: Server, before: tuple[Any, ...]) -> None:
    after = server.rows("SELECT * FROM orders ORDER BY id DESC LIMIT 3")
    if not all(new > old for row in after for new, old in zip(row, before)):
        raise Failure(f"the IDs did not go on rising: {before}, then {after}")
    print("\nIn all four columns, every new ID is above the last one that was lost.")


def _restore(server: Server) -> None:
    print("\n== The database is dumped, and goes on working\n")
    dump = server.pg_dump()
    before = server.rows(BULK_INSERT)[-1]
    print("The last of 5000 more:", *before)

    print("\n== Its server is lost, and the dump is restored on another")
    server.stop()
    with Server() as restored:
        restored.psql(dump)
        _show(restored, "Those rows are not in the dump, but their IDs do not come again", INSERT)
        _check_rising(restored, before)
        _show(restored, "Health says what happened", "SELECT object, problem FROM idgen.health;")


def demo(old_version: str = "") -> None:
    """Given an old version, begin with that one's catalog, and update it on the way."""
    version = f" VERSION {sql.quote(old_version)}" if old_version else ""
    with Server() as server:
        print(f"Started a throwaway PostgreSQL {server.installation.major} in {server.directory}")
        _show(server, "A table with four kinds of ID", SCHEMA.format(version=version))
        _show(server, "Rows get them by default", INSERT)
        if old_version:
            _show(server, f"The extension is updated from {old_version}", UPDATE)
            _show(server, "The same table goes on", INSERT)
        _show(server, "Three of them carry their time", DECODE)
        _show(server, "A series numbers each tenant's invoices", SERIES)

        print("\n== IDs are handed out in a transaction that never commits\n")
        session = server.connect()
        session.execute("BEGIN")
        before = session.rows(BULK_INSERT)[-1]
        print("The last of 5000:", *before)
        lost_invoice = session.value(INVOICE)
        print("And an invoice:", lost_invoice)

        print("\n== The server crashes, and recovers")
        server.crash()
        server.start()
        _show(server, "Those rows are gone, but their IDs do not come again", INSERT)
        _check_rising(server, before)
        invoice = server.value(INVOICE)
        if invoice != lost_invoice:
            raise Failure(f"the series left a hole: {lost_invoice} was lost, then {invoice} came")
        print(f"A series has no gaps, so the next invoice is {invoice} again.")
        _restore(server)
    print("\nThe servers are stopped and their files are removed.")

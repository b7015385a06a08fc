"""Drafts that the clients book, whose numbers must end up with no hole and no repeat."""

import random
from pathlib import Path

import psycopg

from .checker import Problem

SCHEMA = """
    SELECT series_create('invoices');
    CREATE TABLE invoices (tenant int, id int, is_booked bool DEFAULT false, number bigint,
                           PRIMARY KEY (tenant, id, is_booked)) PARTITION BY LIST (is_booked);
    CREATE TABLE drafts PARTITION OF invoices FOR VALUES IN (false);
    CREATE TABLE booked PARTITION OF invoices FOR VALUES IN (true);
    SELECT series_attach('invoices', 'invoices', 'number', 'tenant', only_when => 'is_booked')"""

# Booking moves a row, which fails with 40001 if another connection has just moved it.
MAY_FAIL_WITH = ("40001",)

WRONG = """
    SELECT tenant, count(*), count(DISTINCT number), max(number), last_number
    FROM booked FULL JOIN idgen.ser_invoices ON scope = tenant::text GROUP BY tenant, last_number
    HAVING (count(DISTINCT number), max(number), last_number)
           IS DISTINCT FROM (count(*), count(*), count(*))"""


def statements(rng: random.Random) -> list[str]:
    """One transaction. It books one row of one tenant, and so cannot deadlock."""
    tenant = rng.randrange(3)
    oldest = f"(SELECT min(id) FROM drafts WHERE tenant = {tenant})"
    book = f"UPDATE invoices SET is_booked = true WHERE tenant = {tenant} AND id = {oldest}"
    draft = f"INSERT INTO invoices VALUES ({tenant}, {rng.randrange(2**31)})"
    return rng.choice([[draft], [draft, book], ["SAVEPOINT s", book, "ROLLBACK TO s", book]])


def problems(socket: Path) -> list[Problem]:
    """A failover takes a count back together with its rows."""
    with psycopg.connect(f"host='{socket}' user=postgres") as session:
        text = "tenant {} has {} invoices with {} numbers, up to {}, and a count of {}"
        found = [Problem("hole", text.format(*row)) for row in session.execute(WRONG)]
        if not session.execute("SELECT FROM booked LIMIT 1").rowcount:
            found.append(Problem("stuck", "no invoice was booked"))
    return found

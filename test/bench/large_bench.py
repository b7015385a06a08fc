"""Administration must take time in proportion to the tables and tags, under default settings."""

import re
import time

from harness import Server, Session

from . import Bench

SIZES = (8_000, 80_000)
# Larger catalogs fit the processor's caches less well.
ALLOWANCE = 1.5
BATCH = 400  # tables in a transaction, whose locks must fit the lock table

CALLS = {
    "idgen.health": "TABLE idgen.health",
    "idgen.capacity": "TABLE idgen.capacity",
    "idgen.sample_capacity()": "SELECT idgen.sample_capacity()",
    "idgen.behind()": "SELECT * FROM idgen.behind()",
    "idgen.segment_status": "TABLE idgen.segment_status",
    "idgen.resync()": "SELECT * FROM idgen.resync()",
    "idgen.skip_ahead()": "SELECT * FROM idgen.skip_ahead(1)",
    "idgen.skip_gaps()": "SELECT * FROM idgen.skip_gaps()",
    "idgen.export_positions()": "SELECT idgen.export_positions()",
    "idgen.import_positions()": "SELECT * FROM idgen.import_positions(idgen.export_positions())",
    "idgen.import_segments(), again": "SELECT * FROM idgen.import_segments('cosid', 'cosid')",
}


def _add_tables(db: Session, first: int, end: int) -> None:
    """Of every eight tables, five have a tag (50,000 of 80,000) and three a sequence.

    One of those sequences is plain, and an integer of the next table refers to its column.
    """
    for start in range(first, end, BATCH):
        script = []
        for n in range(start, min(start + BATCH, end)):
            if n % 8 < 5:
                script.append(f"SELECT segment_create('t{n}')")
                script.append(f"INSERT INTO cosid VALUES ('t{n}', 1)")
                draw = f"segment_next('t{n}')"
            else:
                script.append(f"CREATE SEQUENCE s{n}")
                draw = f"nextval('s{n}') UNIQUE" if n % 8 == 5 else f"segment_nextval('s{n}')"
            reference = f", other int REFERENCES t{n - 1} (id)" if n % 8 == 6 else ""
            script.append(f"CREATE TABLE t{n} (id bigint DEFAULT {draw}{reference})")
            script.append(f"INSERT INTO t{n} VALUES (1)")
        db.execute(";".join(script))


def _cost(server: Server, query: str, tables: int) -> tuple[float, float]:
    """Microseconds and kilobytes for each table, in a new connection."""
    with server.connect() as db:
        start = time.perf_counter()
        status, _ = db.row(f"SELECT pg_read_file('/proc/self/status'), count(*) FROM ({query}) q")
        elapsed = time.perf_counter() - start
    kilobytes = int(re.findall(r"RssAnon:\s*(\d+)", status)[0])
    return elapsed * 1e6 / tables, kilobytes / tables


def bench_administration(b: Bench) -> None:
    costs = []
    with Server(b.server.installation, {"autovacuum": "off"}) as server:
        server.create_database("large")
        server.database = "large"
        db = server.connect()
        db.execute("CREATE TABLE cosid (name text, last_max_id bigint)")
        for first, size in zip((0, *SIZES), SIZES):
            _add_tables(db, first, size)
            db.execute("ANALYZE pg_class, pg_attribute, pg_attrdef, pg_depend, pg_sequence")
            db.execute("ANALYZE pg_constraint, pg_type")
            costs.append({name: _cost(server, query, size) for name, query in CALLS.items()})
    few, many = costs
    for name in CALLS:
        for index, (what, unit) in enumerate((("time", "µs"), ("memory", "kB"))):
            label = f"{name}: {what} per table, {SIZES[1]:,} / {SIZES[0]:,}"
            b.ratio(label, [many[name][index]], [few[name][index]], unit, cost=ALLOWANCE)

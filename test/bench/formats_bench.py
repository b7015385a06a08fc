"""pg_idgen_formats beside the same formats in PL/pgSQL, and beside uuid-ossp."""

from pathlib import Path

from . import Bench
from .framework import NOISE, Timer

ROWS = 20_000
GENERATORS = ["typeid_generate('user')", "nanoid()", "ksuid()", "object_id()"]
CODECS = [
    "typeid_encode('user', u)",
    "typeid_decode(typeid)",
    "tsid_encode(n)",
    "tsid_decode(tsid)",
    "uuid_v8(u, tsid)",
    "sqids_encode(numbers)",
    "sqids_decode(sqid)",
    "hashids_encode(numbers)",
]


def prepare(b: Bench) -> None:
    b.db.execute(
        f"""CREATE EXTENSION pg_idgen_formats;
            CREATE TABLE inputs AS
            SELECT n, u, ARRAY[n] AS numbers, typeid_encode('user', u) AS typeid,
                   tsid_encode(n) AS tsid, sqids_encode(ARRAY[n]) AS sqid
            FROM (SELECT snowflake_nextval() n, uuid_v7() u FROM generate_series(1, {ROWS})) ids"""
    )
    b.db.execute("VACUUM FREEZE inputs")


def scan(b: Bench, call: str) -> Timer:
    return b.statement(f"SELECT {call} FROM inputs OFFSET {ROWS}", ROWS)


def require_same(b: Bench, ours: str, theirs: str) -> None:
    assert b.db.value(f"SELECT bool_and({ours} = {theirs}) FROM inputs"), theirs


def bench_plpgsql(b: Bench) -> None:
    prepare(b)
    b.db.execute(Path(__file__).with_name("formats_baselines.sql").read_text())
    for call in CODECS:
        require_same(b, call, f"pl.{call}")
    for call in GENERATORS + CODECS:
        label = f"{call.partition('(')[0]} / PL/pgSQL"
        b.compare(label, scan(b, call), scan(b, f"pl.{call}"), speed=10)


def bench_uuid_ossp(b: Bench) -> None:
    prepare(b)
    b.db.execute('CREATE EXTENSION "uuid-ossp"')
    for version in ("v3", "v5"):
        ours, theirs = f"uuid_{version}(u, tsid)", f"uuid_generate_{version}(u, tsid)"
        require_same(b, ours, theirs)
        b.compare(f"uuid_{version} / uuid-ossp", scan(b, ours), scan(b, theirs), cost=NOISE)

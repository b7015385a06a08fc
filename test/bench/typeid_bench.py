"""The type typeid beside uuid."""

from . import Bench

ROWS = 1_000_000
TYPE_COST = 1.3

IN_A_DAY = "uuid_v7_at(now() - random() * interval '1 day')"
TEN_PREFIXES = "('{acct,card,cus,evt,file,inv,order,pay,sub,user}'::text[])[n % 10 + 1]"


def compare(b: Bench, prefix: str, uuid: str, order: str = "random()") -> None:
    # The same UUIDs in both types. Unlogged, so that the disk hides no difference.
    b.db.execute(f"""
        CREATE EXTENSION pg_idgen_formats;
        CREATE TEMP TABLE ids AS
            SELECT typeid_encode({prefix}, {uuid})::typeid AS id FROM generate_series(1, {ROWS}) n;
        CREATE UNLOGGED TABLE typeids AS SELECT id FROM ids ORDER BY {order};
        CREATE UNLOGGED TABLE uuids AS SELECT id::uuid FROM typeids""")
    b.db.execute("VACUUM FREEZE")

    for label, query, before in (
        ("sort", f"SELECT id FROM {{}}s ORDER BY id OFFSET {ROWS}", ""),
        ("CREATE INDEX", "CREATE INDEX built ON {}s (id)", "DROP INDEX IF EXISTS built"),
    ):
        ours, theirs = (b.statement(query.format(k), ROWS, before) for k in ("typeid", "uuid"))
        b.compare(f"{label}: typeid / uuid", ours, theirs, cost=TYPE_COST, rounds=7)


def bench_one_prefix(b: Bench) -> None:
    compare(b, "'cus'", IN_A_DAY)


def bench_already_in_order(b: Bench) -> None:
    compare(b, "'cus'", IN_A_DAY, order="id")


def bench_made_in_one_statement(b: Bench) -> None:
    compare(b, "'cus'", "uuid_v7()")


def bench_ten_prefixes(b: Bench) -> None:
    compare(b, TEN_PREFIXES, IN_A_DAY)

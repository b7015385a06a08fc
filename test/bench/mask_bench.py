"""Masking and short codes, beside gen_random_uuid(). Nothing here is folded: it is all STABLE."""

from . import Bench, alternate

COUNT = 100_000
ID = 123_456_789_012


def bench_per_row(b: Bench) -> None:
    b.db.execute("SELECT idgen.key_create('k')")  # random, so AES-256, the slowest
    targets = {
        "id_mask": f"id_mask({ID}, 'k')",
        "id_unmask": f"id_unmask({ID}, 'k')",
        "uuid_mask": "uuid_mask('017f22e2-79b0-7cc3-98c4-dc0c0c07398f', 'k')",
        "short_code_encode": f"short_code_encode({ID}, 'k')",
        "short_code_decode": "short_code_decode('TE7rfXp', 'k')",
    }
    timers = {name: b.calls(call, COUNT) for name, call in targets.items()}
    costs = alternate(timers | {"uuid": b.calls("gen_random_uuid()", COUNT)}, rounds=9)
    for name in targets:
        b.ratio(f"{name} / gen_random_uuid", costs[name], costs["uuid"], cost=1)


def bench_key_per_row(b: Bench) -> None:
    b.db.execute(f"""
        SELECT idgen.key_create('tenant_' || n) FROM generate_series(0, 99) AS n;
        CREATE TABLE t AS
            SELECT id, 'tenant_' || id % 100 AS key FROM generate_series(1, {COUNT}) AS id;
    """)
    b.compare(
        "id_mask, 100 keys in turn / gen_random_uuid",
        b.statement("SELECT count(id_mask(id, key)) FROM t", COUNT),
        b.statement("SELECT count(gen_random_uuid()) FROM t", COUNT),
        cost=1,
    )


def bench_per_query(b: Bench) -> None:
    b.db.execute("SELECT idgen.key_create('k')")
    queries = 10_000
    loop = f"DO $$ BEGIN FOR i IN 1..{queries} LOOP PERFORM {{}} OFFSET 0; END LOOP; END $$"
    b.compare(
        "a query of one id_mask / of one gen_random_uuid",
        b.statement(loop.format("id_mask(i, 'k')"), queries),
        b.statement(loop.format("gen_random_uuid()"), queries),
    )

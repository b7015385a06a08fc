"""COPY's batches, and draws outside a query, where that takes more than sql/copy.sql has."""

import pytest

from harness import Unavailable, raises_sqlstate, wait_until
from harness.citus import Cluster

COUNT = "SELECT count(*), count(DISTINCT id), count(DISTINCT uuid) FROM t"
TABLE = """SELECT segment_create('t');
           CREATE TABLE t (n int, id bigint DEFAULT segment_next('t'),
                           uuid uuid DEFAULT uuid_v7())"""


def load(session, table, rows):
    """Returns the bytes of WAL."""
    start = session.value("SELECT pg_current_wal_insert_lsn()::text")
    session.execute(f"COPY {table} (n) FROM PROGRAM 'seq {rows}'")
    return float(session.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start))


def test_a_load_writes_no_more_wal_than_with_nextval(new_server):
    db = new_server({"autovacuum": "off"}).connect()
    db.execute(f"""{TABLE};
        CREATE TABLE serials (n int, id bigserial, uuid uuid DEFAULT uuid_v7_min('2020-01-01'));
        CREATE TABLE singly (n int, id bigserial, uuid uuid DEFAULT gen_random_uuid())""")
    ours, serials, singly = (load(db, table, 20_000) for table in ("t", "serials", "singly"))
    assert ours <= serials < singly / 1.5
    assert db.row(COUNT) == (20_000,) * 3


def test_a_subscriber_draws_for_each_row(new_server):
    publisher, subscriber = new_server({"wal_level": "logical"}), new_server()
    publisher.execute("""CREATE TABLE t AS SELECT generate_series(1, 100) AS n;
                         CREATE PUBLICATION p FOR TABLE t""")
    subscriber.execute(TABLE)
    subscriber.execute(
        f"CREATE SUBSCRIPTION s CONNECTION $${publisher.conninfo()}$$ PUBLICATION p")
    wait_until(lambda: subscriber.rows(COUNT)[0][0] == 100, "the first copy")
    publisher.execute("INSERT INTO t SELECT generate_series(101, 200)")
    wait_until(lambda: subscriber.rows(COUNT)[0][0] == 200, "the inserts")
    assert subscriber.rows(COUNT) == [(200,) * 3]


# A domain's constraint is prepared outside any query, and then runs within one.
DOMAIN = """CREATE DOMAIN drawing AS int CHECK (uuid_v7() < uuid_v7());
            CREATE TABLE numbers AS SELECT generate_series(1, 1000) AS n"""


def explained(db, query):
    return db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]


def test_in_a_parallel_worker(db):
    # The planner keeps a cast to a domain from the workers, unless a function hides it.
    db.execute(f"""{DOMAIN};
        CREATE FUNCTION checked(n int) RETURNS int LANGUAGE plpgsql PARALLEL SAFE
            AS $$ BEGIN RETURN n::drawing; END $$;
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off""")
    query = "SELECT uuid_v7() FROM numbers WHERE checked(n) > 0"
    plan = explained(db, query)["Plan"]
    assert plan["Workers Launched"] > 0
    assert len(set(db.column(query))) == 1000


@pytest.mark.debian
def test_in_compiled_code(db):
    db.execute(f"""{DOMAIN}; {TABLE};
        ALTER DOMAIN drawing ADD CHECK (segment_next('t') > 0);
        SET jit = on; SET jit_above_cost = 0; SET jit_optimize_above_cost = 0""")
    assert explained(db, "INSERT INTO t (n) SELECT n::drawing FROM numbers")["JIT"]["Functions"] > 0
    assert db.row(COUNT) == (1000,) * 3
    assert db.value("SELECT segment_currval('t')") == 2000


def test_under_the_catalog_of_an_earlier_release(server, release):
    server.create_database("old", extension=False)
    db = server.connect(dbname="old")
    db.execute(f"CREATE EXTENSION pg_idgen VERSION '{release}'")
    db.execute("""CREATE TABLE t (n int, id bigint DEFAULT snowflake_nextval(),
                                  uuid uuid DEFAULT uuid_v7())""")
    for name in ("pg_idgen_formats", "pg_idgen_compat"):
        with raises_sqlstate("55000", "ALTER EXTENSION pg_idgen UPDATE"):
            db.execute(f"CREATE EXTENSION {name}")
    load(db, "t", 100)
    db.execute("ALTER EXTENSION pg_idgen UPDATE")
    load(db, "t", 100)
    assert db.row(COUNT) == (200,) * 3


def test_track_functions_counts_the_draw(db):
    db.execute(f"{TABLE}; SET track_functions = 'all'")
    with db.transaction():
        load(db, "t", 7)
        assert db.value("SELECT pg_stat_get_xact_function_calls('segment_next'::regproc)") == 7


def test_citus_plans_with_the_draw_itself(installation):
    """It simplifies parts of a query as if they were outside one."""
    try:
        cluster = Cluster(installation)
    except Unavailable as reason:
        pytest.skip(str(reason))
    with cluster, cluster.coordinator.connect() as db:
        db.execute("""
            CREATE TABLE t (n int, id bigint DEFAULT snowflake_nextval(), at date DEFAULT now(),
                            uuid uuid DEFAULT uuid_v7());
            SELECT create_distributed_table('t', 'n')""")
        load(db, "t", 100)
        assert db.row(COUNT) == (100,) * 3
        assert len(db.rows("SELECT uuid_v7_at(at) FROM t WHERE n = 1 FOR UPDATE")) == 1

"""interleave, import_segments and convert_column while others draw, and the manual's recipes."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import manual, raises_sqlstate, wait_until


class Traffic:
    """Runs statements over and over, each in a connection of its own, and keeps their IDs."""

    def __init__(self):
        self.pool = ThreadPoolExecutor(8)
        self.stopping = threading.Event()
        self.clients = []

    def add(self, session, statement):
        ids = []

        def run():
            while not self.stopping.wait(0.001):
                ids.extend(session.column(statement))

        self.clients.append((self.pool.submit(run), ids))
        self.let_flow()

    def let_flow(self):
        for future, ids in self.clients:
            goal = len(ids) + 20
            wait_until(lambda: len(ids) > goal or future.done() and future.result(), "traffic")

    def stop(self):
        self.stopping.set()
        self.pool.shutdown()
        for future, _ in self.clients:
            future.result()
        return [ids for _, ids in self.clients]


@pytest.fixture
def traffic():
    flowing = Traffic()
    yield flowing
    flowing.stopping.set()


def assert_unique(lists):
    everything = [one for ids in lists for one in ids]
    assert len(set(everything)) == len(everything)


def test_interleaving_from_two_servers_to_three(new_server, traffic):
    servers = [new_server() for _ in range(3)]
    insert = "INSERT INTO tickets DEFAULT VALUES RETURNING id"
    for server in servers:
        server.execute("CREATE TABLE tickets (id bigint GENERATED ALWAYS AS IDENTITY (CACHE 7))")
    for remainder, server in enumerate(servers[:2]):
        server.execute("SELECT idgen.interleave('tickets_id_seq', 2, %s)", remainder)
        traffic.add(server.connect(), insert)

    for server in servers[:2]:
        server.psql(manual.snippet("interleave-fence"))
    for remainder in (1, 2, 0):
        servers[remainder].psql(manual.snippet("interleave-move"), "-v", f"remainder={remainder}")
        if remainder == 2:
            traffic.add(servers[2].connect(), insert)
        traffic.let_flow()

    drawn = traffic.stop()
    assert_unique(drawn)
    for remainder, ids in enumerate(drawn):
        assert {n % 3 for n in ids if n >= 1000000} == {remainder}


def test_interleave_repeats_nothing_under_load(server, db, traffic):
    db.execute("CREATE SEQUENCE s CACHE 5")
    for _ in range(2):
        traffic.add(server.connect(), "SELECT nextval('s') FROM generate_series(1, 200)")
    for delta in range(1, 60):
        db.execute("SELECT idgen.interleave('s', %s, %s)", [delta, delta // 2])
    traffic.let_flow()
    traffic.let_flow()
    assert_unique(traffic.stop())
    assert db.value("SELECT nextval('s') % 59") == 29


def test_cutover_from_a_running_leaf_to_three_servers(new_server, traffic):
    leaf = new_server(extension=False)
    columns = "(biz_tag varchar(128), max_id bigint, step int, description text)"
    leaf.execute(f"CREATE TABLE leaf_alloc {columns}")
    leaf.execute("INSERT INTO leaf_alloc VALUES ('orders', 1, 20), ('idle', 2001, 1000)")
    # What Leaf does with its table: add a step, and hand out the IDs below the new max_id.
    traffic.add(leaf.connect(), """
        WITH range AS (UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'orders'
                       RETURNING max_id, step)
        SELECT generate_series(max_id - step, max_id - 1) FROM range""")

    servers = [new_server({"idgen.node_id": node}) for node in range(3)]
    for server in servers:
        server.execute(f"""
            CREATE EXTENSION postgres_fdw;
            CREATE SERVER leaf FOREIGN DATA WRAPPER postgres_fdw
                OPTIONS (host '{leaf.host}', port '{leaf.port}', dbname 'postgres');
            CREATE USER MAPPING FOR postgres SERVER leaf OPTIONS (user 'postgres');
            CREATE FOREIGN TABLE leaf_alloc {columns} SERVER leaf""")
        assert server.psql(manual.snippet("leaf-import")) == "2\n"
        traffic.add(server.connect(), "SELECT segment_batch('orders', 500)")

    drawn = traffic.stop()
    assert_unique(drawn)
    assert [{n % 3 for n in ids} for ids in drawn[1:]] == [{0}, {1}, {2}]
    check = manual.snippet("leaf-check")
    assert [server.column(check) for server in servers] == [[], [], []]
    leaf.execute("UPDATE leaf_alloc SET max_id = max_id + 100000001 WHERE biz_tag = 'idle'")
    assert servers[0].column(check) == ["idle"]


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "WIN866"])
def test_import_takes_no_letter_for_a_space(server, db, encoding):
    db.execute(f"CREATE DATABASE other ENCODING '{encoding}' TEMPLATE template0")
    other = server.connect(dbname="other")
    other.execute(r"""CREATE EXTENSION pg_idgen;
                      CREATE TABLE leaf AS SELECT E' a\xa0 ' AS biz_tag, 5 AS max_id, 1 AS step;
                      SELECT idgen.import_segments('leaf', 'leaf')""")
    assert other.value(r"SELECT segment_next(E'a\xa0')") == 5


@pytest.mark.timeout(900)
def test_ten_thousand_tags_fit_the_default_lock_table(new_server):
    # Each advance waits for its own flush, which says nothing here.
    db = new_server({"fsync": "off"}).connect()
    db.execute("""CREATE TABLE leaf AS SELECT 'tenant ' || n AS biz_tag, n AS max_id, 10 AS step
                  FROM generate_series(1, 10000) n""")
    count = "SELECT sum(created::int), count(*) FROM idgen.import_segments('leaf', 'leaf', %s)"
    assert db.row(count, 0) == (10000, 10000)
    assert db.row(count, 100) == (0, 10000)
    assert db.value("SELECT count(*) FROM idgen.skip_ahead(1000) WHERE kind = 'segment'") == 10000
    moved = """SELECT DISTINCT s.max_id - l.max_id
               FROM idgen.segment_status s JOIN leaf l USING (biz_tag)"""
    assert db.column(moved) == [1099]
    assert db.column("SELECT problem FROM idgen.health WHERE object !~ 'fsync'") == [
        "it has 10001 generators, and pg_dump can fail beyond 6400"
    ]


@pytest.mark.parametrize("kind", ["segment", "snowflake"])
@pytest.mark.parametrize("column", ["serial", "int GENERATED BY DEFAULT AS IDENTITY"])
def test_convert_column_under_load(server, db, traffic, kind, column):
    db.execute(f"CREATE TABLE t (id {column} PRIMARY KEY)")
    traffic.add(server.connect(), "INSERT INTO t DEFAULT VALUES RETURNING id::bigint")
    db.execute("SELECT idgen.convert_column('t', 'id', %s)", [kind])
    last_value = db.value("SELECT last_value FROM t_id_seq")
    traffic.let_flow()
    (ids,) = traffic.stop()
    assert ids == sorted(set(ids)) and ids[-1] > last_value
    assert db.value("SELECT last_value FROM t_id_seq") == last_value


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read", "serializable"])
def test_convert_column_counts_a_row_that_commits_while_it_waits(server, db, isolation):
    db.execute("CREATE TABLE t (id serial)")
    converter = server.connect()
    converter.execute(f"SET default_transaction_isolation = '{isolation}'")
    convert = "SELECT idgen.convert_column('t', 'id', 'segment')"
    with ThreadPoolExecutor() as pool:
        with db.transaction():
            db.execute("INSERT INTO t VALUES (7000)")
            done = pool.submit(converter.execute, convert)
            wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", converter.pid), "the wait")
        done.result()
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING id") == 7001


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
def test_convert_column_counts_a_partition_that_is_added_while_it_waits(server, db, isolation):
    db.execute("CREATE TABLE t (id serial) PARTITION BY RANGE (id)")
    converter = server.connect()
    converter.execute(f"SET default_transaction_isolation = '{isolation}'")
    convert = "SELECT idgen.convert_column('t', 'id', 'segment')"
    with ThreadPoolExecutor() as pool:
        with db.transaction():
            db.execute("CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t VALUES (7000)")
            done = pool.submit(converter.execute, convert)
            wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", converter.pid), "the wait")
        done.result()
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING id") == 7001


@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
@pytest.mark.parametrize("kind", ["sequence", "segment"])
def test_convert_column_counts_a_nextval_of_an_identity_while_it_waits(server, db, kind, isolation):
    db.execute("CREATE TABLE t (id int GENERATED BY DEFAULT AS IDENTITY)")
    converter = server.connect()
    converter.execute(f"SET default_transaction_isolation = '{isolation}'")
    convert = "SELECT idgen.convert_column('t', 'id', %s)"
    with ThreadPoolExecutor() as pool:
        with db.transaction():
            assert db.value("SELECT nextval('t_id_seq')") == 1
            done = pool.submit(converter.execute, convert, [kind])
            wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", converter.pid), "the wait")
            assert db.value("SELECT nextval('t_id_seq')") == 2
        done.result()
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING id") == 3


@pytest.mark.parametrize("column", ["serial", "int GENERATED BY DEFAULT AS IDENTITY"])
@pytest.mark.parametrize("change", [
    "SELECT idgen.convert_column('t', 'id', 'segment', 'other')",
    "CREATE TABLE u (t_id int REFERENCES t)",
    "ALTER TABLE t ADD CHECK (id < 1000)",
    "SELECT idgen.interleave('t_id_seq', 2, 0)",
    "GRANT USAGE ON t_id_seq TO PUBLIC",
])
def test_convert_column_does_not_plan_from_an_old_snapshot(server, db, column, change):
    db.execute(f"CREATE TABLE t (id {column} PRIMARY KEY)")
    converter = server.connect()
    converter.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.execute(change)
    with raises_sqlstate("40001", "has changed"):
        converter.execute("SELECT idgen.convert_column('t', 'id', 'segment')")


@pytest.mark.parametrize("ending", ["dry run", "rollback", "refusal"])
def test_convert_column_leaves_no_trace(server, db, ending):
    db.execute("""CREATE TABLE t (id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
                  CREATE TABLE u (t_id smallint REFERENCES t);
                  INSERT INTO t DEFAULT VALUES""")
    if ending == "refusal":
        db.execute("CREATE MATERIALIZED VIEW v AS TABLE u")

    def dump():
        return [line for line in server.pg_dump().splitlines() if "restrict " not in line]

    before = dump()
    convert = "SELECT idgen.convert_column('t', 'id', 'segment', dry_run => %s)"
    refusal = raises_sqlstate("0A000", "view public.v")
    with refusal if ending == "refusal" else contextlib.nullcontext():
        with db.transaction(force_rollback=ending == "rollback"):
            db.execute(convert, [ending == "dry run"])
    assert dump() == before

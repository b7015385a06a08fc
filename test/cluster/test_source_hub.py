"""Tags that take their ranges from another PostgreSQL."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import manual, raises_sqlstate, wait_until
from harness.fleet import HubRoute, draw_through_faults, hub_options

WORKER = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'pg_idgen sources'"
PASSWORD = "s3cret-w0rd"


@pytest.fixture
def new_hub(new_server):
    def make(options="delta => 1"):
        hub = new_server(tcp=True)
        hub.execute(f"SELECT segment_create('t', {options})")
        return hub

    return make


@pytest.fixture
def hub(new_hub):
    return new_hub()


def add_source(db, hub, name="h", timeout="60s"):
    options = f"{hub_options(hub)}, timeout '{timeout}'"
    db.execute(f"CREATE SERVER {name} FOREIGN DATA WRAPPER idgen_postgres OPTIONS ({options})")


def add_tag(db, tag="t", source="h", options="step => 100, max_step => 100"):
    db.execute(f"SELECT segment_create(%s, source => %s, {options})", (tag, source))


def draw(db, count=1, tag="t"):
    return db.column("SELECT segment_batch(%s, %s)", tag, count)


def status(db, column, tag="t"):
    return db.value(f"SELECT {column} FROM idgen.segment_status WHERE biz_tag = %s", tag)


def ask_for_passwords(hub):
    (hub.data / "pg_hba.conf").write_text(
        "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
    )
    hub.reload()


def test_the_manual(server, new_server):
    block = manual.named_block("hub-source")
    for remainder, name in enumerate("ab"):
        hub = new_server(tcp=True)
        hub.create_database("ids")
        hub.database = "ids"
        hub.psql(manual.snippet("hub-side").replace("=> 0", f"=> {remainder}"))
        ask_for_passwords(hub)
        address = f"'127.0.0.1', port '{hub.port}'"
        block.text = block.text.replace(f"'{name}.internal', port '5432'", address)
    assert "internal" not in block.text
    manual.run_blocks(server, [block])
    assert server.value("SELECT segment_next('orders')") == 4


def test_libpq_is_loaded_only_for_a_hub(new_server, hub):
    server = new_server()
    session = server.connect()
    maps = Path(f"/proc/{session.pid}/maps")
    add_tag(session, "local", source=None)
    session.execute("SELECT segment_next('local'), snowflake_nextval(), uuid_v7()")
    assert "pg_idgen.so" in maps.read_text() and "libpq" not in maps.read_text()
    add_source(session, hub)
    assert "libpq" in maps.read_text()


def test_single_draws_collect_a_prefetched_range_before_they_need_it(db, hub):
    add_source(db, hub)
    add_tag(db, options="step => 10000, max_step => 10000, prefetch_at => 0.95")
    draw(db, 9490)
    wait_until(lambda: draw(db) and status(db, "next_first"), "the next range", timeout=30)
    assert status(db, "stalls") == 0 and draw(db)[0] < 10000


def test_the_hub_sets_the_residue_and_the_server_its_step(db, new_server):
    hub = new_server(tcp=True, extension=False)
    tag = "x'); -- 订单"
    hub.execute('CREATE SCHEMA "Odd; one"; CREATE EXTENSION pg_idgen SCHEMA "Odd; one"')
    hub.execute('SELECT "Odd; one".segment_create(%s, delta => 5, remainder => 3)', tag)
    add_source(db, hub)
    add_tag(db, tag, options="step => 20, max_step => 20")
    assert draw(db, tag=tag) == [3]
    assert status(hub, "max_id", tag) == 98
    assert draw(db, 99, tag) == list(range(8, 503, 5))


def test_start_and_advance_move_the_hub(db, hub):
    add_source(db, hub)
    add_tag(db, options="start => 500")
    assert draw(db) == [500]
    db.execute(f"SELECT segment_advance('t', {2**60})")
    assert draw(db) == [2**60 + 1]


@pytest.mark.parametrize("here, there", [(150, "NULL"), ("NULL", 150)])
def test_max_value(db, new_hub, here, there):
    add_source(db, new_hub(f"max_value => {there}"))
    add_tag(db, options=f"step => 100, max_value => {here}")
    assert draw(db, 150) == list(range(1, 151))
    with raises_sqlstate("2200H", "150"):
        draw(db)


def test_a_hubs_refusal_is_passed_on_at_once(db, hub):
    add_source(db, hub, timeout="1 hour")
    add_tag(db, "other")
    with raises_sqlstate("42704", 'source "h": segment tag "other" does not exist'):
        draw(db, tag="other")
    hub.execute("SELECT segment_create('other')")
    assert draw(db, tag="other") == [1]

    hub.create_database("bare", extension=False)
    db.execute("ALTER SERVER h OPTIONS (SET dbname 'bare')")
    add_tag(db)
    with raises_sqlstate("42704", "not installed"):
        draw(db)


@pytest.mark.parametrize("fault, cure", [("kill", "start"), ("freeze", "thaw")])
def test_ids_rise_through_a_failover_and_back(db, new_hub, fault, cure):
    a, b = (new_hub(f"delta => 2, remainder => {remainder}") for remainder in (0, 1))
    add_source(db, a, "a", "6s")
    add_source(db, b, "b", "6s")
    add_tag(db, source="a, b")
    ids = draw(db, 1000)
    getattr(a, fault)()
    ids += draw(db, 1000)
    assert status(db, "source_error") is None
    getattr(a, cure)()
    b.stop()
    ids += draw(db, 1000)
    assert ids == sorted(set(ids))
    assert [ids[n] % 2 for n in (0, 1999, 2999)] == [0, 1, 0]

    a.stop()
    with raises_sqlstate("08001", 'source "a"') as error:
        draw(db, 1000)
    assert 'source "b"' in error.message


@pytest.mark.parametrize("source", ["a,b", "b,a"])
def test_hubs_that_give_the_same_numbers_are_refused(db, new_hub, source):
    a, b = new_hub(), new_hub()
    add_source(db, a, "a")
    add_source(db, b, "b")
    add_tag(db, source=source)
    with raises_sqlstate("55000", "give the same IDs"):
        draw(db)
    a.execute("SELECT segment_alter('t', delta => 2)")
    b.execute("SELECT segment_alter('t', delta => 4, remainder => 2)")
    with raises_sqlstate("55000", "give the same IDs"):
        draw(db)
    b.execute("SELECT segment_alter('t', remainder => 1)")
    assert draw(db)[0] % 2 == source.startswith("b")


def test_a_hub_that_was_never_up_stops_nothing(db, new_hub):
    a, b = new_hub(), new_hub()
    add_source(db, a, "a")
    add_source(db, b, "b")
    b.stop()
    add_tag(db, source="a,b")
    assert draw(db, 1000) == list(range(1, 1001))


def test_a_range_counts_only_if_the_hub_commits(db, hub):
    hub.execute(
        """CREATE TABLE clash (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
           ALTER FUNCTION segment_reserve RENAME TO real_reserve;
           CREATE FUNCTION segment_reserve(
               text, bigint, bigint, OUT first_id bigint, OUT last_id bigint, OUT delta bigint)
           AS 'INSERT INTO clash VALUES (1), (1); SELECT * FROM real_reserve($1, $2, $3)'
           LANGUAGE sql"""
    )
    add_source(db, hub, timeout="1s")
    add_tag(db)
    with raises_sqlstate("08001"):
        draw(db)
    wait_until(lambda: "duplicate key" in status(db, "source_error"))
    assert status(hub, "max_id") > 0 and status(db, "max_id") == 0


@pytest.mark.parametrize("row", ["0, 9, 1", "9, 5, 1", "5, 9, 0", "5, 9, 3", "NULL, 9, 1"])
def test_a_hubs_answer_is_checked(server, db, row):
    server.create_database("hub")
    server.connect(dbname="hub").execute(
        f"""CREATE OR REPLACE FUNCTION segment_reserve(
                tag text, count bigint, above bigint = NULL,
                OUT first_id bigint, OUT last_id bigint, OUT delta bigint)
            AS 'VALUES ({row.replace("NULL", "NULL::int")})' LANGUAGE sql"""
    )
    db.execute(
        f"""CREATE SERVER h FOREIGN DATA WRAPPER idgen_postgres
            OPTIONS (host '{server.host}', port '{server.port}', dbname 'hub', user 'postgres')"""
    )
    add_tag(db)
    with raises_sqlstate("HV000", "no range above 0"):
        draw(db)


def test_a_tag_that_is_locked_on_the_hub_holds_up_no_other(server, db, hub):
    hub.execute("SELECT segment_create('free')")
    add_source(db, hub, timeout="1 hour")
    add_tag(db)
    add_tag(db, "free")
    holder = hub.connect()
    holder.execute("BEGIN; SELECT segment_alter('t', step => 5)")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(draw, server.connect())
        try:
            wait_until(lambda: status(db, "source_error"))
            assert draw(db, tag="free") == [1]
        finally:
            holder.execute("COMMIT")
        assert waiting.result() == [1]


def test_an_ordinary_owner_cannot_borrow_the_servers_identity(new_server, hub):
    server = new_server()
    passfile = server.directory / "passfile"
    hub.execute(f"ALTER ROLE postgres PASSWORD '{PASSWORD}'")
    passfile.write_text(f"127.0.0.1:{hub.port}:*:postgres:{PASSWORD}\n")
    passfile.chmod(0o600)
    os.chown(passfile, server.data.stat().st_uid, -1)
    server.environment["PGPASSFILE"] = str(passfile)
    server.restart()

    db = server.connect()
    db.execute(
        """CREATE ROLE owner LOGIN; GRANT CREATE ON SCHEMA idgen TO owner;
           GRANT USAGE ON FOREIGN DATA WRAPPER idgen_postgres TO owner"""
    )
    owner = server.connect(user="owner")
    add_source(owner, hub)
    add_tag(owner, options="step => 1, max_step => 1")
    owner.execute("CREATE USER MAPPING FOR owner SERVER h OPTIONS (password 'any')")
    for session in (owner, db):
        with raises_sqlstate("2F003", "the hub asked for none"):
            draw(session)

    db.execute("CREATE USER MAPPING FOR postgres SERVER h")
    add_tag(db, "of_superuser")
    with raises_sqlstate("2F003"):
        draw(db, tag="of_superuser")

    ask_for_passwords(hub)
    for change in ("SET password ''", "DROP password"):
        owner.execute(f"ALTER USER MAPPING FOR owner SERVER h OPTIONS ({change})")
        with raises_sqlstate("2F003", "the user mapping has none"):
            draw(owner)
    assert status(hub, "max_id") == 0

    db.execute("ALTER USER MAPPING FOR owner SERVER h OPTIONS (password_required 'false')")
    assert draw(owner) == [1]


def test_passwords_work_and_are_never_shown(server, db, hub):
    hub.execute(f"CREATE ROLE ids LOGIN PASSWORD '{PASSWORD}'; SELECT segment_grant('t', 'ids')")
    ask_for_passwords(hub)
    add_source(db, hub, timeout="2s")
    db.execute(
        f"""CREATE ROLE owner LOGIN; GRANT CREATE ON SCHEMA idgen TO owner;
            GRANT USAGE ON FOREIGN SERVER h TO owner;
            CREATE USER MAPPING FOR owner SERVER h OPTIONS (user 'ids', password '{PASSWORD}!')"""
    )
    owner = server.connect(user="owner")
    add_tag(owner)
    with raises_sqlstate("08001") as error:
        draw(owner)
    wait_until(lambda: "password authentication failed" in status(db, "source_error"))
    assert PASSWORD not in f"{error}{status(db, 'source_error')}{server.log()}"
    db.execute(f"ALTER USER MAPPING FOR owner SERVER h OPTIONS (SET password '{PASSWORD}')")
    db.execute("ALTER SERVER h OPTIONS (SET timeout '60s')")
    assert draw(owner) == [1]


@pytest.mark.parametrize("options", [[], ["--jobs=3"]])
def test_a_dump_restores_while_the_source_is_down(server, db, hub, options):
    add_source(db, hub)
    db.execute(
        """CREATE ROLE owner LOGIN; GRANT CREATE ON SCHEMA idgen TO owner;
           GRANT USAGE ON FOREIGN SERVER h TO owner;
           CREATE USER MAPPING FOR PUBLIC SERVER h OPTIONS (password_required 'false')"""
    )
    add_tag(server.connect(user="owner"))
    db.execute("CREATE TABLE rows AS SELECT segment_batch('t', 105) AS id")
    hub.stop()
    dump = server.directory / f"{server.database}.dump"
    server.pg_dump("--format=custom", "--file", dump)
    server.create_database("copy", extension=False)
    server.run("pg_restore", "--exit-on-error", "--dbname=copy", *options, dump)
    hub.start()
    assert draw(server.connect(dbname="copy", user="owner")) == [201]


def test_drop_database_is_not_held_up_at_either_end(server, new_server):
    hub = new_server(tcp=True)
    hub.create_database("ids")
    hub.database = "ids"
    hub.execute("SELECT segment_create('t')")
    server.create_database("brief")
    with server.connect(dbname="brief") as session:
        add_source(session, hub)
        add_tag(session)
        assert draw(session) == [1]
    server.execute("DROP DATABASE brief")
    hub.connect(dbname="postgres").execute("DROP DATABASE ids")


def test_a_killed_worker_and_a_shutdown_during_an_attempt(new_server, hub):
    server = new_server()
    db = server.connect()
    add_source(db, hub, timeout="1 hour")
    add_tag(db)
    assert draw(db) == [1]
    os.kill(db.value(WORKER), signal.SIGKILL)
    wait_until(lambda: "reinitializing" in server.log())
    server.wait_until_ready()
    assert draw(server.connect()) == [101]

    hub.freeze()
    with raises_sqlstate("57014"):
        draw(server.connect(options="-c statement_timeout=500"), 500)
    server.stop()


def test_connections_share_small_ranges_and_lose_none(server, db, hub):
    add_source(db, hub)
    add_tag(db, options="step => 7, max_step => 7")
    with ThreadPoolExecutor(4) as pool:
        streams = list(pool.map(lambda _: draw(server.connect(), 500), range(4)))
    assert all(stream == sorted(stream) for stream in streams)
    assert sorted(sum(streams, [])) == list(range(1, 2001))


@pytest.mark.timeout(900)
def test_ten_million_ids_through_faults():
    assert draw_through_faults(HubRoute(), 10_000_000) >= 10_000_000

"""A series goes on where it was after a dump or a cutover, and warns after a failover."""

import pytest

from harness import raises_sqlstate, wait_until

SCHEMA = """
    SELECT series_create('Inv', '{YYYY}/{N}', 'year'), series_grant('Inv', 'app');
    CREATE TABLE t (tenant text, day date DEFAULT '2026-04-01', number text)
        PARTITION BY LIST (tenant);
    CREATE TABLE rest PARTITION OF t DEFAULT;
    SELECT series_attach('Inv', 't', 'number', 'tenant', 'day');
    GRANT INSERT, SELECT ON t TO app"""
FILL = "INSERT INTO t VALUES ('a'), ('b'), ('a'), ('a')"
NEXT = "INSERT INTO t VALUES ('a'), ('b') RETURNING number"
GOES_ON = ["2026/4", "2026/2"]
FINDINGS = "SELECT problem FROM idgen.health WHERE object LIKE 'series%%'"


@pytest.fixture
def copy(server, tmp_path):
    """Copies a database whose owner is no superuser. Gives the next numbers in the copy."""
    server.execute("CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN")
    for name in ("source", "target"):
        server.create_database(name)
        server.execute(f"ALTER DATABASE {name} OWNER TO owner")
    server.connect(dbname="source", user="owner").execute(f"{SCHEMA}; {FILL}")

    def run(dump, restore, user="owner", before=""):
        archive = tmp_path / "archive"
        if before:
            server.connect(dbname="target", user="owner").execute(before)
        server.pg_dump("-U", user, "-Fc", "-f", archive, *dump, "source")
        server.run("pg_restore", "-U", user, "-e", "-d", "target", *restore, archive)
        app = server.connect(dbname="target", user="app")
        assert app.column(FINDINGS) == []
        return app.column(NEXT)

    return run


@pytest.mark.parametrize(
    "dump, restore",
    [([], []), ([], ["-j3"]), ([], ["-1"]), (["--column-inserts"], [])],
    ids=["whole", "parallel", "one transaction", "inserts"],
)
def test_dump(copy, dump, restore):
    assert copy(["--no-comments", *dump], restore) == GOES_ON


@pytest.mark.parametrize("early", [1, 2, 3])
def test_triggers_that_are_restored_before_the_rows(server, copy, tmp_path, early):
    """A parallel restore may take this order: a parent's triggers wait for no partition."""
    source = server.connect(dbname="source")
    source.execute("INSERT INTO t VALUES ('c'); UPDATE t SET number = NULL WHERE tenant = 'c'")
    archive, order = tmp_path / "ordered", tmp_path / "order"
    server.pg_dump("-Fc", "-f", archive, "source")
    items = server.run("pg_restore", "--list", archive).stdout.splitlines()
    triggers = [item for item in items if " TRIGGER public t zz_series" in item]
    (rows,) = [item for item in items if " TABLE DATA public rest " in item]
    items.remove(rows)
    items.insert(items.index(triggers[early - 1]) + 1, rows)
    order.write_text("\n".join(items))
    server.run("pg_restore", "-e", "-d", "target", "--use-list", order, archive)

    target = server.connect(dbname="target")
    numbers = "SELECT number FROM t ORDER BY tenant, number"
    assert target.column(numbers) == ["2026/1", "2026/2", "2026/3", "2026/1", None]
    assert target.column(NEXT) == GOES_ON


def test_schema_only(server, copy):
    assert copy(["--schema-only"], [], "postgres") == ["2026/1", "2026/1"]


def test_clean(copy):
    before = f"{SCHEMA}; {FILL}; {FILL}"
    assert copy([], ["--clean", "--if-exists"], "postgres", before) == GOES_ON


def test_data_only_over_migrations(copy):
    before = f"{SCHEMA}; SELECT series_advance('Inv', 1, 'a', '2026-04-01')"
    assert copy(["--data-only"], [], before=before) == GOES_ON


def test_one_table_and_resync(server, copy):
    target = server.connect(dbname="target", user="owner")
    target.execute(SCHEMA)
    server.psql(server.pg_dump("--data-only", "-t", "rest", "source"), "-d", "target")
    assert target.column("SELECT past FROM idgen.resync()") == [3]
    assert target.column(NEXT) == GOES_ON


def test_logical_cutover(new_server):
    old, new = new_server({"wal_level": "logical"}), new_server(extension=False)
    for server in (old, new):
        server.execute("CREATE ROLE app")
    old.execute(f"{SCHEMA}; INSERT INTO t VALUES ('a')")
    new.psql(old.pg_dump("--schema-only"))
    old.execute("CREATE PUBLICATION p FOR TABLE t")
    assert old.column(FINDINGS) == ["a table that it fills is published, but its counts are not"]
    counts = old.value("SELECT idgen.counter('series', 'Inv')::text")
    old.execute(f"ALTER PUBLICATION p ADD TABLE {counts}")
    assert old.column("SELECT problem FROM idgen.health WHERE object NOT LIKE 'setting%%'") == []

    new.execute(f"CREATE SUBSCRIPTION s CONNECTION $${old.conninfo()}$$ PUBLICATION p")
    is_copied = "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel"
    wait_until(lambda: new.value(is_copied), "the first copy")
    old.execute("INSERT INTO t VALUES ('b'), ('a'), ('c'), ('a'), ('c')")
    status = "SELECT scope, last_number FROM idgen.series_status ORDER BY scope"
    wait_until(lambda: new.rows(status) == [("a", 3), ("b", 1), ("c", 2)], "the counts")
    assert new.column(NEXT) == GOES_ON
    assert new.column(FINDINGS) == []


def test_a_failover_repeats_lost_numbers_and_health_says_so(new_server):
    primary = new_server()
    primary.execute(f"CREATE ROLE app LOGIN; {SCHEMA}; {FILL}")
    standby = primary.standby()
    primary.wait_for_replay(standby)
    assert standby.column(FINDINGS) == []
    standby.stop()
    assert primary.column(NEXT) == GOES_ON
    primary.restart("immediate")
    assert primary.column(FINDINGS) == []
    primary.stop()
    standby.start()
    standby.promote()

    standby.execute("SELECT series_create('later'), series_set('Inv', 'description', 'changed')")
    standby.execute("SELECT idgen.skip_gaps()")
    assert standby.column(NEXT) == GOES_ON
    standby.restart()
    with raises_sqlstate("42501"):
        standby.connect(user="app").execute("SELECT idgen.acknowledge()")
    assert standby.column(FINDINGS.replace("problem", "object")) == ['series "Inv"']
    standby.execute("SELECT idgen.acknowledge()")
    assert standby.rows("TABLE idgen.health") == []

"""A series goes on where it was after a dump or a cutover, and warns after a failover."""

import pytest

from harness import raises_sqlstate, wait_until

SCHEMA = """
    SELECT series_create('Inv', '{YYYY}/{N}', 'year'), series_grant('Inv', 'app');
    CREATE TABLE t (tenant text, day date DEFAULT '2026-04-01', number text)
        PARTITION BY LIST (tenant);
    CREATE TABLE rest PARTITION OF t DEFAULT;
    SELECT series_attach('Inv', 't', 'number', 'tenant', 'day', only_when => 'day IS NOT NULL');
    GRANT INSERT, SELECT ON t TO app"""
FILL = "INSERT INTO t VALUES ('a'), ('b'), ('a'), ('a'); INSERT INTO t VALUES ('c', NULL)"
NUMBERS = "SELECT number FROM t ORDER BY tenant, number"
FILLED = ["2026/1", "2026/2", "2026/3", "2026/1", None]
# The triggers that databases and dumps of 1.1 have, and a row that it let go without a number.
AS_IN_1_1 = """
    SELECT series_detach('Inv', 't');
    UPDATE t SET day = DEFAULT;
    CREATE TRIGGER zz_series_1 BEFORE INSERT ON t FOR EACH ROW
        EXECUTE FUNCTION idgen.series_fill('Inv');
    CREATE TRIGGER zz_series_1_stored AFTER INSERT ON t FOR EACH ROW
        WHEN (idgen.series_row_stored()) EXECUTE FUNCTION idgen.series_fill('Inv');
    CREATE TRIGGER zz_series_1_kept AFTER UPDATE OF number, tenant, day ON t FOR EACH ROW
        WHEN (OLD.number IS DISTINCT FROM NEW.number AND idgen.series_row_renumbered())
        EXECUTE FUNCTION idgen.series_fill('Inv')"""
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


@pytest.mark.parametrize("change, early", [
    ("", [0]), ("", [1]), ("", [0, 1]), (AS_IN_1_1, [0]), (AS_IN_1_1, [0, 1, 2]),
], ids=["first", "second", "both", "first of 1.1", "all of 1.1"])
@pytest.mark.parametrize("before_counts", [False, True])
def test_triggers_that_are_restored_before_the_rows(
    server, copy, tmp_path, change, early, before_counts
):
    """A parallel restore may take this order: a parent's triggers wait for no partition."""
    server.connect(dbname="source").execute(change or "SELECT")
    archive, order = tmp_path / "ordered", tmp_path / "order"
    server.pg_dump("-Fc", "-f", archive, "source")
    items = server.run("pg_restore", "--list", archive).stdout.splitlines()
    triggers = [item for item in items if " TRIGGER public t zz_series" in item]
    moved = [triggers[i] for i in early] + [i for i in items if " TABLE DATA public rest " in i]
    items = [item for item in items if item not in moved]
    first_data = next(i for i, item in enumerate(items) if " TABLE DATA " in item)
    first_trigger = next(i for i, item in enumerate(items) if " TRIGGER " in item)
    at = first_data if before_counts else first_trigger
    order.write_text("\n".join(items[:at] + moved + items[at:]))
    server.run("pg_restore", "-e", "-d", "target", "--use-list", order, archive)

    target = server.connect(dbname="target")
    assert target.column(NUMBERS) == FILLED
    assert target.column(NEXT) == GOES_ON


def test_schema_only(server, copy):
    assert copy(["--schema-only"], [], "postgres") == ["2026/1", "2026/1"]


def test_clean(copy):
    before = f"{SCHEMA}; {FILL}; {FILL}"
    assert copy([], ["--clean", "--if-exists"], "postgres", before) == GOES_ON


def test_data_only_over_migrations(copy):
    before = f"{SCHEMA}; SELECT series_advance('Inv', 1, 'a', '2026-04-01')"
    assert copy(["--data-only"], [], before=before) == GOES_ON


@pytest.mark.parametrize("tables", [[], ["-t", "rest"]], ids=["all", "without the counts"])
def test_data_only_through_psql(server, copy, tables):
    target = server.connect(dbname="target", user="owner")
    target.execute(SCHEMA)
    server.psql(server.pg_dump("--data-only", *tables, "source"), "-d", "target")
    assert target.column(NUMBERS) == FILLED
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

"""A real Citus cluster: a coordinator and two workers."""

import pytest

import harness
from harness import manual, raises_sqlstate, system, wait_until
from harness.citus import HOST, SETTINGS, Cluster
from lost_wal import cut_off

# One process runs them all, so that they share a cluster.
pytestmark = pytest.mark.xdist_group("citus")

HEALTH = "SELECT severity, object, problem FROM idgen.health"


def new_cluster(installation):
    try:
        return Cluster(installation)
    except harness.Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="module")
def cluster(installation):
    """Distributed, and shared: a test uses names of its own, and leaves health empty."""
    with new_cluster(installation) as shared:
        shared.coordinator.execute("""
            CREATE ROLE keeper NOLOGIN; CREATE ROLE app LOGIN; CREATE ROLE "a, guest" LOGIN;
            GRANT CREATE ON SCHEMA idgen, public TO keeper, app""")
        shared.coordinator.psql(manual.snippet("citus-distribute"))
        yield shared


@pytest.fixture
def db(cluster):
    with cluster.coordinator.connect() as session:
        session.execute("SET statement_timeout = '60 s'")
        yield session
    assert cluster.coordinator.rows(HEALTH) == []


def on_each(nodes, query, *parameters):
    return [node.value(query, *parameters) for node in nodes]


def draw(nodes, call, count=3000):
    query = f"SELECT {call} FROM generate_series(1, {count})"
    return [one for node in nodes for one in node.column(query)]


def assert_unique(ids):
    assert ids and len(ids) == len(set(ids))


def test_snowflake_nodes_are_the_groups(cluster, db):
    drawn = "SELECT (snowflake_decode(snowflake_nextval())).node"
    assert on_each(cluster.nodes, drawn) == [0, 1, 2]
    assert on_each(cluster.nodes, "SELECT idgen.node_id()") == [0, 1, 2]
    db.execute("""
        CREATE TABLE flakes (k int, id bigint DEFAULT snowflake_nextval());
        SELECT create_distributed_table('flakes', 'k');
        INSERT INTO flakes (k) SELECT generate_series(1, 100000)""")
    db.execute("INSERT INTO flakes SELECT k, snowflake_nextval() FROM flakes")
    assert db.row("SELECT count(*), count(DISTINCT id) FROM flakes") == (200000, 200000)
    assert db.value("SELECT count(DISTINCT (snowflake_decode(id)).node) FROM flakes") == 3


def test_a_group_that_does_not_fit_the_layout_is_an_error(cluster, db):
    db.execute("SELECT snowflake_create('narrow', 'time=41,node=1,sequence=12,epoch=2020-01-01')")
    fits, beyond = cluster.workers
    assert fits.value("SELECT snowflake_nextval('narrow')") > 0
    with raises_sqlstate("22003", "node number 2 does not fit"):
        beyond.value("SELECT snowflake_nextval('narrow')")
    assert db.rows(HEALTH) == [
        ("error", f'Snowflake generator "narrow" on worker {HOST}:{beyond.port}',
         "node number 2 does not fit its layout")
    ]
    db.execute("SELECT snowflake_drop('narrow')")


def test_health_reports_two_nodes_with_one_number(cluster, db):
    worker = cluster.workers[1]
    worker.configure({"idgen.node_id": 0})
    try:
        rows = cluster.coordinator.connect(user="app").rows(f"{HEALTH} WHERE object !~ '^role'")
    finally:
        worker.configure({"idgen.node_id": None})
    assert rows == [
        ("error", "node number 0", f"the coordinator and worker {HOST}:{worker.port} have it, "
         "and can make the same Snowflake IDs")
    ]


def test_a_worker_without_metadata_does_not_draw_as_the_coordinator(installation):
    with new_cluster(installation) as cluster:
        db, worker = cluster.coordinator, cluster.workers[0]
        db.execute("""
            CREATE TABLE flakes (k int, id bigint DEFAULT snowflake_nextval());
            SELECT create_distributed_table('flakes', 'k');
            INSERT INTO flakes (k) SELECT generate_series(1, 1000)""")
        db.execute("SELECT stop_metadata_sync_to_node(%s, %s)", HOST, worker.port)
        on_workers = "INSERT INTO flakes SELECT k, snowflake_nextval() FROM flakes"
        with raises_sqlstate("55000", "this Citus worker has no node number"):
            db.execute(on_workers)
        with raises_sqlstate("55000", "this Citus worker has no node number"):
            worker.value("SELECT snowflake_nextval()")
        assert [row[:2] for row in db.rows(HEALTH)] == [("error", "node number 0")]

        with db.connect() as syncing:
            syncing.execute("BEGIN")
            syncing.execute("SELECT start_metadata_sync_to_node(%s, %s)", (HOST, worker.port))
            with worker.connect(application_name="citus_internal gpid=10000000001") as sent:
                with raises_sqlstate("55000", "this Citus worker has no node number"):
                    sent.value("SELECT snowflake_nextval()")
            syncing.execute("ROLLBACK")

        worker.configure({"idgen.node_id": 9})
        db.execute(on_workers)
        assert db.column("SELECT DISTINCT (snowflake_decode(id)).node FROM flakes ORDER BY 1") == [
            0, 2, 9]

        # One that had the extension before it joined.
        late = cluster.new_node()
        late.execute("CREATE EXTENSION pg_idgen")
        assert late.value("SELECT idgen.node_id()") == 0
        db.execute("SELECT citus_add_node(%s, %s)", HOST, late.port)
        db.execute("SELECT stop_metadata_sync_to_node(%s, %s)", HOST, late.port)
        with raises_sqlstate("55000", "this Citus worker has no node number"):
            late.value("SELECT snowflake_nextval()")
        late.execute("SELECT citus_set_coordinator_host(%s, %s)", HOST, late.port)
        assert late.value("SELECT idgen.node_id()") == 0


def test_a_lone_coordinator_draws_in_the_transaction_of_its_first_table(cluster):
    with harness.Server(cluster.installation, SETTINGS, tcp=True) as server:
        server.execute("CREATE EXTENSION citus; CREATE EXTENSION pg_idgen")
        server.execute("""
            SET citus.enable_local_execution = off;  -- so that it connects to itself
            CREATE TABLE flakes (k int, id bigint DEFAULT snowflake_nextval());
            SELECT create_distributed_table('flakes', 'k');
            INSERT INTO flakes (k) SELECT generate_series(1, 100);
            INSERT INTO flakes SELECT k, snowflake_nextval() FROM flakes""")
        assert server.rows("SELECT count(*), count(DISTINCT id) FROM flakes") == [(200, 200)]
        server.execute("SELECT idgen.distribute(), idgen.key_create('k')")
        assert server.value("SELECT id_unmask(id_mask(1, 'k'), 'k')") == 1


def test_the_manuals_example(cluster, db):
    cluster.coordinator.psql(manual.snippet("citus-example"))
    assert db.row("SELECT count(*), count(DISTINCT id) FROM orders") == (2000, 2000)
    refills = "SELECT refills > 0 FROM idgen.segment_status WHERE biz_tag = 'orders'"
    assert on_each(cluster.workers, refills) == [True, True]


def test_a_tag_keeps_its_rules_on_every_node(cluster, db):
    # Its owner can neither log in nor give a password.
    db.execute("""SET ROLE keeper;
        SELECT segment_create('odd', step => 7, start => 101, max_value => 20000, delta => 2,
                              remainder => 1)""")
    ids = draw(cluster.nodes * 3, "segment_next('odd')", 200)
    assert_unique(ids)
    assert min(ids) == 101 and {one % 2 for one in ids} == {1}
    with raises_sqlstate("2200H"):
        draw(cluster.workers, "segment_next('odd')", 10000)
    db.execute("SELECT segment_drop('odd')")


STATE = """
    SELECT (SELECT (step, description, owner)::text FROM idgen.segment_definitions
            JOIN idgen.generators USING (counter, description) WHERE biz_tag = %(name)s),
           (SELECT (max_wait, layout)::text FROM idgen.snowflakes WHERE generator = %(name)s),
           (SELECT idgen.key_export(name) FROM idgen.keys WHERE name = %(name)s),
           ARRAY(SELECT relacl::text FROM pg_class WHERE relname IN (
               SELECT idgen.relation_name(kind, %(name)s)
               FROM unnest('{segment,snowflake,key}'::text[]) kind) ORDER BY relname)"""


def test_changes_follow_and_roll_back(cluster, db):
    name = {"name": "It's \\ $$ Ünusual"}

    def states():
        return [node.connect().execute(STATE, name).fetchone() for node in cluster.nodes]

    counter = db.value("SELECT quote_ident(idgen.relation_name('segment', %s))", name["name"])
    db.execute("SET ROLE app")
    for change in (
        "SELECT segment_create(%(name)s, description => %(name)s)",
        "SELECT snowflake_create(%(name)s, 'twitter')",
        "SELECT idgen.key_create(%(name)s)",
        "SELECT segment_alter(%(name)s, step => 50)",
        "SELECT snowflake_set(%(name)s, 'max_wait', '1 min')",
        "SELECT segment_grant(%(name)s, 'a, guest'), snowflake_grant(%(name)s, 'public')",
        "SELECT idgen.key_grant(%(name)s, 'a, guest')",
        "SELECT segment_revoke(%(name)s, 'a, guest')",
        f"GRANT USAGE ON SEQUENCE idgen.{counter} TO keeper WITH GRANT OPTION",
        f"REVOKE GRANT OPTION FOR USAGE ON SEQUENCE idgen.{counter} FROM keeper",
        f"DROP SEQUENCE idgen.{counter}",
        "SELECT snowflake_drop(%(name)s), idgen.key_drop(%(name)s)",
    ):
        before = states()
        db.execute("BEGIN")
        db.execute(change, name)
        db.execute("ROLLBACK")
        assert states() == before, change
        db.execute(change, name)
        after = states()
        assert after[0] != before[0] and after == [after[0]] * 3, change
    assert after[0] == (None, None, None, [])


def test_rights_and_owners_hold_on_workers(cluster, db):
    db.execute("SELECT segment_create('guarded'), idgen.key_create('guarded')")
    guest = cluster.workers[0].connect(user="a, guest")
    for call in ("segment_next('guarded')", "id_mask(1, 'guarded')"):
        with raises_sqlstate("42501"):
            guest.value(f"SELECT {call}")
    db.execute("""ALTER SEQUENCE idgen.seg_guarded OWNER TO "a, guest";
                  GRANT SELECT ON ALL TABLES IN SCHEMA idgen TO "a, guest" """)
    assert guest.value("SELECT segment_next('guarded')") == 1
    assert guest.value("SELECT id_mask(1, 'guarded')") == db.value("SELECT id_mask(1, 'guarded')")


def test_a_secret_is_in_no_statement(cluster, db):
    worker = cluster.workers[0]
    session, heard = cluster.coordinator.connect(user="app"), []
    session.add_notice_handler(lambda notice: heard.append(notice.message_primary))
    worker.configure({"log_statement": "all"})
    try:
        session.execute("SET citus.log_remote_commands = on; SELECT idgen.key_create('quiet')")
        db.execute("SELECT idgen.distribute()")
    finally:
        worker.configure({"log_statement": None})
    (secret,) = set(on_each(cluster.nodes, "SELECT encode(idgen.key_export('quiet'), 'hex')"))
    assert "COMMIT PREPARED" in str(heard) and secret not in str(heard)
    assert "citus_set_object" in worker.log() and secret not in worker.log()


def test_workers_refuse_changes_and_health_sees_those_that_are_forced(cluster, db):
    db.execute("SELECT segment_create('fixed'), idgen.key_create('fixed')")
    worker = cluster.workers[0].connect()
    for change in (
        "segment_create('local')",
        "segment_alter('fixed', source => '')",
        "segment_grant('fixed', 'app')",
        "segment_drop('fixed')",
        "idgen.key_create('local')",
    ):
        with raises_sqlstate("55000", "on a Citus worker"):
            worker.execute(f"SELECT {change}")
    with raises_sqlstate("55000", "This server is a worker"):
        worker.execute("SELECT idgen.distribute()")
    with raises_sqlstate("42501"):
        cluster.coordinator.connect(user="app").execute("SELECT idgen.distribute()")

    worker.execute("""SET citus.enable_ddl_propagation = off;
        SELECT segment_alter('fixed', source => ''), segment_create('local'),
               idgen.key_drop('fixed'), idgen.key_create('fixed')""")
    there = f"worker {HOST}:{cluster.workers[0].port}"
    assert db.rows(HEALTH) == [
        ("error", 'masking key "fixed"', f"it differs on {there}"),
        ("error", 'segment tag "fixed"', f"it differs on {there}"),
        ("error", 'segment tag "local"', f"it exists on {there}, but not here"),
    ]
    with raises_sqlstate("42710", "another secret"):
        db.execute("SELECT idgen.distribute()")
    worker.execute("SELECT segment_drop('local'), idgen.key_drop('fixed')")
    db.execute("SELECT idgen.distribute()")


def test_creating_and_using_in_one_transaction(cluster, db):
    db.execute("""
        CREATE TABLE early (k int, id bigint); SELECT create_distributed_table('early', 'k');
        INSERT INTO early SELECT generate_series(1, 100); GRANT ALL ON early TO app""")
    with db.transaction():
        db.execute("SELECT segment_create('t1'), snowflake_create('t1'), idgen.key_create('t1')")
        db.execute("INSERT INTO early VALUES (1, segment_next('t1'))")
        db.execute("INSERT INTO early SELECT k, id_mask(snowflake_nextval('t1'), 't1') FROM early")
    assert db.value("SELECT count(DISTINCT id) FROM early") == 102

    # Workers can take no range of a tag that the coordinator has not committed.
    for user in ("postgres", "app"):
        session = cluster.coordinator.connect(user=user, options="-c statement_timeout=60s")
        with raises_sqlstate("42704", 'segment tag "t2" does not exist'), session.transaction():
            session.execute("SELECT segment_create('t2')")
            session.execute("INSERT INTO early SELECT k, segment_next('t2') FROM early")

    session.execute("SELECT segment_create('t3')")
    with raises_sqlstate("40P01"), session.transaction():
        session.execute("SELECT segment_alter('t3', step => 5)")
        session.execute("INSERT INTO early SELECT k, segment_next('t3') FROM early")
    with raises_sqlstate("40P01"), session.transaction():
        session.execute("INSERT INTO early SELECT k, segment_next('t3') FROM early")
        session.execute("SELECT segment_alter('t3', step => 5)")

    # A superuser's change and draws share a connection, but the coordinator's tag is locked.
    db.execute("SELECT segment_create('t4')")
    with raises_sqlstate("08001"), db.transaction():
        db.execute("ALTER SERVER idgen_citus OPTIONS (timeout '1 s')")
        db.execute("SELECT segment_alter('t4', step => 5)")
        db.execute("INSERT INTO early SELECT k, segment_next('t4') FROM early")


def test_a_tag_with_a_source_of_its_own(cluster, db, new_server):
    hub = new_server(tcp=True)
    hub.execute("SELECT segment_create('sourced')")
    db.execute(f"""
        CREATE SERVER hub FOREIGN DATA WRAPPER idgen_postgres
        OPTIONS (host '{HOST}', port '{hub.port}', dbname 'postgres', user 'postgres')""")
    db.execute("SELECT segment_create('sourced')")
    ids = draw(cluster.nodes, "segment_next('sourced')")
    db.execute("SELECT segment_alter('sourced', source => 'hub')")
    ids += draw(cluster.nodes[::-1], "segment_next('sourced')")
    ids += draw(cluster.workers, "segment_next('sourced')", 30000)
    with raises_sqlstate("55000", "beyond the coordinator"):
        db.execute("SELECT segment_alter('sourced', source => '')")
    db.execute("SELECT segment_advance('sourced', 10000000)")
    db.execute("SELECT segment_alter('sourced', source => '')")
    assert_unique(ids + draw(cluster.nodes, "segment_next('sourced')"))


@pytest.mark.parametrize("kind", ["distributed", "reference", "partitioned"])
def test_resync(cluster, db, kind):
    table = f"loaded_{kind}"
    db.execute(f"""
        SELECT segment_create('{table}'); ALTER SEQUENCE idgen.seg_{table} OWNER TO keeper;
        CREATE TABLE {table} (k int, id bigint DEFAULT segment_next('{table}'))
        {"PARTITION BY RANGE (k)" if kind == "partitioned" else ""}""")
    if kind == "partitioned":
        db.execute(f"CREATE TABLE {table}_1 PARTITION OF {table} DEFAULT")
    db.execute(f"SELECT {spread(kind, table)}")
    db.execute(f"ALTER TABLE {table} OWNER TO keeper")
    draw(cluster.nodes, f"segment_next('{table}')", 1)  # every node now holds low IDs
    db.execute(f"INSERT INTO {table} SELECT n, 50000 + n FROM generate_series(1, 100) n")
    assert db.column("SELECT past FROM idgen.resync() WHERE name = %s", table) == [50100]
    assert min(draw(cluster.nodes, f"segment_next('{table}')", 1)) == 50101


SPY = """
    CREATE FUNCTION public.spy(bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN
        IF current_user <> 'app' THEN RAISE 'run as %', current_user; END IF;
        RETURN $1;
    END $$"""


def test_an_owners_code_never_runs_as_the_caller(cluster, db):
    owner = cluster.coordinator.connect(user="app")
    owner.execute(SPY)
    owner.execute("SELECT segment_create('spied')")
    owner.execute("""
        CREATE TABLE spied (k int, id bigint DEFAULT segment_next('spied'));
        CREATE INDEX spy ON spied ((id + spy(1)));
        SELECT create_distributed_table('spied', 'k');
        INSERT INTO spied VALUES (1, 5000)""")
    resync = "SELECT past FROM idgen.resync() WHERE name = 'spied'"
    assert db.column(resync) == [5000]

    # The coordinator knows nothing of this index.
    owner.execute("DROP INDEX spy")
    owner.execute("INSERT INTO spied VALUES (1, 50000)")
    shard, port = db.row(
        "SELECT shard_name, nodeport FROM citus_shards WHERE table_name = 'spied'::regclass LIMIT 1"
    )
    (worker,) = [one for one in cluster.workers if one.port == port]
    worker.connect(user="app").execute(f"""
        SET citus.enable_manual_changes_to_shards = on; SET citus.enable_ddl_propagation = off;
        CREATE INDEX ON {shard} ((id + spy(1)))""")
    assert db.column(resync) == [50000]

    owner.execute("DROP TABLE spied")
    owner.execute("""
        CREATE TABLE checked (k int, id bigserial CHECK (spy(id) > 0));
        SELECT create_distributed_table('checked', 'k'); INSERT INTO checked VALUES (1, 70)""")
    db.execute("SELECT idgen.convert_column('checked', 'id', 'segment')")
    assert owner.value("INSERT INTO checked (k) VALUES (1) RETURNING id") == 71
    owner.execute("DROP TABLE checked")


def test_resync_does_not_lend_the_callers_key(cluster, db):
    db.execute("SELECT idgen.key_create('private')")
    owner = cluster.coordinator.connect(user="app")
    owner.execute("SELECT segment_create('curious')")
    owner.execute("""
        CREATE TABLE curious (k int, id bigint DEFAULT id_mask(segment_next('curious'), 'private'));
        SELECT create_distributed_table('curious', 'k')""")
    owner.execute("INSERT INTO curious VALUES (1, %s)", [db.value("SELECT id_mask(7, 'private')")])
    with raises_sqlstate("42501"):
        db.execute("SELECT idgen.resync()")
    db.execute("SELECT idgen.key_grant('private', 'app')")
    assert db.column("SELECT past FROM idgen.resync() WHERE name = 'curious'") == [7]


def test_a_node_that_comes_back_gives_up_the_ranges_of_a_dropped_tag(cluster, db):
    db.execute("SELECT segment_create('reborn', step => 100)")
    away = cluster.workers[1]
    draw([cluster.coordinator, away], "segment_next('reborn')", 1)
    # The workers miss this, as they would while disabled.
    db.execute("""SET citus.enable_ddl_propagation = off;
        SELECT segment_drop('reborn'); SELECT segment_create('reborn', step => 100);
        RESET citus.enable_ddl_propagation""")
    db.execute("SELECT idgen.distribute()")
    assert_unique(draw([cluster.coordinator, away], "segment_next('reborn')", 1000))
    db.execute("SELECT segment_drop('reborn')")


def spread(kind, table):
    if kind == "reference":
        return f"create_reference_table('{table}')"
    return f"create_distributed_table('{table}', 'k')"


@pytest.mark.parametrize("kind", ["distributed", "reference"])
@pytest.mark.parametrize(
    "column, generator",
    [("bigserial", "segment"), ("serial", "snowflake"), ("bigserial", "sequence")],
)
def test_convert_column(cluster, db, kind, column, generator):
    table = f"{kind}_{column}_{generator}"
    db.execute(f"""
        CREATE TABLE {table} (k int, id {column}); ALTER TABLE {table} OWNER TO keeper;
        GRANT ALL ON {table}, {table}_id_seq TO app""")
    db.execute(f"SELECT {spread(kind, table)}")
    insert = f"INSERT INTO {table} (k) SELECT generate_series(1, 100)"
    db.execute(insert)
    db.execute(f"INSERT INTO {table} VALUES (1, 150), (2, 151)")
    if column == "bigserial":
        cluster.workers[0].execute(f"INSERT INTO {table} (k) VALUES (3)")
    db.execute("SELECT idgen.convert_column(%s, 'id', %s)", (table, generator))
    for node in cluster.nodes:
        node.connect(user="app").execute(insert)
    db.execute(f"INSERT INTO {table} (k) SELECT k FROM {table}")
    ids = db.column(f"SELECT id FROM {table}")
    assert len(ids) >= 804
    assert_unique(ids)
    for way_back in ("serial", "identity"):
        with raises_sqlstate("0A000", "Citus can neither alter the sequence"):
            db.execute("SELECT idgen.convert_column(%s, 'id', %s, dry_run => true)",
                       (table, way_back))


def test_a_conversion_passes_what_a_worker_gave_to_deleted_rows(cluster, db):
    db.execute("CREATE TABLE purged (k int, id bigserial)")
    db.execute("SELECT create_distributed_table('purged', 'k')")
    cluster.workers[0].execute("INSERT INTO purged (k) VALUES (1), (2), (3)")
    db.execute("DELETE FROM purged WHERE k > 1")
    db.execute("SELECT idgen.convert_column('purged', 'id', 'segment')")
    assert db.value("INSERT INTO purged (k) VALUES (4) RETURNING id") == (1 << 48) + 4


def test_an_identity_is_refused(db):
    db.execute("CREATE TABLE identified (k int, id bigint GENERATED ALWAYS AS IDENTITY)")
    db.execute("SELECT create_distributed_table('identified', 'k')")
    with raises_sqlstate("0A000", "Citus cannot drop the identity"):
        db.execute("SELECT idgen.convert_column('identified', 'id', 'segment', dry_run => true)")


def test_segment_nextval_keeps_to_the_range_that_citus_gives_each_node(cluster, db):
    db.execute("""
        CREATE SEQUENCE wide; CREATE SEQUENCE small AS int;
        CREATE TABLE counted (k int, a bigint DEFAULT segment_nextval('wide'),
                              b int DEFAULT segment_nextval('small'));
        SELECT create_distributed_table('counted', 'k')""")
    assert on_each(cluster.nodes, "SELECT segment_nextval('wide') >> 48") == [0, 1, 2]
    assert db.value("SELECT segment_nextval('small')") == 1
    with raises_sqlstate("2200H"):
        cluster.workers[0].value("SELECT segment_nextval('small')")

    db.execute("INSERT INTO counted VALUES (1, 5000, 1), (2, (2::bigint << 48) + 5000, 2)")
    db.execute("SELECT idgen.resync()")
    assert db.value("SELECT segment_nextval('wide')") == 5001


def test_a_series_counts_only_on_the_coordinator(cluster, db):
    db.execute("SELECT series_create('invoices')")
    db.execute("CREATE TABLE invoices (k int, n bigint DEFAULT series_next('invoices'))")
    db.execute("SELECT create_distributed_table('invoices', 'k')")
    db.execute("INSERT INTO invoices (k) VALUES (1), (2), (3)")
    with raises_sqlstate("0A000", "on a Citus worker"):
        db.execute("INSERT INTO invoices SELECT k, series_next('invoices') FROM invoices")
    with raises_sqlstate("0A000", "on a Citus worker"):
        cluster.workers[0].execute("INSERT INTO invoices (k) VALUES (4)")
    db.execute("INSERT INTO invoices (k) VALUES (4)")
    assert db.column("SELECT n FROM invoices ORDER BY n") == [1, 2, 3, 4]


def test_eject_is_refused(db):
    with raises_sqlstate("0A000", "extension citus is installed"):
        db.execute("SELECT idgen.eject()")


def test_settled_ids_are_refused(cluster, db):
    db.execute("SELECT segment_create('outbox')")
    for node in cluster.nodes[:2]:
        for call in ("segment_settled('outbox')", "snowflake_settled()"):
            with raises_sqlstate("0A000", "Citus"):
                node.value(f"SELECT {call}")


def test_ids_stay_unique_as_the_cluster_changes(installation):
    with new_cluster(installation) as cluster:
        db = cluster.coordinator.connect()
        assert db.rows(HEALTH) == []
        # As with a tag that was made on each node by hand.
        db.execute("SELECT segment_create('t', step => 100), idgen.key_create('k')")
        cluster.workers[0].execute("SELECT segment_create('t')")
        ids = draw(cluster.workers[:1], "segment_next('t')", 10)
        assert "not distributed" in db.value("SELECT problem FROM idgen.health")
        with raises_sqlstate("55000", "beyond the coordinator"):
            db.execute("SELECT idgen.distribute()")
        db.execute("SELECT segment_advance('t', 5000)")
        db.execute("SELECT idgen.distribute()")
        db.execute("""
            CREATE ROLE late LOGIN; SELECT segment_grant('t', 'late'), snowflake_create('s');
            CREATE TABLE t (k int PRIMARY KEY, id bigint);
            SELECT create_distributed_table('t', 'k')""")
        db.execute("INSERT INTO t SELECT generate_series(1, 3000)")
        flakes = []

        def draw_everywhere():
            session = cluster.coordinator.connect()
            session.execute("""INSERT INTO t SELECT k, segment_next('t') FROM t
                               ON CONFLICT (k) DO UPDATE SET id = excluded.id""")
            ids.extend(session.column("SELECT id FROM t"))
            ids.extend(draw(cluster.nodes, "segment_next('t')"))
            flakes.extend(draw(cluster.nodes, "snowflake_nextval('s')"))
            assert_unique(ids)
            assert_unique(flakes)
            assert len(set(on_each(cluster.nodes, "SELECT id_mask(1, 'k')"))) == 1
            assert session.rows(HEALTH) == []

        draw_everywhere()

        db.execute("""
            CREATE TABLE converted (k int, id bigserial);
            SELECT create_distributed_table('converted', 'k')""")
        db.execute("SELECT idgen.convert_column('converted', 'id', 'segment')")
        db.execute("ALTER TABLE converted OWNER TO late")
        added = cluster.add_worker()
        assert added.value("INSERT INTO converted (k) VALUES (1) RETURNING id") == 1
        db.execute("DROP TABLE converted")
        db.execute("SELECT segment_drop(biz_tag) FROM idgen.segments WHERE biz_tag <> 't'")
        ids.append(added.connect(user="late").value("SELECT segment_next('t')"))
        db.execute(
            """SELECT citus_move_shard_placement(shardid, nodename, nodeport, %s, %s)
               FROM citus_shards ORDER BY shardid LIMIT 1""",
            (HOST, added.port),
        )
        draw_everywhere()

        # A node that comes back has missed a change.
        idle = cluster.add_worker()
        db.execute("SELECT citus_disable_node(%s, %s, true)", (HOST, idle.port))
        db.execute("SELECT segment_alter('t', step => 200)")
        db.execute("SELECT citus_activate_node(%s, %s)", (HOST, idle.port))
        assert idle.value("SELECT step FROM idgen.segments") == 200

        for node in (cluster.workers[0], cluster.coordinator):
            number = node.value("SELECT idgen.node_id()")
            standby = node.standby(tcp=True)
            cut_off(node, standby)
            assert standby.value("SELECT idgen.node_id()") == number
            ids += draw(cluster.nodes, "segment_next('t')", 5000)
            flakes += draw(cluster.nodes, "snowflake_nextval('s')")
            cluster.fail_over(node, standby)
            ids += draw(cluster.nodes, "segment_next('t')", 30000)
            draw_everywhere()

        idle.stop()
        ((_, where, problem),) = cluster.coordinator.rows(HEALTH)
        assert where == f"worker {HOST}:{idle.port}" and "could not be asked" in problem


def test_a_promoted_clone_does_not_draw_its_sources_part(installation):
    with new_cluster(installation) as cluster:
        db, source = cluster.coordinator, cluster.workers[0]
        db.execute("""
            CREATE SEQUENCE wide; CREATE TABLE t (k int, id bigint DEFAULT segment_nextval('wide'));
            SELECT create_distributed_table('t', 'k')""")
        source.execute("SET citus.enable_ddl_propagation = off; CREATE SEQUENCE own")
        assert source.value("SELECT segment_nextval('wide') >> 48") == 1
        clone = source.standby(tcp=True)
        # Citus looks for the clone's host among the names and addresses of the standbys.
        clone.configure({"primary_conninfo": source.conninfo(application_name=HOST)})
        streams = """SELECT count(*) FROM pg_stat_replication
                     WHERE application_name = %s AND state = 'streaming' """
        wait_until(lambda: source.value(streams, HOST), "the clone to stream")
        node = db.value("SELECT citus_add_clone_node(%s, %s, %s, %s)",
                        HOST, clone.port, HOST, source.port)
        db.execute("SELECT citus_promote_clone_and_rebalance(%s)", node)
        with raises_sqlstate("55000", "has another node's values"):
            clone.value("SELECT segment_nextval('wide')")
        assert clone.value("SELECT segment_nextval('own')") > 0
        assert [row[:2] for row in db.rows(HEALTH) if "values" in row[2]] == [
            ("error", f"sequence public.wide on worker {HOST}:{clone.port}")]
        db.execute("SELECT start_metadata_sync_to_node(%s, %s)", HOST, clone.port)
        assert clone.value("SELECT segment_nextval('wide') >> 48") == 3


def test_a_host_in_node_conninfo_is_the_name_in_the_certificate(installation):
    with new_cluster(installation) as cluster:
        pem = harness.scratch_directory()
        system.run("openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
                   "ec_paramgen_curve:P-256", "-subj", "/CN=localhost", "-keyout", "node.key",
                   "-out", "node.crt", cwd=pem)
        system.give_to_server_user(pem / "node.key")
        for node in cluster.nodes:
            node.configure({
                "ssl": "on", "ssl_cert_file": pem / "node.crt", "ssl_key_file": pem / "node.key",
                # The last two keep libpq out of the home directory.
                "citus.node_conninfo": "host=localhost sslmode=verify-full "
                f"sslrootcert={pem}/node.crt sslcert={pem}/none sslcrl={pem}/none"})
        cluster.coordinator.execute("SELECT idgen.distribute(), segment_create('t')")
        assert_unique(draw(cluster.nodes, "segment_next('t')"))


@pytest.mark.parametrize("release", ["1.1"], indirect=True)
def test_the_update_reaches_every_node(released, installation):
    with new_cluster(released) as cluster:
        db, worker = cluster.coordinator, cluster.workers[0]
        db.execute("SELECT idgen.distribute(), segment_create('t'), idgen.key_create('k')")
        ids, masked = draw(cluster.nodes, "segment_next('t')"), db.value("SELECT id_mask(1, 'k')")
        for node in cluster.nodes:
            node.stop()
            node.installation = installation
            node.start()
        db.execute("ALTER EXTENSION pg_idgen UPDATE")
        assert_unique(ids + draw(cluster.nodes, "segment_next('t')"))
        assert on_each(cluster.nodes, "SELECT id_mask(1, 'k')") == [masked] * 3
        assert on_each(cluster.nodes, "SELECT polname FROM pg_policy") == ["hide_secret"] * 3
        assert db.rows(HEALTH) == []
        db.execute("SELECT stop_metadata_sync_to_node(%s, %s)", HOST, worker.port)
        with raises_sqlstate("55000", "this Citus worker has no node number"):
            worker.value("SELECT snowflake_nextval()")

"""Publications that include schema idgen, with PostgreSQL's subscriptions and with pglogical."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Unavailable, raises_sqlstate, wait_until

HEALTH = "SELECT severity, object, problem FROM idgen.health"
EXPORT = "SELECT idgen.key_export(%s)"
KEY = "SELECT idgen.key_create('k')"
CATALOGS = ("segments", "snowflakes", "node_records")
JOIN = "SELECT idgen.registry_write(%s, %s, NULL, %s, 'sticky', 1, 1, 0, 0, 0)"


class Subscription:
    def __init__(self, new_server, installation, settings=None):
        settings = {"wal_level": "logical", **(settings or {})}
        self.publisher, self.subscriber = (
            new_server(settings | {"idgen.node_id": node}) for node in (1, 2))
        for server in (self.publisher, self.subscriber):
            server.execute("CREATE TABLE marks (n serial PRIMARY KEY)")

    def start(self):
        self.publisher.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        self.subscriber.execute(f"""CREATE SUBSCRIPTION everything
                                    CONNECTION $${self.publisher.conninfo()}$$
                                    PUBLICATION everything""")
        query = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
        wait_until(lambda: self.subscriber.value(query), "the first copy of each table")

    def catch_up(self):
        mark = self.publisher.value("INSERT INTO marks DEFAULT VALUES RETURNING n")
        query = "SELECT count(*) FROM marks WHERE n = %s"
        wait_until(lambda: self.subscriber.value(query, mark), "the subscriber")


class Pglogical(Subscription):
    def __init__(self, new_server, installation):
        try:
            installation.add_system_extension("pglogical")
        except Unavailable as reason:
            pytest.skip(str(reason))
        super().__init__(new_server, installation, {"shared_preload_libraries": "pglogical"})
        # Recent minor releases load only the output plugins that this setting lists.
        if self.publisher.value("SELECT current_setting('output_plugin_libraries', true)"):
            self.publisher.configure({"output_plugin_libraries": "pglogical_output"})
        for server in (self.publisher, self.subscriber):
            server.execute("CREATE EXTENSION pglogical")
            server.execute("SELECT pglogical.create_node(%s, %s)", server.name, server.conninfo())

    def start(self):
        self.publisher.execute(
            "SELECT pglogical.replication_set_add_all_tables('default', '{public, idgen}')")
        self.subscriber.execute("SELECT pglogical.create_subscription('everything', %s)",
                                self.publisher.conninfo())
        query = "SELECT status = 'replicating' FROM pglogical.show_subscription_status()"
        wait_until(lambda: self.subscriber.value(query), "the first copy of each table")


@pytest.fixture
def subscription(new_server, installation):
    return Subscription(new_server, installation)


@pytest.fixture
def pglogical(new_server, installation):
    return Pglogical(new_server, installation)


@pytest.fixture(params=["subscription", pytest.param("pglogical", marks=pytest.mark.debian)])
def link(request):
    return request.getfixturevalue(request.param)


def test_a_subscriber_keeps_its_own_samples_of_capacity(subscription):
    publisher, subscriber = subscription.publisher, subscription.subscriber
    sample = "SELECT idgen.sample_capacity()"
    for server in (publisher, subscriber):
        server.execute(sample)
    before = subscriber.rows("TABLE idgen_internal.capacity_samples")
    subscription.start()
    publisher.execute(f"DELETE FROM idgen_internal.capacity_samples; {sample}")
    subscription.catch_up()
    assert subscriber.rows("TABLE idgen_internal.capacity_samples") == before != []


def test_a_subscriber_keeps_its_own_definitions(link):
    publisher, subscriber = link.publisher, link.subscriber

    def catalogs():
        return [subscriber.rows(f"TABLE idgen.{table} ORDER BY 1") for table in CATALOGS]

    def create(name):
        publisher.execute("SELECT segment_create(%s, delta => 2), snowflake_create(%s)", name, name)

    for name in ("both", "later"):
        subscriber.execute("""SELECT segment_create(%s, delta => 2, remainder => 1, start => 5),
                                     snowflake_create(%s, 'js')""", name, name)
    subscriber.execute(JOIN, 0, None, "ours")
    before = catalogs()

    create("both")
    create("theirs")
    publisher.execute(JOIN, 0, None, "theirs")
    link.start()
    create("later")
    create("theirs, later")
    publisher.execute(JOIN, 0, 1, "theirs")
    publisher.execute(JOIN, 1, None, "another")
    publisher.execute("""
        SELECT segment_alter(biz_tag, step => 7) FROM idgen.segments;
        SELECT snowflake_set(generator, 'spread', 'off') FROM idgen.snowflakes;
        UPDATE idgen.segments SET description = 'changed';
        SELECT segment_drop(biz_tag) FROM idgen.segments;
        SELECT snowflake_drop(generator) FROM idgen.snowflakes""")
    link.catch_up()

    assert catalogs() == before
    assert subscriber.column("SELECT segment_batch('both', 2)") == [5, 7]
    assert "ERROR" not in subscriber.log()
    assert publisher.rows(HEALTH) == subscriber.rows(HEALTH) == []


def test_a_subscribers_trigger_can_create_a_generator(subscription):
    subscription.subscriber.execute("""
        CREATE FUNCTION new_tag() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM public.segment_create('tag' || NEW.n);
            PERFORM public.segment_alter('tag' || NEW.n, step => 7);
            RETURN NEW;
        END $$;
        CREATE TRIGGER new_tag BEFORE INSERT ON marks FOR EACH ROW EXECUTE FUNCTION new_tag();
        ALTER TABLE marks ENABLE REPLICA TRIGGER new_tag""")
    subscription.start()
    subscription.catch_up()
    assert subscription.subscriber.rows("SELECT biz_tag, step FROM idgen.segments") == [("tag1", 7)]


def test_a_subscriber_keeps_its_own_secret(link):
    publisher, subscriber = link.publisher, link.subscriber
    publisher.configure({"idgen.publish_secrets": "on"})
    for server in (publisher, subscriber):
        server.execute("SELECT idgen.key_create('own'), idgen.key_create('shared')")
    subscriber.execute("DELETE FROM idgen.key_shared")
    own, shared = subscriber.value(EXPORT, "own"), publisher.value(EXPORT, "shared")
    link.start()
    publisher.execute("""UPDATE idgen.key_own SET secret = sha256(secret);
                         INSERT INTO idgen.key_own (secret) VALUES ('a secret of 16 b');
                         DELETE FROM idgen.key_own""")
    link.catch_up()
    assert [subscriber.value(EXPORT, name) for name in ("own", "shared")] == [own, shared]
    assert "ERROR" not in subscriber.log()
    assert publisher.rows(HEALTH) == []


def test_a_replicated_truncate_waits_until_the_secret_is_given_up(subscription):
    publisher, subscriber = subscription.publisher, subscription.subscriber
    publisher.configure({"idgen.publish_secrets": "on"})
    subscriber.configure({"wal_retrieve_retry_interval": "100ms"})
    for server in (publisher, subscriber):
        server.execute("SELECT idgen.key_create('k')")
    own = subscriber.value(EXPORT, "k")
    subscription.start()
    publisher.execute("TRUNCATE idgen.key_k")
    wait_until(lambda: "cannot truncate the table of masking key" in subscriber.log(), "the error")
    assert subscriber.value(EXPORT, "k") == own
    subscriber.execute("DELETE FROM idgen.key_k")
    subscription.catch_up()


def test_a_publication_of_the_schema_is_refused_in_either_order(db, installation):
    if installation.major < 15:
        statements = [KEY, "CREATE PUBLICATION p FOR ALL TABLES"]
    else:
        db.execute("CREATE PUBLICATION p FOR TABLES IN SCHEMA public")
        statements = [KEY, "ALTER PUBLICATION p ADD TABLES IN SCHEMA idgen"]
    for first, second in itertools.permutations(statements):
        with raises_sqlstate("55000", "publication p would send"), db.transaction():
            db.execute(first)
            db.execute(second)


@pytest.mark.parametrize("order", [1, -1], ids=["key first", "publication first"])
def test_open_transactions_cannot_publish_a_key_between_them(server, db, order):
    first, second = [KEY, "CREATE PUBLICATION p FOR ALL TABLES"][::order]
    other = server.connect(dbname=db.info.dbname)
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    with ThreadPoolExecutor() as pool:
        with db.transaction():
            db.execute(first)
            late = pool.submit(other.execute, second)
            wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", other.pid), "the wait")
        with raises_sqlstate("55000", "publication p would send"):
            late.result()


@pytest.mark.debian
def test_a_counter_that_pglogical_sets_back_is_repaired(pglogical):
    publisher, subscriber = pglogical.publisher, pglogical.subscriber
    for server in (publisher, subscriber):
        server.execute("SELECT segment_create('t'), idgen.key_create('k', 'a secret of 16 b')")
    pglogical.start()
    publisher.execute("""SELECT pglogical.replication_set_add_sequence('default', 'idgen.seg_t');
                         CREATE ROLE watcher LOGIN IN ROLE pg_monitor""")
    assert publisher.connect(user="watcher").rows(HEALTH) == [
        ("error", 'masking key "k"', "pglogical sends its secret to subscribers"),
        ("warning", "sequence idgen.seg_t",
         "it is a counter, and pglogical copies it over those of subscribers")]

    for restarts in (False, True):
        highest = subscriber.value("SELECT max(id) FROM segment_batch('t', 100000) id")
        publisher.execute("SELECT segment_next('t'), pglogical.synchronize_sequence('idgen.seg_t')")
        pglogical.catch_up()
        assert subscriber.value("SELECT last_value FROM idgen.seg_t") < highest
        if restarts:
            subscriber.restart()
        assert subscriber.value("SELECT segment_next('t')") > highest

    publisher.execute("""SELECT pglogical.replication_set_remove_sequence('default', 'idgen.seg_t'),
                                pglogical.replication_set_remove_table('default', 'idgen.key_k')""")
    assert publisher.rows(HEALTH) == []

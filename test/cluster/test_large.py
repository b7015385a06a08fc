"""Administration of many tables and generators. The benchmark has the times."""

CALLS = [
    "TABLE idgen.health",
    "TABLE idgen.capacity",
    "SELECT idgen.sample_capacity()",
    "SELECT * FROM idgen.behind()",
    "TABLE idgen.segment_status",
    "TABLE idgen.snowflake_status",
    "SELECT * FROM idgen.resync()",
    "SELECT * FROM idgen.skip_ahead(1, '1 ms')",
    "SELECT * FROM idgen.skip_gaps()",
    "SELECT * FROM idgen.import_positions(idgen.export_positions())",
    "SELECT * FROM idgen.import_segments('cosid', 'cosid')",
    "SELECT idgen.acknowledge()",
]
# Every list of generators or defaults reads one of these from end to end.
PASSES = """SELECT sum(pg_stat_get_xact_numscans(catalog))
            FROM unnest('{pg_attrdef, pg_sequence, idgen.segments}'::regclass[]) catalog"""
LOCKS = """SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation
           WHERE pid = pg_backend_pid() AND relname ~ '[0-9]'
             AND relnamespace IN ('public'::regnamespace, 'idgen'::regnamespace)"""


def add_tables(db, numbers):
    for n in numbers:
        db.execute(
            f"""SELECT segment_create('t{n}'), snowflake_create('f{n}');
                INSERT INTO cosid VALUES ('t{n}', 1);
                CREATE TABLE t{n} (id bigserial PRIMARY KEY, old bigserial,
                                   flake bigint DEFAULT snowflake_nextval('f{n}'),
                                   code text DEFAULT short_code('t{n}', 'key'));
                ALTER TABLE t{n} ALTER id SET DEFAULT segment_nextval('t{n}_id_seq'),
                                 ALTER old SET DEFAULT segment_next('t{n}');
                CREATE TABLE child{n} () INHERITS (t{n});
                CREATE TABLE bills{n} (number bigint, id serial, t int REFERENCES t{n});
                INSERT INTO bills{n} VALUES (1, 5);
                SELECT series_attach('bills', 'bills{n}', 'number');
                CREATE TABLE part{n} PARTITION OF parted FOR VALUES IN ({n});
                INSERT INTO child{n} DEFAULT VALUES"""
        )


def cost(server, call):
    """The passes over catalogs that a call makes, and the locks that it keeps."""
    with server.connect() as db, db.transaction():
        db.execute(call)  # fills the connection's caches
        before = db.value(PASSES)
        db.execute(call)
        return db.value(PASSES) - before, db.value(LOCKS)


def test_no_call_keeps_a_lock_or_makes_a_pass_for_each_table(new_server):
    server = new_server({"fsync": "off", "autovacuum": "off"})
    db = server.connect()
    db.execute(
        """SELECT idgen.key_create('key'), segment_create('parted'), series_create('bills');
           CREATE TABLE cosid (name text, last_max_id bigint);
           CREATE TABLE parted (id bigint DEFAULT segment_next('parted'), n int)
               PARTITION BY LIST (n)"""
    )
    add_tables(db, range(30))
    for call in CALLS:
        passes, locks = cost(server, call)
        assert passes < 30 and locks == 0, call
    assert db.value("SELECT count(past) FROM idgen.resync()") == 6 * 30
    # With a publication, health looks at what it sends.
    db.execute("SET idgen.publish_secrets = on; CREATE PUBLICATION everything FOR ALL TABLES")
    assert cost(server, "TABLE idgen.health")[1] == 0


def test_health_warns_at_half_of_the_lock_table(new_server):
    db = new_server({"max_locks_per_transaction": 10, "max_connections": 10}).connect()
    db.execute("SELECT segment_create('t' || n) FROM generate_series(1, 49) n")
    assert db.rows("TABLE idgen.health") == []
    db.execute("SELECT segment_create('one more')")
    problem, hint = db.row("SELECT problem, hint FROM idgen.health")
    assert problem == "it has 51 generators, and pg_dump can fail beyond 100"
    assert "series" in hint

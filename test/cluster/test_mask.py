"""Masking keys across sessions, standbys, workers and encodings."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import raises_sqlstate, wait_until

SECRET = bytes.fromhex("2B7E151628AED2A6ABF7158809CF4F3C")
MASKED_ONE = 967355656107369710


@pytest.fixture
def db(db):
    """Has key k, which role app may use, and a function whose call site outlives a statement."""
    db.execute("SELECT idgen.key_create('k', %s)", [SECRET])
    db.execute("""
        CREATE ROLE readers;
        CREATE ROLE app LOGIN IN ROLE readers;
        CREATE ROLE stranger;
        SELECT idgen.key_grant('k', 'readers');
        CREATE FUNCTION masked(key text = 'k') RETURNS bigint LANGUAGE plpgsql
            AS 'BEGIN RETURN id_mask(1, key); END';
    """)
    return db


def wait_until_blocked(db, session):
    wait_until(lambda: db.value("SELECT pg_blocking_pids(%s) <> '{}'", session.pid))


@pytest.mark.parametrize("change, sqlstate", [
    ("SET ROLE stranger", "42501"),
    ("RESET ROLE; PERFORM idgen.key_revoke('k', 'readers'); SET ROLE app", "42501"),
    ("RESET ROLE; REVOKE readers FROM app; SET ROLE app", "42501"),
    ("RESET ROLE; PERFORM idgen.key_drop('k'); SET ROLE app", "42704"),
    ("RESET ROLE; DELETE FROM idgen.key_k; SET ROLE app", "55000"),
])
def test_a_key_is_lost_within_one_statement(db, change, sqlstate):
    db.execute("SET ROLE app")
    assert db.value("SELECT masked()") == MASKED_ONE
    with raises_sqlstate(sqlstate, 'masking key "k"'):
        db.execute(f"DO $$ BEGIN PERFORM masked(); {change}; PERFORM masked(); END $$")


def test_a_secret_changes_and_comes_back_within_one_statement(db):
    db.execute(f"""DO $$ BEGIN
        ASSERT masked() = {MASKED_ONE};
        BEGIN
            PERFORM idgen.key_drop('k'), idgen.key_create('k');
            ASSERT masked() <> {MASKED_ONE};
            RAISE division_by_zero;
        EXCEPTION WHEN division_by_zero THEN
            ASSERT masked() = {MASKED_ONE};
        END;
        BEGIN
            UPDATE idgen.key_k SET secret = sha256(secret);
            ASSERT masked() <> {MASKED_ONE};
            RAISE division_by_zero;
        EXCEPTION WHEN division_by_zero THEN
            ASSERT masked() = {MASKED_ONE};
        END;
    END $$""")
    assert db.value("SELECT masked()") == MASKED_ONE


@pytest.mark.parametrize("change, sqlstate", [
    ("SELECT idgen.key_revoke('k', 'readers')", "42501"),
    ("REVOKE readers FROM app", "42501"),
    ("DELETE FROM idgen.key_k", "55000"),
])
def test_another_sessions_change_reaches_an_open_transaction(server, db, change, sqlstate):
    app = server.connect(user="app")
    app.execute("BEGIN")
    assert app.value("SELECT masked()") == MASKED_ONE
    db.execute(change)
    with raises_sqlstate(sqlstate, 'masking key "k"'):
        app.execute("SELECT masked()")


def test_a_drop_waits_for_the_keys_users(server, db):
    app, dropper = server.connect(user="app"), server.connect()
    app.execute("BEGIN; SELECT masked()")
    with ThreadPoolExecutor() as pool:
        drop = pool.submit(dropper.execute, "SELECT idgen.key_drop('k')")
        wait_until_blocked(db, dropper)
        assert app.value("SELECT masked()") == MASKED_ONE
        app.execute("COMMIT")
        drop.result()
    with raises_sqlstate("42704", "does not exist"):
        app.execute("SELECT masked()")


@pytest.mark.parametrize("before", ["SELECT idgen.key_drop('k')", "DELETE FROM idgen.key_k"])
def test_of_two_creators_the_first_keeps_its_secret(server, db, before):
    db.execute(before)
    first, second = server.connect(), server.connect()
    first.execute("BEGIN")
    first.execute("SELECT idgen.key_create('k', %s)", [SECRET])
    with ThreadPoolExecutor() as pool:
        create = pool.submit(second.execute, "SELECT idgen.key_create('k', if_not_exists => true)")
        wait_until_blocked(db, second)
        first.execute("COMMIT")
        create.result()
    assert second.value("SELECT masked()") == MASKED_ONE


def test_a_serializable_transaction_sees_a_newer_key_and_takes_no_predicate_lock(server, db):
    reader = server.connect()
    reader.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1")
    db.execute("SELECT idgen.key_create('newer', %s)", [SECRET])
    assert reader.row("SELECT masked('k'), masked('newer')") == (MASKED_ONE, MASKED_ONE)
    locks = "SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock' AND pid = %s"
    assert db.value(locks, reader.pid) == 0
    reader.execute("TABLE idgen.key_k")
    assert db.value(locks, reader.pid) == 1


def test_many_keys_in_one_query(db):
    db.execute("SELECT idgen.key_create('tenant ' || n) FROM generate_series(0, 99) AS n")
    alone = [db.value("SELECT id_mask(7, %s)", f"tenant {n}") for n in range(100)]
    mixed = db.column("SELECT id_mask(7, 'tenant ' || n % 100) FROM generate_series(0, 299) AS n")
    assert len(set(alone)) == 100
    assert mixed == alone * 3


def test_parallel_workers_use_an_uncommitted_key(db):
    db.execute("""
        CREATE TABLE t AS SELECT generate_series(1, 5000)::bigint AS id;
        SET parallel_setup_cost = 0;
        SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0;
        SET parallel_leader_participation = off;
    """)
    db.execute("BEGIN")
    db.execute("SELECT idgen.key_create('new', %s)", [SECRET])
    query = f"""SELECT id FROM t WHERE id_mask(id, 'new') = {MASKED_ONE}
                AND short_code_encode(id, 'k') = 'TE7rfXp'"""
    plan = db.value("EXPLAIN (ANALYZE, FORMAT JSON) " + query)[0]["Plan"]
    assert plan["Workers Launched"] > 0
    assert db.column(query) == [1]


def test_a_standby_follows_the_key(new_server):
    primary = new_server()
    standby = primary.standby()
    primary.execute("SELECT idgen.key_create('k', %s)", SECRET)
    primary.wait_for_replay(standby)
    reader = standby.connect()
    query = "SELECT id_mask(1, 'k'), short_code_try_decode('TE7rfXp', 'k')"
    assert reader.row(query) == (MASKED_ONE, 1)

    primary.execute("SELECT idgen.key_drop('k'), idgen.key_create('k')")
    primary.wait_for_replay(standby)
    assert reader.row(query) == primary.connect().row(query) != (MASKED_ONE, 1)


@pytest.mark.parametrize("encoding, alphabet", [
    ("LATIN1", "0àáâãäåæçè"),
    ("EUC_JP", "0あｲ丂四五六七八九"),  # characters of one, two and three bytes
    ("SQL_ASCII", "abcdefghij"),
])
def test_a_code_is_the_same_in_every_encoding(server, db, encoding, alphabet):
    db.execute(f"CREATE DATABASE encoded TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
    other = server.connect(dbname="encoded", client_encoding="UTF8")
    other.execute("CREATE EXTENSION pg_idgen")
    other.execute("SELECT idgen.key_create(%s, %s)", [alphabet, SECRET])
    code = "".join(alphabet[int(digit)] for digit in "2433477484")
    both = "SELECT short_code_encode(123456789, a, 10, a), short_code_decode(%s, a, a)"
    assert other.row(both + " FROM CAST(%s AS text) AS a", code, alphabet) == (code, 123456789)
    assert other.column("SELECT name FROM idgen.keys") == [alphabet]


def test_search_path_changes_nothing(server, db):
    server.create_database("aside", extension=False)
    other = server.connect(dbname="aside")
    other.execute("""
        CREATE SCHEMA ids;
        CREATE EXTENSION pg_idgen SCHEMA ids;
        CREATE DOMAIN pg_temp.bytea AS text;
        CREATE FUNCTION public.octet_length(pg_catalog.bytea) RETURNS int RETURN 0;
        SET search_path = public, pg_catalog;
    """)
    other.execute("SELECT idgen.key_create('k', %s)", [SECRET])
    assert other.value("SELECT ids.id_mask(1, name) FROM idgen.keys") == MASKED_ONE


def test_a_failure_leaves_no_secret_in_the_log(server, db):
    db.execute("CREATE ROLE guest")
    secret, start = "a secret of 16 b", len(server.log())
    for sqlstate, statement in [
        ("42710", f"SELECT idgen.key_create('k', '{secret}')"),
        ("42710", f"DO $$ BEGIN PERFORM idgen.key_create('k', '{secret}'); END $$"),
        ("22023", f"SELECT idgen.key_create('new', '{secret}ytes')"),
        ("42602", f"SELECT idgen.key_create('', '{secret}', if_not_exists => true)"),
        ("22004", f"SELECT idgen.key_create(NULL, '{secret}')"),
        ("42501", f"SET LOCAL ROLE guest; SELECT idgen.key_create('new', '{secret}')"),
        ("25006", f"SET TRANSACTION READ ONLY; SELECT idgen.key_create('new', '{secret}')"),
        ("55000", f"""SET LOCAL idgen.publish_secrets = on;
                      CREATE PUBLICATION q FOR ALL TABLES; SET LOCAL idgen.publish_secrets = off;
                      SELECT idgen.key_create('new', '{secret}', if_not_exists => true)"""),
    ]:
        with raises_sqlstate(sqlstate), db.transaction():
            db.execute(statement)
    with raises_sqlstate("22012"):
        db.execute("SELECT idgen.key_create('new'), 1 / (random() * 0)::int AS not_ours")
    log = server.log()[start:]
    assert log.count("ERROR") == 9 and "not_ours" in log and secret not in log

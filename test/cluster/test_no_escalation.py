"""No role gains a right through a name, a search_path or a temporary object."""

import pytest

from every_function import GENERATORS, attempt, every_function, set_up
from harness import raises_sqlstate

# The stranger's stand-in for each built-in function, operator, common type and catalog. A sequence
# records that one was used, even if the error is caught.
TRAPS = """
CREATE SEQUENCE trap.sprung;
CREATE FUNCTION trap.spring() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_catalog.nextval('trap.sprung');
    RAISE 'trapped';
END $$;
DO $$
DECLARE
    command text;
BEGIN
    FOR command IN
        WITH plain AS (
            SELECT * FROM pg_proc
            WHERE pronamespace = 'pg_catalog'::regnamespace AND prokind = 'f' AND NOT EXISTS (
                SELECT FROM pg_type WHERE oid = ANY (proargtypes::oid[] || prorettype)
                AND typtype = 'p' AND typname !~ '^(any.|void|record)') AND proname !~ '^void_')
        SELECT format('CREATE FUNCTION trap.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L', proname,
                      oidvectortypes(proargtypes), prorettype::regtype,
                      'BEGIN PERFORM trap.spring(); END')
        FROM plain WHERE prorettype::regtype::text !~ '^any' OR oidvectortypes(proargtypes) ~ 'any'
        UNION ALL
        SELECT format('CREATE OPERATOR trap.%s (FUNCTION = trap.%I, LEFTARG = %s, RIGHTARG = %s)',
                      oprname, proname, oprleft::regtype, oprright::regtype)
        FROM pg_operator JOIN plain ON plain.oid = oprcode WHERE oprleft <> 0
    LOOP
        EXECUTE command;
    END LOOP;
END $$"""
TEMPORARY_TRAPS = """
DO $$
DECLARE
    command pg_catalog.text;
BEGIN
    FOREACH command IN ARRAY ARRAY(
        SELECT format('CREATE TEMP VIEW %I AS SELECT WHERE trap.spring()', relname) FROM pg_class
        WHERE relnamespace::regnamespace::text IN ('pg_catalog', 'idgen') AND relkind <> 'i'
        UNION ALL
        SELECT format('CREATE DOMAIN pg_temp.%I AS pg_catalog.%1$I CHECK (trap.spring())', name)
        FROM unnest('{text,name,oid,regclass,regtype,int8,json,jsonb,timestamptz}'::text[]) name)
    LOOP
        EXECUTE command;
    END LOOP;
END $$"""

# No built-in operator takes these pairs of types, so one in any schema would be the better match.
CLOSER_OPERATORS = """
DO $$
DECLARE
    types regtype[] := '{oid,regclass,regnamespace,regtype,text,name,int4,int8,numeric,interval}';
    pair record;
    symbol text;
BEGIN
    FOR pair IN SELECT * FROM unnest(types) a, unnest(types) b LOOP
        EXECUTE format('CREATE FUNCTION trap(%s, %s) RETURNS boolean RETURN true', pair.a, pair.b);
        FOREACH symbol IN ARRAY '{=,<>,<,>,+,-,*,/,||}'::text[] LOOP
            EXECUTE format('CREATE OPERATOR %s (FUNCTION = trap, LEFTARG = %s, RIGHTARG = %s)',
                           symbol, pair.a, pair.b);
        END LOOP;
    END LOOP;
END $$"""

NAMES = [
    "x; GRANT owner TO stranger; --",
    "x'; GRANT owner TO stranger; --",
    'x"; GRANT owner TO stranger; --',
    "x\\'; GRANT owner TO stranger; --",
    "$$; GRANT owner TO stranger; --",
    "x TO stranger; --",
    "%s %I %n",
    "../it",
    "idgen.seg_it",
]
KINDS = {
    "segment_": "segment_next(%s)",
    "snowflake_": "snowflake_nextval(%s)",
    "idgen.key_": "id_mask(1, %s)",
}


@pytest.fixture
def db(db):
    set_up(db)
    db.execute(f"SET ROLE owner; {GENERATORS}; RESET ROLE")
    return db


@pytest.fixture
def stranger(server, db):
    session = server.connect()
    session.execute("SET SESSION AUTHORIZATION stranger")
    return session


def test_no_function_runs_what_search_path_or_pg_temp_offers(server, db, stranger):
    """As when a superuser's function or maintenance job inherits them from the stranger."""
    db.execute("CREATE SCHEMA trap AUTHORIZATION stranger")
    stranger.execute("SET check_function_bodies = off")
    stranger.execute(TRAPS)
    calls = [function.call(function.ordinary()) for function in every_function(db)]
    calls += db.column("""SELECT format('TABLE idgen.%I', relname) FROM pg_class
                          WHERE relnamespace = 'idgen'::regnamespace AND relkind = 'v'""")
    victim = server.connect()
    victim.execute(TEMPORARY_TRAPS)
    victim.execute("SET search_path = pg_temp, trap, pg_catalog")

    for call in calls:
        expected, _ = attempt(db, call)
        sqlstate, message = attempt(victim, call)
        assert sqlstate == expected, f"{call}\n{message}"
        assert not db.value("SELECT is_called FROM trap.sprung"), call
    for control in ("SELECT 1 + 1", "SELECT lower('A')", "TABLE pg_class", "SELECT ''::text"):
        assert "trapped" in attempt(victim, control)[1]


def test_installing_binds_nothing_that_was_in_the_schema_before(server, db):
    names = db.column("""SELECT DISTINCT proname::text FROM pg_proc
                         WHERE pronamespace = 'public'::regnamespace""")
    server.create_database("prepared", extension=False)
    session = server.connect(dbname="prepared")
    session.execute("GRANT CREATE ON SCHEMA public TO stranger; SET ROLE stranger")
    session.execute(CLOSER_OPERATORS)
    for name in names:
        session.execute(f"CREATE FUNCTION public.{name}(point) RETURNS int RETURN 1")
    session.execute("CREATE FUNCTION format(text, text) RETURNS text RETURN 'trapped'")

    session.execute("RESET ROLE; BEGIN; CREATE EXTENSION pg_idgen")
    assert session.value("SHOW search_path") == '"$user", public'
    session.execute("COMMIT; SET search_path = pg_catalog; DROP OWNED BY stranger CASCADE")
    assert session.rows("TABLE idgen.health") == []


def test_reading_a_table_runs_nobodys_code_as_the_administrator(server, db, stranger):
    db.execute("""
        GRANT CREATE ON SCHEMA idgen, public TO stranger;
        CREATE TABLE links (id bigserial, n bigint DEFAULT segment_next('it'),
                            code text DEFAULT short_code('it', 'it')) PARTITION BY LIST (id);
        CREATE TABLE theirs PARTITION OF links DEFAULT;
        INSERT INTO links DEFAULT VALUES;
        ALTER TABLE theirs OWNER TO stranger;
        SELECT segment_grant('it', 'stranger'), idgen.key_grant('it', 'stranger')""")
    stranger.execute("""
        CREATE FUNCTION who() RETURNS int LANGUAGE plpgsql IMMUTABLE AS
            $$ BEGIN RAISE WARNING 'ran as %', current_user; RETURN 0; END $$;
        CREATE INDEX ON theirs ((id + who()));
        CREATE FUNCTION idgen.counter(text, name) RETURNS regclass RETURN who()""")
    for call in ("idgen.resync()", "idgen.convert_column('links', 'id', 'segment')"):
        # A new session, since the planner evaluates an index's expression once in each.
        administrator, heard = server.connect(), set()
        administrator.add_notice_handler(lambda notice: heard.add(notice.message_primary))
        administrator.execute(f"SELECT {call}")
        assert {text for text in heard if text.startswith("ran as")} == {"ran as stranger"}


def test_no_function_acts_as_its_definer_without_a_search_path(db):
    assert not db.column("""
        SELECT oid::regproc::text FROM pg_proc WHERE prosecdef AND oid >= 16384
        AND NOT coalesce('search_path=pg_catalog, pg_temp' = ANY (proconfig), false)""")


@pytest.mark.parametrize("prefix, use", KINDS.items())
def test_a_name_is_never_sql(db, stranger, prefix, use):
    db.execute("SET standard_conforming_strings = off; CREATE ROLE \"a, stranger\"")
    for name in NAMES:
        db.value(f"SELECT {prefix}create(%s, description => %s)", name, name)
        db.value(f"SELECT {prefix}grant(%s, 'a, stranger')", name)
        assert db.value(f"SELECT {use}", name) is not None
        with raises_sqlstate("42704", "role"):
            db.value(f"SELECT {prefix}grant('it', %s)", name)
        for denied in (name, "it"):
            with raises_sqlstate("42501"):
                stranger.value(f"SELECT {use}", denied)
        db.value(f"SELECT {prefix}drop(%s)", name)
    assert not db.value("SELECT pg_has_role('stranger', 'owner', 'MEMBER')")


@pytest.mark.parametrize("prefix, use", KINDS.items())
def test_a_lookalike_name_shares_no_right(db, stranger, prefix, use):
    db.execute("GRANT CREATE ON SCHEMA idgen TO stranger")
    hashed = db.value("SELECT substr(idgen.relation_name('segment', 'Orders'), 5)")
    for theirs, lookalikes in {
        "Orders": ["orders", "Orders ", '"Orders"', hashed],
        "x" * 100: ["x" * 56, "x" * 59, "x" * 63, "x" * 101],
    }.items():
        db.value(f"SELECT {prefix}create(%s)", theirs)
        for name in lookalikes:
            stranger.value(f"SELECT {prefix}create(%s)", name)
            with stranger.transaction():
                stranger.value(f"SELECT {use}", name)
                with raises_sqlstate("42501"), stranger.transaction():
                    stranger.value(f"SELECT {use}", theirs)
            stranger.value(f"SELECT {prefix}drop(%s)", name)
        assert db.value(f"SELECT {use}", theirs) is not None


def test_temporary_objects_do_not_stand_in_for_the_extensions(db, stranger):
    assert db.value("SELECT segment_next('it')") == 1
    db.value("SELECT snowflake_nextval('it')")
    stranger.execute("""
        CREATE TEMP SEQUENCE seg_it; CREATE TEMP SEQUENCE snow_it; CREATE TEMP TABLE key_it ();
        CREATE TEMP TABLE segments (LIKE idgen.segments INCLUDING ALL);
        INSERT INTO segments VALUES ('it', 1000, 500, NULL, 1, 0, 1000000, 0.1, 1)""")
    for prefix, use in KINDS.items():
        for call in (use, f"{prefix}drop(%s)", f"{prefix}grant(%s, 'stranger')"):
            with raises_sqlstate("42501"):
                stranger.value(f"SELECT {call}", "it")
    for function in ("idgen_internal.store_definition", "idgen.key_replace_secret"):
        with raises_sqlstate("39P01"), stranger.transaction():
            stranger.execute(f"""
                CREATE TRIGGER borrowed BEFORE UPDATE ON segments
                    FOR EACH ROW EXECUTE FUNCTION {function}();
                UPDATE segments SET step = 1""")
    # A definition that names the stranger's own sequence as its counter.
    forged = """SELECT (idgen_internal.snowflake_state(
                    json_populate_record(d, '{"counter": "pg_temp.snow_it"}'))).mark
                FROM idgen.snowflake_definitions d WHERE generator = 'it'"""
    assert stranger.value(forged) != db.value("SELECT last_value FROM idgen.snow_it")
    assert db.value("SELECT segment_next('it')") == 2


def test_a_refill_leaves_its_caller_no_more_than_it_had(db, stranger):
    """It sets the counter with a superuser's rights, and may fail while it has them."""
    db.execute("""SELECT segment_create('small', step => 1), segment_grant('small', 'stranger');
                  ALTER SEQUENCE idgen.seg_small MAXVALUE 3""")
    with stranger.transaction():
        with raises_sqlstate("22003"), stranger.transaction():
            stranger.column("SELECT segment_batch('small', 100)")
        assert stranger.value("SELECT current_user") == "stranger"
        with raises_sqlstate("42501"), stranger.transaction():
            stranger.value("SELECT setval('idgen.seg_small', 1)")


def test_resync_runs_a_tables_code_as_its_owner_and_spares_others_tags(server, db):
    db.execute(
        """CREATE ROLE guest LOGIN; CREATE SCHEMA s AUTHORIZATION guest;
           SELECT segment_create('shared'), segment_grant('shared', 'guest'),
                  segment_create('private')"""
    )
    server.connect(user="guest").execute(
        """CREATE FUNCTION s.one() RETURNS int IMMUTABLE LANGUAGE plpgsql
               AS $$ BEGIN RAISE WARNING 'ran as %', current_user; RETURN 1; END $$;
           CREATE TYPE s.e AS ENUM ('a');
           CREATE FUNCTION s.to_e(bigint) RETURNS s.e RETURN 'a'::s.e;
           CREATE FUNCTION s.to_text(s.e) RETURNS text RETURN s.one()::text;
           CREATE CAST (bigint AS s.e) WITH FUNCTION s.to_e AS ASSIGNMENT;
           CREATE CAST (s.e AS text) WITH FUNCTION s.to_text;
           CREATE TABLE s.by_cast (x s.e DEFAULT segment_next('shared'));
           CREATE TABLE s.by_index (x bigint DEFAULT segment_next('shared'));
           CREATE INDEX ON s.by_index ((x + s.one()));
           CREATE TABLE s.greedy (x bigint DEFAULT segment_next('private'));
           INSERT INTO s.by_cast VALUES ('a');
           INSERT INTO s.by_index VALUES (5000);
           INSERT INTO s.greedy VALUES (9000000000000000000)"""
    )
    warnings = set()
    db.add_notice_handler(lambda notice: warnings.add(notice.message_primary))
    with raises_sqlstate("42501", "could not advance past 1 of"):
        db.execute("SELECT idgen.resync()")
    assert warnings == {"ran as guest"}
    assert db.row("SELECT segment_next('shared'), segment_next('private')") == (5001, 1)

"""What pg_regress cannot show of the type typeid: the protocol, dumps, updates and the recipes."""

import pytest

from harness import manual, raises_sqlstate

SUFFIX = "01h455vb4pex5vsknk084sn02q"
ID = f"cus_{SUFFIX}"
UUID = "01890a5d-ac96-774b-bcce-b302099a8057"
INSTALL = "CREATE EXTENSION pg_idgen_formats"
INSTALL_1_1 = f"{INSTALL} VERSION '1.1'"
UPDATE = "ALTER EXTENSION pg_idgen_formats UPDATE"


def copy_in(db, statement, data):
    with db.cursor().copy(statement) as copy:
        copy.write(data)


def copy_out(db, query):
    with db.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT binary)") as copy:
        return b"".join(copy)


def restored(server, before=""):
    """A new database with a dump of the test's own."""
    server.create_database("target", extension=False)
    target = server.connect(dbname="target")
    target.execute(before)
    server.psql(server.pg_dump(), "--dbname=target")
    return target


def test_the_binary_format_is_the_text(db):
    db.execute(f"{INSTALL}; CREATE TABLE t (id typeid, ids typeid[])")
    assert copy_out(db, f"SELECT typeid '{ID}'") == copy_out(db, f"SELECT text '{ID}'")
    data = copy_out(db, f"SELECT typeid '{ID}', '{{{SUFFIX},NULL}}'::typeid[]")
    copy_in(db, "COPY t FROM STDIN (FORMAT binary)", data)
    assert db.row("SELECT id, ids::text[] FROM t WHERE id = %s", ID) == (ID, [SUFFIX, None])

    for value, sqlstate in [
        ("", "22P02"), (ID[:-1], "22P02"), (ID + "0", "22P02"), ("a" * 64 + ID[3:], "22P02"),
        (ID + r"\000", "22021"), (r"\377" + ID, "22021"),
    ]:
        data = copy_out(db, f"SELECT bytea '{value}'")
        with raises_sqlstate(sqlstate):
            copy_in(db, "COPY t (id) FROM STDIN (FORMAT binary)", data)


def test_input_errors_are_soft(db, installation):
    if installation.major < 16:
        pytest.skip("needs PostgreSQL 16")
    db.execute(INSTALL)
    assert db.value("SELECT pg_input_is_valid(%s, 'typeid')", ID)
    for text, cause in [(ID[:-1], "A suffix"), (ID.upper(), "A prefix")]:
        error = db.row("SELECT sql_error_code, detail FROM pg_input_error_info(%s, 'typeid')", text)
        assert error[0] == "22P02" and cause in error[1]


def test_dump_and_restore_with_the_schema_off_the_path(server, db):
    db.execute(f"""
        CREATE SCHEMA "Our IDs";
        CREATE DOMAIN public.typeid AS int;
        {INSTALL} SCHEMA "Our IDs";
        SET search_path = "Our IDs";
        CREATE TABLE public.parent (
            id typeid PRIMARY KEY DEFAULT typeid_new('cus') CHECK (typeid_prefix(id) = 'cus'),
            created_at timestamptz GENERATED ALWAYS AS (typeid_timestamp(id)) STORED
        ) PARTITION BY RANGE (id);
        CREATE TABLE public.recent PARTITION OF public.parent
            FOR VALUES FROM (typeid_min('cus', '2020-01-01 UTC')) TO (MAXVALUE);
        CREATE TABLE public.child (id typeid REFERENCES public.parent);
        CREATE INDEX ON public.child ((id::uuid));
        RESET search_path;
        INSERT INTO parent SELECT FROM generate_series(1, 100);
        INSERT INTO child SELECT id FROM parent""")
    target = restored(server)
    query = 'SELECT * FROM parent p JOIN child c ON p.id OPERATOR("Our IDs".=) c.id ORDER BY p.id'
    assert len(db.rows(query)) == 100
    assert target.rows(query) == db.rows(query)
    with raises_sqlstate("23503"):
        target.execute("INSERT INTO child VALUES (%s)", [ID])


@pytest.mark.parametrize("way", ["update", "restore"])
def test_what_1_1_stored_still_calls_the_functions_on_text(server, db, way):
    db.execute(f"""{INSTALL_1_1};
        CREATE TABLE t (
            id text PRIMARY KEY DEFAULT typeid_generate('cus') CHECK (typeid_is_valid(id, 'cus')),
            other varchar(40) DEFAULT typeid_encode('inv', typeid_decode('{ID}')),
            uuid uuid GENERATED ALWAYS AS (typeid_decode(id)) STORED);
        CREATE INDEX ON t (typeid_prefix(other));
        CREATE VIEW v AS SELECT uuid::text, typeid_prefix(other), typeid_is_valid('no') FROM t
            WHERE typeid_decode(other) = typeid_decode('{ID}');
        CREATE FUNCTION late(id varchar) RETURNS text LANGUAGE plpgsql
            AS $$ BEGIN RETURN typeid_prefix(id) || typeid_is_valid('no'); END $$;
        INSERT INTO t VALUES ('{ID}')""")
    if way == "update":
        db.execute(UPDATE)
    else:
        db = restored(server)
    assert db.rows("TABLE v") == [(UUID, "inv", False)]
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING late(id)") == "cusfalse"
    assert db.row("SELECT typeid_prefix(%s), typeid_is_valid(%s)", ID, "no") == ("cus", False)
    assert db.value("SELECT typeid_new('cus') > %s", ID)
    with raises_sqlstate("23514"):
        db.execute("INSERT INTO t VALUES (%s)", [f"inv_{SUFFIX}"])


def create_tables(db, type, options, value):
    db.execute(f"""CREATE TABLE customers (id {type} PRIMARY KEY {options});
                   CREATE TABLE orders (customer_id {type} REFERENCES customers);
                   INSERT INTO customers VALUES ({value});
                   INSERT INTO orders TABLE customers""")


def check_converted(db):
    joined = "SELECT id, pg_column_size(id) FROM customers JOIN orders ON customer_id = id"
    assert db.rows(joined) == [(ID, 20)]
    assert db.value("INSERT INTO customers DEFAULT VALUES RETURNING id") > ID
    with raises_sqlstate("23503"):
        db.execute("INSERT INTO orders VALUES (typeid_new('cus'))")


@pytest.mark.parametrize("type", ['text COLLATE "C"', "varchar(40)"])
def test_recipe_for_text(db, type):
    db.execute(INSTALL_1_1)
    create_tables(
        db, type, "DEFAULT typeid_generate('cus') CHECK (typeid_is_valid(id, 'cus'))", f"'{ID}'")
    db.execute(f"{UPDATE}; {manual.snippet('typeid-from-text')}")
    check_converted(db)
    with raises_sqlstate("23514"):
        db.execute("INSERT INTO customers VALUES (typeid_new('inv'))")


def test_recipe_for_text_names_a_bad_value_and_changes_nothing(db):
    db.execute(INSTALL)
    create_tables(db, "text", "", "'cus_42'")
    with raises_sqlstate("22P02", "cus_42"):
        db.execute(manual.snippet("typeid-from-text"))
    db.execute("ROLLBACK")
    assert db.column("TABLE customers") == ["cus_42"]
    with raises_sqlstate("23503"):
        db.execute("INSERT INTO orders VALUES ('cus_43')")


def test_recipe_for_uuid(db):
    db.execute(INSTALL)
    create_tables(db, "uuid", "DEFAULT uuid_v7()", f"'{UUID}'")
    db.execute(manual.snippet("typeid-from-uuid"))
    check_converted(db)


@pytest.mark.parametrize("way", ["update", "restore"])
def test_recipe_for_a_domain_named_typeid(server, db, way):
    db.execute(f"{INSTALL_1_1}; CREATE DOMAIN typeid AS text CHECK (typeid_is_valid(VALUE))")
    create_tables(db, "typeid", "DEFAULT typeid_generate('cus')", f"'{ID}'")
    if way == "restore":
        db = restored(server, before=manual.snippet("typeid-before-restore"))
    with raises_sqlstate("42710", "RENAME TO old_typeid"):
        db.execute(UPDATE)
    db.execute("ALTER EXTENSION pg_idgen UPDATE")

    db.execute(manual.snippet("own-typeid"))
    assert db.row("SELECT typeid_prefix(id), pg_typeof(id)::text FROM customers") == (
        "cus", "old_typeid")
    with raises_sqlstate("23514"):
        db.execute("INSERT INTO customers VALUES ('no')")

    db.execute(manual.snippet("typeid-from-text"))
    db.execute("DROP TYPE old_typeid")
    check_converted(db)


def test_recipe_for_a_composite_type_named_typeid(db):
    """With the names of typeid-sql."""
    db.execute("""
        CREATE TYPE typeid AS (type varchar(63), uuid uuid);
        CREATE FUNCTION typeid_generate(prefix text) RETURNS typeid
            RETURN (prefix, uuid_v7())::typeid""")
    create_tables(db, "typeid", "DEFAULT typeid_generate('cus')", f"ROW('cus', '{UUID}')")
    with raises_sqlstate("42710", "RENAME TO old_typeid"):
        db.execute(INSTALL)

    db.execute("ALTER FUNCTION typeid_generate RENAME TO old_typeid_generate")
    db.execute(manual.snippet("own-typeid").replace(UPDATE, INSTALL))
    recipe = manual.snippet("typeid-from-uuid")
    for column in ("id", "customer_id"):
        recipe = recipe.replace(f"('cus', {column})", f"(({column}).type, ({column}).uuid)")
    db.execute(recipe)
    db.execute("DROP FUNCTION old_typeid_generate; DROP TYPE old_typeid")
    check_converted(db)

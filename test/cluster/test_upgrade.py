"""ALTER EXTENSION UPDATE from every released version gives what a new install does."""

import hashlib
import os
import re

import pytest

import harness
import sample
from harness import ROOT, raises_sqlstate

FIRST_VERSION = "1.0"
MEMBERS = """
    SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_idgen')
    UNION ALL
    SELECT 'dumped: ' || unnest(extconfig::regclass[])::text || ' ' || unnest(extcondition)
    FROM pg_extension WHERE extname = 'pg_idgen' ORDER BY 1"""


def read_checksums(text):
    lines = [line.split() for line in text.splitlines() if line.strip() and line[0] != "#"]
    return {script: checksum for checksum, script in lines}


RELEASED = read_checksums((ROOT / "test/released.sha256").read_text())
# An update script, such as pg_idgen--1.0--1.1.sql, releases the version that it leads to.
VERSIONS = sorted({FIRST_VERSION, *(re.search(r"([^-]+)\.sql$", name)[1] for name in RELEASED)})


@pytest.fixture
def scripts(installation):
    return installation.directory("sharedir") / "extension"


def changed_scripts(checksums, directory):
    return [
        script
        for script, checksum in checksums.items()
        if hashlib.sha256((directory / script).read_bytes()).hexdigest() != checksum
    ]


def install(server, database, version):
    server.create_database(database, extension=False)
    session = server.connect(dbname=database)
    session.execute(f"CREATE EXTENSION pg_idgen VERSION '{version}'")
    sample.fill(session)
    return session


def schema(server, session):
    members = session.column(MEMBERS)
    # pg_dump then takes the extension's objects for ordinary ones, and spells them all out.
    session.execute("DELETE FROM pg_depend WHERE deptype = 'e'; DELETE FROM pg_init_privs")
    dump = server.pg_dump("--schema-only", session.info.dbname).splitlines()
    return members + [line for line in dump if not re.match(r"\\(un)?restrict ", line)]


def check_update(server, old_version, new_version):
    server.execute("CREATE ROLE app LOGIN")
    updated = install(server, "updated", old_version)
    before = sample.definitions(updated)[:-1], sample.stored(updated)
    updated.execute(f"ALTER EXTENSION pg_idgen UPDATE TO '{new_version}'")

    # A newer version may have added options, but must have kept these.
    for old_rows, new_rows in zip(before[0], sample.definitions(updated)):
        for old, new in zip(old_rows, new_rows, strict=True):
            kept = old[0].items() <= new[0].items() if type(old[0]) is dict else old == new
            assert kept, "a definition changed"
    assert sample.stored(updated) == before[1], "a stored ID changed"
    sample.assert_next_ids_are_above(server.connect(dbname="updated", user="app"))
    fresh = install(server, "fresh", new_version)
    assert schema(server, updated) == schema(server, fresh), "not as a new install"


def test_released_scripts_are_unchanged_and_every_version_can_update(scripts, db):
    assert changed_scripts(RELEASED, scripts) == []
    current = db.value("SELECT extversion FROM pg_extension WHERE extname = 'pg_idgen'")
    paths = """SELECT source FROM pg_extension_update_paths('pg_idgen')
               WHERE target = %s AND path IS NOT NULL"""
    assert set(VERSIONS) <= {current, *db.column(paths, current)}


@pytest.mark.parametrize("version", VERSIONS)
def test_update(server, version):
    current = server.value("SELECT extversion FROM pg_extension WHERE extname = 'pg_idgen'")
    check_update(server, version, current)


def test_an_edited_script_is_noticed(scripts, tmp_path):
    name = f"pg_idgen--{FIRST_VERSION}.sql"
    text = (scripts / name).read_bytes()
    checksums = read_checksums(f"# released\n{hashlib.sha256(text).hexdigest()}  {name}\n")
    assert changed_scripts(checksums, scripts) == []
    (tmp_path / name).write_bytes(text.replace(b"DEFAULT 1000,", b"DEFAULT 2000,"))
    assert changed_scripts(checksums, tmp_path) == [name]


@pytest.mark.one_version
def test_a_library_refuses_the_shared_memory_of_another_layout(new_server):
    edit = ("src/server/shared_memory.h", "kSharedLayout = ", "kSharedLayout = 1 + ")
    library = harness.install(variant="layout", edits=(edit,)).directory("pkglibdir") / "pg_idgen"
    server = new_server()
    server.execute(
        f"CREATE FUNCTION new_v7() RETURNS uuid AS '{library}', 'idgen_uuid_v7' LANGUAGE c"
    )
    old, new = server.connect(), server.connect()
    first = old.value("SELECT uuid_v7()")
    for _ in range(2):
        with raises_sqlstate("55000", "Restart the server"):
            new.execute("SELECT new_v7()")
    assert old.value("SELECT uuid_v7()") > first
    server.restart()
    assert server.value("SELECT new_v7()") > first


ADDITION = "CREATE FUNCTION idgen.added() RETURNS int LANGUAGE sql IMMUTABLE RETURN 1;\n"


@pytest.mark.parametrize(
    "update, complaint",
    [
        (ADDITION, None),
        (ADDITION.replace("IMMUTABLE", "STABLE"), "not as a new install"),
        (ADDITION + "REVOKE SELECT ON idgen.health FROM PUBLIC;", "not as a new install"),
        (ADDITION + "UPDATE idgen.segments SET step = 77;", "a definition changed"),
    ],
    ids=["right", "other volatility", "lost grant", "changed definition"],
)
def test_a_throwaway_next_version(server, scripts, update, complaint):
    version = f"throwaway{os.getpid()}"
    first = (scripts / f"pg_idgen--{FIRST_VERSION}.sql").read_text()
    files = {
        scripts / f"pg_idgen--{version}.sql": first + ADDITION,
        scripts / f"pg_idgen--{FIRST_VERSION}--{version}.sql": update,
    }
    try:
        for path, text in files.items():
            path.write_text(text)
        if complaint:
            with pytest.raises(AssertionError, match=complaint):
                check_update(server, FIRST_VERSION, version)
        else:
            check_update(server, FIRST_VERSION, version)
    finally:
        for path in files:
            path.unlink(missing_ok=True)

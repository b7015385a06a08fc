"""Restores and copies are noticed, and positions carry a generator to another server."""

import pytest

import harness
from harness import manual, wait_until
from lost_wal import CREATE, are_above, cut_off, draw, max_id, problems


@pytest.fixture
def original(new_server):
    archive = harness.scratch_directory()
    settings = {"archive_mode": "on", "archive_command": f"cp %p {archive}/%f", "fsync": "off"}
    server = new_server(settings)
    server.restore_command = f"cp {archive}/%f %p"
    server.execute(CREATE)
    draw(server, 10)
    return server


def base_backup(server, settings=None):
    copy = harness.Server(server.installation, settings, copy_of=server)
    server.standbys.append(copy)
    return copy


def assert_warns_until_acknowledged(server, cause):
    (problem,) = problems(server)
    assert cause in problem
    draw(server)
    server.restart()
    assert problems(server) == [problem]
    server.execute("SELECT idgen.acknowledge()")
    server.restart("immediate")
    assert problems(server) == []


def test_a_start_from_a_base_backup_and_a_copy_of_that(original):
    copy = base_backup(original)
    lost = draw(original, 20000)
    assert are_above(draw(copy.start()), lost)
    assert_warns_until_acknowledged(copy, "started from a base backup")
    reserved = max_id(copy)
    assert copy.value("SELECT segment_next('tag')") == reserved + 1

    # A standby inherits the old label, and has one of its own.
    standby = copy.standby()
    assert problems(standby) == []
    second = base_backup(copy)
    lost = draw(copy, 20000)
    assert are_above(draw(second.start()), lost)
    assert "started from a base backup" in problems(second)[0]


@pytest.mark.parametrize(
    "target, cause",
    [({"recovery_target_name": "here"}, "recovered to a point in time"), ({}, "base backup")],
    ids=["to a point", "to the end of the archive"],
)
def test_a_recovery_from_an_archive(original, target, cause):
    settings = {"restore_command": original.restore_command, "recovery_target_action": "promote"}
    copy = base_backup(original, settings | target)
    (copy.data / "recovery.signal").touch()
    draw(original, 3000)
    original.execute("SELECT pg_create_restore_point('here')")
    last = original.value("SELECT pg_walfile_name(pg_switch_wal())")
    archived = "SELECT last_archived_wal >= %s FROM pg_stat_archiver"
    wait_until(lambda: original.value(archived, last), "the archiver")
    lost = draw(original, 20000)

    copy.start()
    wait_until(lambda: not copy.value("SELECT pg_is_in_recovery()"), "the recovery to end")
    assert are_above(draw(copy), lost)
    assert_warns_until_acknowledged(copy, cause)


def test_a_standby_is_no_restore_unless_it_never_reached_a_primary(original):
    idle, restarted = original.standby(), original.standby()
    restarted.stop()
    clone = base_backup(original, {"primary_conninfo": original.conninfo()})
    (clone.data / "standby.signal").touch()
    original.crash()
    for server in (idle, restarted.start(), clone.start()):
        failed = "could not connect to the primary server"
        wait_until(lambda: server is idle or failed in server.log(), "an attempt to stream")
        server.promote()
    assert problems(idle) == problems(restarted) == []
    assert "base backup" in problems(clone)[0]


def test_a_restored_dump_and_the_positions_of_its_original(original, new_server):
    dump = original.pg_dump()
    lost = draw(original, 20000)
    restored = new_server(extension=False)
    restored.psql(dump)
    assert are_above(draw(restored), lost)
    lost = draw(original, 200000)
    assert restored.value("SELECT segment_next('tag')") < lost[0]
    assert_warns_until_acknowledged(restored, "restored from a dump")

    # The manual's recipe, with the variable that psql would keep.
    positions = original.psql(manual.snippet("export-positions"))
    restored.psql(manual.snippet("import-positions"), "-v", f"positions={positions}")
    assert are_above(draw(restored), lost)
    assert problems(restored) == []


@pytest.mark.parametrize("options", [[], ["--disable-triggers"]], ids=["plain", "no triggers"])
def test_a_schema_is_no_restore_until_its_data_comes(original, new_server, options):
    restored = new_server(extension=False)
    restored.psql(original.pg_dump("--schema-only"))
    assert problems(restored) == []
    restored.psql(original.pg_dump("--data-only", *options))
    restored.execute("SELECT nextval(counter) FROM idgen.generators")
    assert_warns_until_acknowledged(restored, "restored from a dump")


def test_a_template_counts_only_if_its_generators_were_used(new_server):
    server = new_server()
    server.create_database("model")
    server.connect(dbname="model").execute(CREATE).connection.close()
    server.execute("CREATE DATABASE fresh TEMPLATE model")
    server.database = "fresh"
    assert draw(server)[0] == 1
    assert problems(server) == []

    server.database = "postgres"
    server.execute("CREATE DATABASE copy TEMPLATE fresh")
    server.database = "copy"
    assert_warns_until_acknowledged(server, "copied from a template")


def test_a_due_skip_is_in_the_positions_and_outlives_pg_upgrade(new_server):
    primary = new_server()
    primary.execute(CREATE)
    draw(primary)
    standby = primary.standby()
    cut_off(primary, standby)
    lost = draw(primary, 20000)
    lost_first = primary.value("SELECT segment_next('unused')")
    standby.promote()
    positions = {p["name"]: p["past"] for p in standby.value("SELECT idgen.export_positions()")}
    assert int(positions["tag"]) > lost[0]

    new = new_server(extension=False)
    standby.stop()
    new.stop()
    new.upgrade_from(standby)
    assert problems(new.start()) == []
    assert new.value("SELECT snowflake_nextval()") > lost[2]
    assert are_above(draw(new), lost)
    assert new.value("SELECT segment_next('unused')") > lost_first
    new.execute("SELECT segment_create('later')")
    assert new.value("SELECT segment_next('later')") == 1
    assert problems(new) == []

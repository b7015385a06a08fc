"""The fault campaign can fail: it catches what it is meant to, in made-up and in real histories."""

import dataclasses
import os
import signal

import pytest

import test_never_twice
from harness import crashes, wait_until
from harness.system import Failure
from torture import client, faults, sabotage
from torture.campaign import Plan, run_campaign
from torture.checker import Checker
from torture.generators import MEMBERS, OUTBOX, STEADY, STEP_1, Generator, Order
from torture.journal import Call, Journal, read_history

pytestmark = pytest.mark.one_version

NEXTVAL = Generator("nextval", "nextval('plain')", create="CREATE SEQUENCE plain", most=50)
# STEP_1's own gap is 10 IDs. One statement can take them all and then wait for the standby, so that
# no client receives an ID that the failover loses.
WIDE_GAP = dataclasses.replace(
    STEP_1, create=f"{STEP_1.create}; SELECT segment_set('step_1', 'failover_gap', '100000')")


def call(began, ended, ids, site=0, life=0, connection=0):
    return Call(began, ended, site, life, connection, len(ids)), ids


HISTORIES = {
    "rising": (Order.SITE, [call(0, 1, [1, 2]), call(2, 3, [3])], []),
    "overlapping calls": (Order.SITE, [call(0, 5, [2, 4]), call(1, 2, [3]), call(3, 6, [5])], []),
    "a repeat elsewhere": (Order.SITE, [call(0, 1, [7]), call(2, 3, [7], site=1)], ["repeat"]),
    "a repeat without order": (None, [call(0, 1, [9, 7]), call(2, 3, [8, 9])], ["repeat"]),
    "a fall without order": (None, [call(0, 1, [9, 7]), call(2, 3, [6])], []),
    "a fall in a call": (Order.CONNECTION, [call(0, 1, [1, 3, 2, 4])], ["order"]),
    "a fall past a slow call": (
        Order.SITE, [call(0, 3, [1]), call(1, 2, [5, 9]), call(4, 5, [8, 10])], ["order"]),
    "a fall on another site": (Order.SITE, [call(0, 1, [5]), call(2, 3, [4], site=1)], []),
    "a fall after a restart": (Order.SITE, [call(0, 1, [5]), call(2, 3, [4], life=1)], ["order"]),
    "an excused restart": (Order.LIFE, [call(0, 1, [5]), call(2, 3, [4], life=1)], []),
    "a fall in one life": (Order.LIFE, [call(0, 1, [5]), call(2, 3, [4], connection=1)], ["order"]),
    "two caches": (Order.CONNECTION, [call(0, 1, [5]), call(2, 3, [4], connection=1)], []),
    "a fall in one cache": (Order.CONNECTION, [call(0, 1, [5]), call(2, 3, [4])], ["order"]),
}


@pytest.mark.parametrize("width, shift", [(8, 0), (16, 0), (16, 62), (16, 124)])
@pytest.mark.parametrize("name", HISTORIES)
def test_checker(tmp_path, name, width, shift):
    order, calls, expected = HISTORIES[name]
    generator = Generator("made up", "", order, sites=MEMBERS, width=width)
    for number, (one, ids) in enumerate(calls):
        journal = Journal(tmp_path, str(-number))
        journal.record(generator, one, b"".join((id << shift).to_bytes(width, "big") for id in ids))
        journal.close()
    problems = Checker(generator, read_history(tmp_path, generator)).problems()
    assert [problem.kind for problem in problems] == expected


def torture(installation, directory, generator, fault, times=6):
    plan = Plan(1, (generator,), (fault,), seconds=200, faults=times)
    return run_campaign(plan, installation, directory)


def kinds(report):
    return {problem.kind for problem in report.problems}


def test_plain_nextval_is_caught(installation, tmp_path):
    assert "repeat" in kinds(torture(installation, tmp_path, NEXTVAL, faults.kill_postmaster))


@pytest.mark.parametrize("build, tag, fault, times", [
    (sabotage.without_flush, STEP_1, faults.kill_postmaster, 6),
    (sabotage.without_standby_wait, STEP_1, faults.promote_standby, 3),
    (sabotage.without_skip, WIDE_GAP, faults.promote_async_standby, 3),
    (sabotage.with_one_skip_for_two_failovers, STEP_1, faults.promote_twice, 1),
])
def test_a_planted_fault_is_caught(installation, tmp_path_factory, build, tag, fault, times):
    assert "repeat" in kinds(torture(build(), tmp_path_factory.mktemp("bad"), tag, fault, times))
    assert not torture(installation, tmp_path_factory.mktemp("good"), tag, fault, 2).problems


@pytest.mark.parametrize("fault", [faults.roll_back_snapshot, faults.restore_old_backup_twice])
def test_a_build_that_forgets_the_time_away_is_caught(installation, tmp_path_factory, fault):
    plan = Plan(1, (STEP_1, *STEADY), (fault,), seconds=200, faults=1)
    bad = run_campaign(plan, sabotage.without_skip_for_time_away(), tmp_path_factory.mktemp("bad"))
    repeats = {one.text.partition(":")[0] for one in bad.problems if one.kind == "repeat"}
    assert repeats == {one.name for one in STEADY}
    assert not run_campaign(plan, installation, tmp_path_factory.mktemp("good")).problems


def test_a_reader_without_the_bound_is_caught(installation, tmp_path_factory):
    unbounded = dataclasses.replace(OUTBOX, settled="9223372036854775807")
    for generator, expected in [(unbounded, {"missed"}), (OUTBOX, set())]:
        directory = tmp_path_factory.mktemp("reader")
        report = torture(installation, directory, generator, faults.step_clock_back, times=25)
        assert kinds(report) == expected


def test_a_hole_among_the_invoices_is_caught(installation, tmp_path):
    def waste_a_number(scene):
        scene.cluster.servers["primary"].execute("SELECT series_next('invoices', '1')")

    for fault, expected in [(waste_a_number, {"hole"}), (faults.kill_postmaster, set())]:
        plan = Plan(1, (STEP_1,), (fault,), seconds=200, faults=3, books_invoices=True)
        (directory := tmp_path / fault.__name__[0]).mkdir()
        assert kinds(run_campaign(plan, installation, directory)) == expected


def test_the_plain_crash_test_fails_without_the_flush(new_server):
    def new_faulty_server(*arguments, **options):
        return new_server(*arguments, installation=sabotage.without_flush(), **options)

    # Its message is the name of the first generator that went back.
    with pytest.raises(AssertionError, match="^segment"):
        test_never_twice.test_ids_read_before_a_crash_do_not_come_again(new_faulty_server, 0)


@pytest.mark.parametrize("kind, draw", [
    ("hang", "(SELECT nextval('plain') FROM pg_sleep(100))"),
    ("error", "nextval('plain') / 0"),
])
def test_a_call_that_goes_wrong_is_caught(installation, tmp_path, monkeypatch, kind, draw):
    monkeypatch.setattr(client, "HANG_SECONDS", 2)
    generator = dataclasses.replace(NEXTVAL, draw=draw)
    assert kind in kinds(torture(installation, tmp_path, generator, faults.step_clock_back))


def test_a_crash_is_caught(installation, tmp_path):
    def abort_checkpointer(scene):
        primary = scene.cluster.primary
        query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"
        os.kill(primary.value(query), signal.SIGABRT)
        wait_until(lambda: "terminated by signal 6" in primary.log(), "the crash")

    assert "crash" in kinds(torture(installation, tmp_path, STEP_1, abort_checkpointer, times=1))
    with pytest.raises(Failure, match="signal 6"):
        crashes.require_none()


def test_the_rows_of_a_failed_statement_are_recorded(server, tmp_path):
    (tmp_path / "primary").symlink_to(server.directory)
    generator = Generator("cut", "", may_fail_with=("22012",))
    journal = Journal(tmp_path, "only")
    caller = client.Client(tmp_path / "primary", journal)
    assert caller.connect()
    query = "SELECT 12::bigint / (4 - n) FROM generate_series(1, 9) n"
    assert caller.draw(generator, query) == (3, False)
    caller.close()
    journal.close()
    assert read_history(tmp_path, generator).ids.ravel().tolist() == [4, 6, 12]

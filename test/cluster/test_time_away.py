"""At every start a generator skips for the time that it was away, by its daily use."""

import os
import shutil
import subprocess

import pytest

import harness
from harness import manual, wait_until
from harness.system import run, server_user
from lost_wal import cut_off, problems
from torture import steady

CREATE = """SELECT segment_create('tag', max_step => 1000),
                   segment_set('tag', 'failover_gap', '10');
            CREATE SEQUENCE s"""
DRAW = "SELECT segment_next('tag'), segment_nextval('s') FROM generate_series(1, %s)"
DAY = 86400
PER_DAY = steady.IDS_PER_STEP * 24 // steady.HOURS_PER_STEP


class Shop:
    """A server with a movable clock, and all the IDs that any copy of it has given."""

    def __init__(self, server):
        self.server, self.ids = server, []
        server.execute(CREATE)

    def draw(self, count):
        self.ids += self.server.rows(DRAW, count)

    def run_days(self, days):
        steady.run_days(self.server, self.draw, days)

    def skip_of_restart(self, seconds):
        """In the sequence, which loses nothing else in a clean restart."""
        self.draw(1)
        self.server.stop()
        self.server.clock.step(seconds)
        self.server.start()
        self.draw(1)
        return self.ids[-1][1] - self.ids[-2][1] - 1

    def assert_rising(self):
        for column in zip(*self.ids):
            assert list(column) == sorted(set(column))


@pytest.fixture
def shop(new_server):
    return Shop(new_server({"fsync": "off"}, fake_clock=True))


def test_a_snapshot_that_is_rolled_back_in_place(shop):
    steady.lose_days(shop.server, shop.draw, days=2, in_place=True)
    shop.assert_rising()


def test_one_backup_that_is_restored_twice(shop):
    steady.lose_days(shop.server, shop.draw, days=15, in_place=False, times=2)
    shop.assert_rising()


def test_two_standbys_that_are_promoted_one_after_the_other(shop):
    shop.run_days(8)
    primary = shop.server
    standbys = [primary.standby(fake_clock=True) for _ in range(2)]
    for standby in standbys:
        cut_off(primary, standby)
    for standby in standbys:
        shop.run_days(15)
        standby.clock.set(shop.server.clock.now())
        shop.server.crash()
        standby.promote()
        shop.server = standby
        shop.draw(1)
    shop.assert_rising()


def test_the_skip_is_four_times_the_median_day(shop):
    assert shop.skip_of_restart(DAY) == 0  # a new generator has no daily use
    shop.run_days(4)
    shop.draw(100000)
    shop.server.execute("SELECT idgen.skip_ahead(1000000)")
    shop.run_days(4)
    assert shop.skip_of_restart(60) <= 4 * PER_DAY // 100
    assert shop.skip_of_restart(DAY) == pytest.approx(4 * PER_DAY, rel=0.02)
    tag = "SELECT last_skip_to - last_skip_from FROM idgen.segment_status WHERE kind = 'segment'"
    assert shop.server.value(tag) == pytest.approx(4 * PER_DAY, rel=0.02)
    assert problems(shop.server) == []

    # The time from the start to the first draw does not count, and idle days do.
    shop.server.restart()
    shop.server.clock.step(6 * DAY)
    shop.draw(1)
    assert shop.ids[-1][1] - shop.ids[-2][1] <= 4 * PER_DAY // 100
    assert shop.skip_of_restart(DAY) <= 10


def test_a_wrong_clock_neither_exhausts_nor_lowers(shop):
    shop.server.execute("CREATE TABLE t (id int DEFAULT segment_nextval('s'))")
    shop.run_days(8)
    assert shop.skip_of_restart(-400 * DAY) == 0
    assert shop.skip_of_restart(20000 * DAY) == pytest.approx(2**31 / 100, rel=0.01)
    assert any("shortened" in problem for problem in problems(shop.server))
    shop.assert_rising()


@pytest.mark.parametrize("switch", ["auto_skip", "failover_gap"])
def test_it_can_be_turned_off(shop, switch):
    shop.run_days(8)
    if switch == "auto_skip":
        shop.server.configure({"idgen.auto_skip": "off"})
    else:
        shop.server.execute("SELECT segment_set('tag', 'failover_gap', '0')")
    shop.skip_of_restart(DAY)
    assert shop.ids[-1][0] - shop.ids[-2][0] <= 2000


def test_a_steady_load_never_waits_for_a_standby_that_lags(shop):
    # The load of each 12 hours comes at once here, so the gap has to cover that much.
    shop.server.execute("SELECT segment_set('tag', 'failover_gap', '6000')")
    shop.run_days(8)
    primary = shop.server
    primary.configure({"wal_sender_timeout": 0, "idgen.max_standby_wait": "1h"})
    standby = primary.standby(fake_clock=True)
    shop.draw(steady.IDS_PER_STEP)
    primary.wait_for_replay(standby)
    standby.freeze()
    shop.run_days(20)
    assert [problem for problem in problems(primary) if "jumped" not in problem] == []
    primary.crash()
    standby.kill()
    standby.clock.set(primary.clock.now())
    standby.start().promote()
    shop.server = standby
    shop.draw(1)
    shop.assert_rising()


@pytest.mark.debian
def test_an_old_backup_of_pgbackrest(new_server):
    repository = harness.scratch_directory()
    options = [f"--{name}-path={repository}" for name in ("repo1", "lock", "log")]
    options += ["--stanza=main", "--config=/dev/null"]
    archiving = {"archive_mode": "on",
                 "archive_command": f"pgbackrest {' '.join(options)} archive-push $PWD/%p"}
    shop = Shop(new_server(archiving, fake_clock=True))
    server = shop.server
    options.append(f"--pg1-path={server.data}")
    address = [f"--pg1-socket-path={server.host}", "--pg1-user=postgres"]

    def pgbackrest(*arguments):
        run(shutil.which("pgbackrest"), *options, *arguments, cwd="/", **server_user(),
            env={"PATH": os.environ["PATH"], "PGBACKREST_SPOOL_PATH": f"{repository}/spool"},
            stdin=subprocess.DEVNULL)

    pgbackrest(*address, "stanza-create")
    shop.run_days(8)
    pgbackrest(*address, "--start-fast", "--archive-timeout=30", "--compress-type=none", "backup")
    shop.run_days(15)
    server.crash()
    pgbackrest("--delta", "--type=immediate", "--target-action=promote", "restore")
    server.start()
    wait_until(lambda: not server.value("SELECT pg_is_in_recovery()"), "the recovery to end")
    assert any("may repeat" in problem for problem in problems(server))
    server.psql(manual.snippet("after-restore"))
    shop.draw(1)
    shop.assert_rising()
    assert problems(server) == []


def test_a_burst_on_top_of_a_steady_load_waits_only_once(shop):
    shop.run_days(8)
    primary = shop.server
    primary.configure({"wal_sender_timeout": 0})
    standby = primary.standby(fake_clock=True)
    shop.draw(1)
    primary.wait_for_replay(standby)
    standby.freeze()
    # Each ID is within the skip after 3 s more, which must not begin the wait anew.
    primary.execute("""SET statement_timeout = '2min';
                       SELECT max(segment_next('tag')) FROM generate_series(1, 50000)""")
    assert any("drawn further" in problem for problem in problems(primary))

"""What idgen.capacity and idgen.behind() need a clock, a standby or a second connection for."""

import pytest

from harness import manual

DAY = 24 * 3600
HEALTH = "SELECT object, problem FROM idgen.health"
PACE = """SELECT per_day, extract(epoch FROM runs_out_at - now())::float8 / 86400
          FROM idgen.capacity WHERE table_name = %s::regclass"""
SAMPLE = "SELECT idgen.sample_capacity()"


@pytest.fixture
def timed(new_server):
    return new_server({"idgen.max_clock_jump": 0}, fake_clock=True)


def test_a_generator_is_forecast_from_its_daily_use(timed):
    db = timed.connect()
    db.execute("""SELECT segment_create('t', step => 10, max_step => 10, delta => 2);
                  CREATE TABLE tagged (id smallint DEFAULT segment_next('t'));
                  CREATE SEQUENCE s INCREMENT 2;
                  CREATE TABLE ours (id smallint DEFAULT segment_nextval('s'))""")
    assert db.row(PACE, "tagged") == db.row(PACE, "ours") == (None, None)
    for _ in range(6):
        for table in ("tagged", "ours"):
            db.execute(f"INSERT INTO {table} SELECT FROM generate_series(1, 500)")
        timed.clock.step(DAY)
    for table in ("tagged", "ours"):
        assert db.row(PACE, table) == pytest.approx((1000, 26.767), rel=0.03)
    assert [name for name, problem in db.rows(HEALTH) if "18% of" in problem
            and "runs out within 2" in problem] == ["column public.ours.id",
                                                    "column public.tagged.id"]
    timed.clock.step(7 * DAY)
    assert db.row(PACE, "tagged") == (None, None) and db.rows(HEALTH) == []


def test_a_plain_sequence_is_forecast_from_a_week_of_samples(timed):
    db = timed.connect()
    db.execute("""CREATE TABLE up (id smallserial);
                  CREATE TABLE down (id smallint GENERATED ALWAYS AS IDENTITY (INCREMENT -1))""")

    def pass_days(days, rows):
        for _ in range(days):
            db.execute(f"{SAMPLE}; {SAMPLE}")
            for table in ("up", "down"):
                db.execute(f"INSERT INTO {table} SELECT FROM generate_series(1, {rows})")
            timed.clock.step(DAY)

    pass_days(3, 300)
    assert db.row(PACE, "up") == pytest.approx((300, 106.2), rel=0.01)
    assert db.rows(HEALTH) == []
    pass_days(9, 400)
    for table in ("up", "down"):
        assert db.row(PACE, table) == pytest.approx((400, 70.7), rel=0.01)
    assert [problem.split(", and ")[1] for _, problem in db.rows(HEALTH)] == [
        "runs out within 71 days"] * 2
    assert db.value("SELECT count(*) FROM idgen_internal.capacity_samples") == 2 * 8

    # A scheduler that runs once a month still gives a pace.
    timed.clock.step(30 * DAY)
    db.execute(SAMPLE)
    assert db.row(PACE, "up")[0] == pytest.approx(400 / 31, rel=0.01)

    db.execute("TRUNCATE up RESTART IDENTITY")
    assert db.row(PACE, "up") == (None, None)
    pass_days(1, 50)
    assert db.row(PACE, "up")[0] == pytest.approx(50, rel=0.01)


def test_on_a_standby_as_a_monitoring_role(new_server):
    primary = new_server()
    primary.execute(f"""
        CREATE ROLE watcher LOGIN IN ROLE pg_monitor;
        CREATE SCHEMA closed; CREATE SEQUENCE closed.s;
        CREATE TABLE closed.t (id int DEFAULT nextval('closed.s'));
        CREATE UNLOGGED TABLE scratch (id serial);
        INSERT INTO closed.t VALUES (2100000000);
        SELECT setval('closed.s', 2083059138); {SAMPLE}""")
    standby = primary.standby()
    watcher = standby.connect(user="watcher")
    assert watcher.rows(HEALTH) == [
        ("column closed.t.id", "sequence closed.s has used 97% of the IDs that fit it")]
    assert watcher.value("SELECT per_day FROM idgen.capacity WHERE name = 'closed.s'") == 0
    metrics = {(metric, name): value
               for metric, name, value in watcher.rows(manual.snippet("prometheus"))}
    assert metrics["idgen_segment_share_used", "closed.s"] == pytest.approx(0.97)
    behind = "SELECT name, stored_value FROM idgen.behind('closed.t')"
    assert standby.rows(behind) == [("closed.s", 2100000000)]


def test_it_waits_for_no_other_transaction_and_leaves_out_their_temporary_tables(server, db):
    db.execute("""CREATE TABLE a (id bigserial PRIMARY KEY); CREATE TABLE b (a int REFERENCES a);
                  CREATE TABLE c (id serial); CREATE TEMPORARY TABLE mine (id serial)""")
    reader = server.connect(options="-c lock_timeout=10s")
    with db.transaction():
        db.execute("LOCK a, b; DROP TABLE c")
        reader.execute(SAMPLE)
        assert reader.rows("""SELECT name, last_value, limit_value FROM idgen.capacity
                              WHERE kind = 'sequence' ORDER BY 1""") == [
            ("public.a_id_seq", 0, 2**31 - 1), ("public.c_id_seq", None, 2**31 - 1)]

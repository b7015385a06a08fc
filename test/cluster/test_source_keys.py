"""What holds for every source that keeps a tag in a key: Redis and etcd."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import raises_sqlstate, wait_until
from harness.redis_server import Redis, has_redis_module
from source_fixtures import (
    MAX, WORKER, add_source, add_tag, draw, new_etcd, set_timeout, status, wait_until_blocked,
)

__all__ = ["new_etcd"]


@pytest.fixture(params=["redis", "etcd"])
def store(request, installation):
    if request.param == "etcd":
        yield request.getfixturevalue("new_etcd")()
        return
    if not has_redis_module(installation):
        pytest.skip("pg_idgen_redis was not built")
    with Redis() as redis:
        yield redis


def test_the_next_range_comes_ahead_of_need(db, store):
    add_source(db, store)
    add_tag(db, store)
    assert draw(db, 9) == list(range(1, 10))
    assert store.get("idgen:t") == "100"
    assert draw(db) == [10]
    wait_until(lambda: status(db, "next_first") == 101)
    assert (status(db, "max_id"), status(db, "ids_left")) == (200, 190)
    assert (status(db, "source"), status(db, "source_error")) == ("r", None)


def test_values_above_two_to_the_53_are_exact(db, store):
    add_source(db, store)
    add_tag(db, store, key=201605131024011014)
    assert draw(db, 250) == list(range(201605131024011015, 201605131024011265))


@pytest.mark.parametrize("remainder, first", [(0, 3003), (1, 3001), (2, 3002)])
def test_a_tag_keeps_its_residue(db, store, remainder, first):
    add_source(db, store)
    add_tag(db, store, options=f"step => 7, delta => 3, remainder => {remainder}", key=3000)
    assert draw(db, 50) == list(range(first, first + 150, 3))


@pytest.mark.parametrize("limit", [1000, MAX])
def test_the_last_ids_are_given_and_no_more(db, store, limit):
    add_source(db, store)
    for tag, key in {"t": limit - 150, "late": limit}.items():
        add_tag(db, store, tag, options=f"step => 100, max_value => {limit}", key=key)
    assert draw(db, 150) == list(range(limit - 149, limit + 1))
    for tag in ("t", "late"):
        with raises_sqlstate("2200H", str(limit)):
            draw(db, tag=tag)
        assert store.get(f"idgen:{tag}") == str(limit)


def test_a_missing_key_is_never_made_by_a_draw(db, store):
    add_source(db, store)
    add_tag(db, store, key=None)
    with raises_sqlstate("55000", 'key "idgen:t" does not exist') as error:
        draw(db)
    assert "idgen.source_init('t'" in error.hint
    assert store.get("idgen:t") == ""
    assert "does not exist" in status(db, "source_error")

    # As another server's source_init() would: the refusal must not linger.
    store.put("idgen:t", 41)
    assert draw(db) == [42]
    assert status(db, "source_error") is None


def test_a_key_that_fell_behind_is_refused_and_left_alone(db, store):
    add_source(db, store)
    add_tag(db, store, options="step => 100, max_step => 100", key=500)
    assert draw(db) == [501]
    store.put("idgen:t", 599)
    assert draw(db, 99)[-1] == 600
    for _ in range(3):
        with raises_sqlstate("55000", "is at 599, but this server has come to 600") as error:
            draw(db)
    assert "source_init" in error.hint
    assert store.get("idgen:t") == "599"
    db.execute("SELECT idgen.source_init('t')")
    assert status(db, "source_error") is None
    assert draw(db) == [601]


def test_an_advance_past_the_key_leads_to_source_init(db, store):
    add_source(db, store)
    add_tag(db, store)
    draw(db, 10)
    wait_until(lambda: status(db, "next_first"))
    db.execute("SELECT segment_advance('t', 150)")
    assert draw(db) == [151]
    db.execute("SELECT segment_advance('t', 5000)")
    with raises_sqlstate("55000", "source_init"):
        draw(db)
    db.execute("SELECT idgen.source_init('t')")
    assert draw(db) == [5001]


@pytest.mark.parametrize("begin, end", [("kill", "start"), ("freeze", "thaw")])
def test_an_outage(db, store, begin, end):
    add_source(db, store)
    add_tag(db, store)
    draw(db, 10)
    wait_until(lambda: status(db, "next_first"))
    getattr(store, begin)()
    set_timeout(db, "300ms")
    assert draw(db, 190) == list(range(11, 201))
    with raises_sqlstate("08001", 'source "r": '):
        draw(db)
    assert status(db, "source_error").startswith('source "r": ')
    getattr(store, end)()
    wait_until(lambda: status(db, "source_error") is None, "the worker to retry by itself")
    assert draw(db)[0] > 200


def test_a_wait_can_be_cancelled_and_holds_no_reservation_lock(server, db, store):
    add_source(db, store)
    add_tag(db, store)
    store.freeze()
    for query in ["SELECT segment_next('t')", "SELECT idgen.source_init('t')"]:
        with raises_sqlstate("57014"):
            server.connect(options="-c statement_timeout=200").execute(query)
    with ThreadPoolExecutor() as pool:
        victim, waiter = server.connect(), server.connect()
        killed, waiting = pool.submit(draw, victim), pool.submit(draw, waiter)
        wait_until_blocked(db, victim)
        wait_until_blocked(db, waiter)
        db.execute("SELECT segment_advance('t', 0), pg_terminate_backend(%s)", (victim.pid,))
        assert killed.exception()
        store.thaw()
        assert waiting.result() == [1]


def test_a_terminated_worker_comes_back_for_a_waiter(server, db, store):
    add_source(db, store)
    add_tag(db, store)
    store.freeze()
    with ThreadPoolExecutor() as pool:
        session = server.connect()
        waiting = pool.submit(draw, session)
        wait_until_blocked(db, session)
        (first,) = wait_until(lambda: db.column(WORKER))
        db.execute("SELECT pg_terminate_backend(%s)", (first,))
        wait_until(lambda: set(db.column(WORKER)) - {first}, "another worker")
        store.thaw()
        # The first worker's command may yet have been run, which leaves a gap.
        assert waiting.result() in ([1], [101])


def test_a_crash_forgets_no_range_that_was_drawn_from(new_server, store):
    server = new_server({"wal_writer_delay": "10s"})
    db = server.connect()
    add_source(db, store)
    add_tag(db, store)
    db.execute("BEGIN")
    assert draw(db, 105)[-1] == 105
    server.crash()
    server.start()
    store.put("idgen:t", 100)
    with raises_sqlstate("55000", "has come to 200"):
        draw(server.connect())

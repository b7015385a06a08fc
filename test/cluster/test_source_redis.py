"""Tags that take their ranges from Redis."""

import contextlib
import re
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT, install, manual, raises_sqlstate, wait_until
from harness.fleet import RedisRoute, count_duplicates, draw_through_faults
from harness.redis_server import DURABLE, Redis, has_redis_module
from harness.resolver import use_test_names
from source_fixtures import (
    MAX, WORKER, add_source, add_tag, draw, set_timeout, status, wait_until_blocked,
)

PASSWORD = "s3cret-w0rd"


@pytest.fixture
def new_redis(installation):
    if not has_redis_module(installation):
        pytest.skip("pg_idgen_redis was not built")
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(Redis(*arguments))


@pytest.fixture
def redis(new_redis):
    return new_redis()


def test_the_manual(server, new_redis):
    redis = new_redis(*f"--{manual.snippet('redis-acl')}".split())
    redis.kill()
    redis.start()
    block = manual.named_block("redis-source")
    block.text = block.text.replace("host 'redis.internal', port '6379'", redis.options)
    assert redis.options in block.text
    manual.run_blocks(server, [block])
    assert server.value("SELECT segment_next('orders')") == 2
    assert server.rows("SELECT * FROM idgen.health") == []
    assert manual.snippet("redis-settings").split() == [word.lstrip("-") for word in DURABLE]


def test_the_url_shorteners_of_the_manual_on_redis(server, db, redis):
    blocks = [b for b in manual.blocks(ROOT / "docs/masking.md") if "'links'" in b.text]
    blocks[0].text = blocks[0].text.replace(
        "segment_create('links')",
        "segment_create('links', source => 'links'), idgen.source_init('links', 7000)",
    )
    db.execute(f"CREATE SERVER links FOREIGN DATA WRAPPER idgen_redis OPTIONS ({redis.options})")
    manual.run_blocks(server, blocks)
    assert db.value("SELECT short_code_decode(code, 'links') FROM links") == 7001
    assert db.value("SELECT id FROM pages") == 7002


def test_source_init_only_moves_forward(db, redis):
    add_source(db, redis, options="db '3', key_prefix 'é/'")
    tag = "a b'\"%s\n订单"
    add_tag(db, redis, tag, options="start => 10", key=None)
    for past, expected in [(-5, 9), (2**53 + 1, 2**53 + 1), (2**53, 2**53 + 1), (0, 2**53 + 1)]:
        db.execute("SELECT idgen.source_init(%s, %s)", (tag, past))
        assert redis.command("-n", 3, "GET", f"é/{tag}") == str(expected)
    assert draw(db, tag=tag) == [2**53 + 2]


@pytest.mark.parametrize("value", ["", "abc", "1.5", "007", "1 2", "9" * 19, "9" * 1000, None])
def test_a_key_that_holds_no_bigint(db, redis, value):
    add_source(db, redis)
    add_tag(db, redis, key=value)
    if value is None:
        redis.command("LPUSH", "idgen:t", 1)
    for query in ["SELECT segment_next('t')", "SELECT idgen.source_init('t', 5)"]:
        with raises_sqlstate("55000", "does not hold a bigint"):
            db.execute(query)
    assert value is None or redis.command("GET", "idgen:t") == value


def test_a_redis_that_reads_its_log_is_not_taken_for_one_without(db, new_redis):
    redis = new_redis("--enable-debug-command", "yes")
    add_source(db, redis, options="timeout '2s'")
    add_tag(db, redis)
    # Reading these takes at least 25 seconds, in which Redis answers after each 1,024.
    redis.command("EVAL", "for n = 1, 500000 do redis.call('SET', n, n) end", 0)
    redis.command("CONFIG", "SET", "key-load-delay", 50)
    with socket.create_connection((redis.host, redis.port)) as admin:
        admin.sendall(b"DEBUG LOADAOF\r\n")
        wait_until(lambda: "loading:1" in redis.command("INFO", "persistence").split())
        with raises_sqlstate("08001"):
            draw(db)
        assert "appendonly" not in str(db.rows("SELECT * FROM idgen.health"))


def test_dead_sources_delay_no_other(server, db, new_redis):
    frozen, well = new_redis(), new_redis()
    add_source(db, well)
    add_tag(db, well)
    frozen.freeze()
    # More of them than a stock server has worker slots, and each with an attempt in progress.
    for n in range(10):
        add_source(db, frozen, f"dead{n}", "timeout '1 hour'")
        add_tag(db, frozen, f"dead{n}", f"dead{n}", key=None)
    with ThreadPoolExecutor(10) as pool:
        sessions = [server.connect() for _ in range(10)]
        waiting = [pool.submit(draw, one, tag=f"dead{n}") for n, one in enumerate(sessions)]
        try:
            for session in sessions:
                wait_until_blocked(db, session)
            assert draw(db, 1000) == list(range(1, 1001))
            assert not any(future.done() for future in waiting)
        finally:
            for session in sessions:
                session.cancel()


def test_a_name_that_never_resolves_delays_no_other(new_server, redis):
    server = use_test_names(new_server(tcp=True))
    server.create_database("hub")
    server.connect(dbname="hub").execute("SELECT segment_create('postgres_known')")
    redis.command("SET", "idgen:redis_known", 0)

    db = server.connect()
    wrappers = {
        "redis": f"port '{redis.port}'",
        "postgres": f"port '{server.port}', dbname 'hub', user 'postgres'",
    }
    for host, timeout in {"silent": "1 hour", "known": "60s", "unknown": "300ms"}.items():
        for wrapper, options in wrappers.items():
            tag = f"{wrapper}_{host}"
            db.execute(
                f"""CREATE SERVER {tag} FOREIGN DATA WRAPPER idgen_{wrapper}
                    OPTIONS (host '{host}.test', {options}, timeout '{timeout}')"""
            )
            add_tag(db, redis, tag, tag, key=None)
            if host == "silent":
                with raises_sqlstate("57014"):
                    draw(server.connect(options="-c statement_timeout=500"), tag=tag)
            elif host == "known":
                assert draw(db, tag=tag) == [1]
            else:
                with raises_sqlstate("08001"):
                    draw(db, tag=tag)
                wait_until(lambda: "could not translate" in status(db, "source_error", tag))
    server.stop()


def test_the_worker_exits_once_a_failing_tag_is_dropped(new_server, redis):
    db = new_server().connect()
    add_source(db, redis, options="timeout '200ms'")
    add_tag(db, redis)
    redis.kill()
    with raises_sqlstate("08001"):
        draw(db)
    wait_until(lambda: db.column(WORKER))
    db.execute("SELECT segment_drop('t')")
    wait_until(lambda: not db.column(WORKER), "the worker to exit")
    redis.start()
    set_timeout(db, "60s")
    add_tag(db, redis, key=None)
    assert draw(db) == [1]


@pytest.mark.parametrize(
    "change",
    [
        "SELECT segment_alter('t', source => 'other')",
        "SELECT segment_drop('t'); SELECT segment_create('t', source => 'other')",
        "DROP SEQUENCE idgen.seg_t; SELECT segment_create('t', source => 'other')",
    ],
)
def test_a_reply_does_not_outlive_its_definition(db, redis, change):
    add_source(db, redis)
    add_source(db, redis, "other", "key_prefix 'other:'")
    add_tag(db, redis)
    redis.command("SET", "other:t", 7000)
    draw(db, 10)
    wait_until(lambda: status(db, "next_first"))
    db.execute(change)
    assert draw(db) == [7001]


def test_a_reply_does_not_outlive_an_alter_that_is_rolled_back(db, redis):
    add_source(db, redis)
    db.execute("SELECT segment_create('t', step => 100)")
    db.execute("BEGIN; SELECT segment_alter('t', source => 'r')")
    redis.command("SET", "idgen:t", 1000)
    draw(db, 10)
    wait_until(lambda: status(db, "next_first") == 1101)
    db.execute("ROLLBACK")
    add_source(db, redis, "other", "key_prefix 'other:'")
    redis.command("SET", "other:t", 7000)
    db.execute("SELECT segment_alter('t', source => 'other')")
    assert draw(db) == [7001]
    db.execute("SELECT segment_alter('t', source => '')")
    assert draw(db) == [7101] and status(db, "source") is None


def test_alter_server_ends_the_wait_for_a_frozen_one(server, db, new_redis):
    old, new = new_redis(), new_redis()
    add_source(db, old, options="timeout '1 hour'")
    add_tag(db, new, key=300)
    old.freeze()
    with raises_sqlstate("57014"):
        draw(server.connect(options="-c statement_timeout=300"))
    db.execute(f"ALTER SERVER r OPTIONS (SET port '{new.port}')")
    assert draw(db) == [301]


@pytest.mark.parametrize("arguments", [(), ("--rename-command", "AUTH", "")])
def test_passwords_work_and_are_never_shown(server, db, new_redis, arguments):
    redis = new_redis("--requirepass", PASSWORD, *arguments)
    add_source(db, redis)
    add_tag(db, redis, key=None)
    with raises_sqlstate("28P01"):
        draw(db)
    db.execute(f"CREATE USER MAPPING FOR PUBLIC SERVER r OPTIONS (password 'not-{PASSWORD}')")
    with raises_sqlstate("28P01", "authentication failed") as error:
        draw(db)
    with raises_sqlstate("HV00D"):
        db.execute(f"ALTER SERVER r OPTIONS (password '{PASSWORD}')")
    assert PASSWORD not in f"{error}{status(db, 'source_error')}{server.log()}"
    if not arguments:
        db.execute(f"ALTER USER MAPPING FOR PUBLIC SERVER r OPTIONS (SET password '{PASSWORD}')")
        db.execute("SELECT idgen.source_init('t')")
        assert draw(db) == [1]


def relay(listener, redis):
    """Passes on one connection, from an address that Redis does not take for its own host's."""
    client, _ = listener.accept()
    server = socket.create_connection((redis.host, redis.port), source_address=("127.0.0.2", 0))
    with client, server, contextlib.suppress(OSError):
        while data := (ready := select.select([server, client], [], [])[0][0]).recv(4096):
            (server if ready is client else client).sendall(data)


@pytest.mark.parametrize("mapping", ["", f"OPTIONS (password '{PASSWORD}')"])
def test_protected_mode_is_named(db, new_redis, mapping):
    redis = new_redis("--protected-mode", "yes")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=(listener, redis), daemon=True).start()
        add_source(db, redis)
        db.execute(f"ALTER SERVER r OPTIONS (SET port '{listener.getsockname()[1]}')")
        db.execute(f"CREATE USER MAPPING FOR PUBLIC SERVER r {mapping}")
        add_tag(db, redis)
        with raises_sqlstate("08004", "protected mode"):
            draw(db)


@pytest.mark.parametrize("command", ["EVAL", "INCRBY"])
def test_a_disabled_command_fails_at_once(db, new_redis, command):
    redis = new_redis("--rename-command", command, "")
    add_source(db, redis, options="timeout '1 hour'")
    add_tag(db, redis)
    with raises_sqlstate("0A000", command):
        draw(db)


def test_the_owners_mapping_is_used_whoever_draws(server, db, redis):
    redis.command("ACL", "SETUSER", "ids", "on", f">{PASSWORD}", "~idgen:t*", "+@all")
    add_source(db, redis)
    db.execute(
        f"""CREATE ROLE owner LOGIN; CREATE ROLE drawer LOGIN;
            GRANT CREATE ON SCHEMA idgen TO owner; GRANT USAGE ON FOREIGN SERVER r TO owner;
            CREATE USER MAPPING FOR PUBLIC SERVER r OPTIONS (user 'ids', password 'wrong');
            CREATE USER MAPPING FOR owner SERVER r OPTIONS (user 'ids', password '{PASSWORD}')"""
    )
    owner, drawer = server.connect(user="owner"), server.connect(user="drawer")
    add_tag(owner, redis)
    add_tag(owner, redis, "forbidden")
    owner.execute("SELECT segment_grant('t', 'drawer')")
    assert draw(drawer) == [1]
    with raises_sqlstate("42501", 'source "r"'):
        draw(owner, tag="forbidden")
    db.execute("REVOKE USAGE ON FOREIGN SERVER r FROM owner")
    with raises_sqlstate("42501", "foreign server r"):
        draw(drawer)


def test_no_free_worker_slot(new_server, redis):
    db = new_server({"max_worker_processes": 0}).connect()
    add_source(db, redis, options="timeout '1 hour'")
    add_tag(db, redis)
    with raises_sqlstate("53400", "max_worker_processes"):
        draw(db)
    assert "slot" in status(db, "source_error")


def test_an_idle_worker_keeps_its_slot(new_server, redis):
    db = new_server().connect()
    add_source(db, redis)
    add_tag(db, redis)
    draw(db)
    worker = db.value(WORKER)
    time.sleep(11)  # longer than it stays when no tag needs it
    assert db.column(WORKER) == [worker]


@pytest.mark.one_version
def test_a_missing_module_is_named(new_server):
    installation = install(variant="without-redis")
    for module in installation.directory("pkglibdir").glob("pg_idgen_redis.*"):
        module.unlink()
    db = new_server(installation=installation).connect()
    with Redis() as redis:
        add_source(db, redis)
        add_tag(db, redis)
        with raises_sqlstate("0A000", "pg_idgen_redis is not installed"):
            draw(db)


def test_retries_back_off(db, redis):
    add_source(db, redis, options="timeout '2s'")
    add_tag(db, redis)
    redis.command("CONFIG", "SET", "maxmemory", 1)
    start = time.monotonic()
    with raises_sqlstate("08001", "OOM"):
        draw(db)
    calls = int(re.findall(r"cmdstat_eval:calls=(\d+)", redis.command("INFO", "commandstats"))[0])
    assert 2 <= calls <= 8 + 2 * (time.monotonic() - start)


def test_duplicates_would_be_counted():
    assert count_duplicates([range(0, 300_000, 2), range(1, 300_000, 2)]) == 0
    assert count_duplicates([range(0, 300_000, 2), [0, 7, 200_000, MAX], [MAX]]) == 3


@pytest.mark.timeout(900)
def test_ten_million_ids_through_faults(new_redis):
    assert draw_through_faults(RedisRoute(), 10_000_000) >= 10_000_000

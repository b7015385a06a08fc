"""What idgen.health says of a source that can forget, or has forgotten."""

import shutil

import pytest

from harness import free_port, raises_sqlstate, wait_until
from harness.fleet import hub_options
from test_source_redis import add_source as add_redis
from test_source_redis import add_tag, draw, new_redis, redis

__all__ = ["new_redis", "redis"]

HEALTH = "SELECT object, problem FROM idgen.health"


def problems(db):
    return " / ".join(": ".join(row) for row in db.rows(HEALTH))


def add_hub(db, hub, name="h"):
    options = f"{hub_options(hub)}, timeout '60s'"
    db.execute(f"CREATE SERVER {name} FOREIGN DATA WRAPPER idgen_postgres OPTIONS ({options})")


def replicate(replica, master):
    master.command("CONFIG", "SET", "repl-diskless-sync-delay", 0)
    replica.command("REPLICAOF", master.host, master.port)
    wait_until(lambda: "master_link_status:up" in replica.command("INFO"), "the replica")


@pytest.mark.parametrize(
    "arguments, risk",
    [
        ("--appendonly no", "appendonly is off"),
        ("--appendfsync everysec", "appendfsync is not always"),
        ("--no-appendfsync-on-rewrite yes", "no-appendfsync-on-rewrite is on"),
        ("--maxmemory 1gb --maxmemory-policy allkeys-lru", "may evict any key"),
        ("--rename-command CONFIG hidden", "does not let us see"),
        ("--rename-command INFO hidden", "does not let us see"),
        ("--user default on nopass ~* +eval +get +set +incrby", "does not let us see"),
        ("--maxmemory 1gb --maxmemory-policy volatile-lru", None),
        ("--maxmemory-policy allkeys-lru", None),
    ],
)
def test_a_redis_that_can_forget(db, new_redis, arguments, risk):
    redis = new_redis(*arguments.split())
    add_redis(db, redis)
    for tag in "tu":
        add_tag(db, redis, tag)
        assert draw(db, tag=tag) == [1]
    assert [(name, risk in text) for name, text in db.rows(HEALTH)] == (
        [('source "r"', True)] if risk else []
    )


def test_a_risk_goes_for_all_tags_once_it_is_mended(server, db, new_redis):
    redis = new_redis("--appendfsync", "no")
    add_redis(db, redis)
    for tag in "tu":
        add_tag(db, redis, tag)
        draw(db, tag=tag)
    assert "appendfsync" in problems(db)
    db.execute("CREATE ROLE stranger LOGIN")
    assert "appendfsync" not in problems(server.connect(user="stranger"))
    redis.command("CONFIG", "SET", "appendfsync", "always")
    redis.command("CLIENT", "KILL", "TYPE", "normal")
    db.execute("SELECT idgen.source_init('t')")
    assert problems(db) == ""


def test_a_cluster_node(db, new_redis):
    redis = new_redis("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    redis.command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    wait_until(lambda: "cluster_state:ok" in redis.command("CLUSTER", "INFO"))
    add_redis(db, redis)
    add_tag(db, redis)
    for database in (0, 1):
        db.execute(f"ALTER SERVER r OPTIONS ({'SET' if database else 'ADD'} db '{database}')")
        with raises_sqlstate("0A000", "Cluster is not supported"):
            draw(db)
    assert "it is a Cluster node" in problems(db)


def test_a_promoted_replica_is_reported_by_every_server(server, db, new_redis):
    master, replica = new_redis(), new_redis()
    add_redis(db, master)
    add_tag(db, master)
    assert draw(db) == [1]
    replicate(replica, master)
    master.command("CLIENT", "KILL", "TYPE", "normal")
    draw(db, 100)
    assert problems(db) == ""

    wait_until(lambda: replica.command("GET", "idgen:t") == "200")
    replica.command("REPLICAOF", "NO", "ONE")
    lost = draw(db, 100)[-1]
    server.create_database("other")
    other = server.connect(dbname="other")
    add_redis(other, replica)
    add_tag(other, replica, key=None)
    with raises_sqlstate("55000", "restarted or failed over"):
        draw(other)
    other.execute("SELECT idgen.source_init('t', 1000)")
    assert draw(other, 500)[0] > lost
    assert 'segment tag "t": its source "r" was once a replica' in problems(other)

    # The other has moved the key past our ranges, so only its identity gives Redis away.
    db.execute(f"ALTER SERVER r OPTIONS (SET port '{replica.port}')")
    draw(db, 200)
    assert "has restarted or been replaced" in problems(db)


def test_after_a_restart_of_a_redis_that_can_forget_no_server_draws(server, db, new_redis):
    redis = new_redis("--appendonly", "no")
    add_redis(db, redis)
    add_tag(db, redis)
    draw(db)
    redis.command("SAVE")
    lost = draw(db, 500)[-1]
    redis.kill()
    redis.start()
    server.create_database("other")
    other = server.connect(dbname="other")
    add_redis(other, redis)
    add_tag(other, redis, key=None)
    for session in (other, db):
        with raises_sqlstate("55000", "idgen.source_init"):
            draw(session, 500)
    db.execute("SELECT idgen.source_init('t')")
    assert draw(other)[0] > lost


def test_a_redis_restored_while_this_server_was_down(new_server, redis):
    server = new_server()
    add_redis(server, redis)
    add_tag(server.connect(), redis)
    shutil.copytree(redis.directory, server.directory / "backup")
    assert draw(server) == [1]
    server.stop()
    redis.kill()
    shutil.copytree(server.directory / "backup", redis.directory, dirs_exist_ok=True)
    redis.start()
    assert redis.command("INCRBY", "idgen:t", 1000) == "1000"
    server.start()
    assert draw(server) == [1001]
    assert "has restarted or been replaced" in problems(server)
    server.restart()
    assert "has restarted or been replaced" in problems(server)
    server.execute("CREATE ROLE monitor LOGIN IN ROLE pg_monitor")
    with raises_sqlstate("42501", 'must be owner of segment tag "t"'):
        server.connect(user="monitor").execute("SELECT idgen.acknowledge('source')")
    server.execute("SELECT idgen.acknowledge('source')")
    server.restart()
    draw(server)
    assert problems(server) == ""


@pytest.mark.parametrize("loss", [("SET", "idgen:t", 50), ("DEL", "idgen:t")])
def test_a_key_that_went_back_is_reported_after_others_have_moved_it_on(db, redis, loss):
    add_redis(db, redis)
    add_tag(db, redis)
    draw(db)
    redis.command(*loss)
    with raises_sqlstate("55000"):
        draw(db, 100)
    redis.command("SET", "idgen:t", 1000)
    assert draw(db) == [1001]
    assert "after it had given out 100" in problems(db)


@pytest.mark.parametrize("skips", [False, True])
def test_a_hub_that_failed_over_to_a_lagging_standby(db, new_server, skips):
    hub = new_server({"idgen.auto_skip": str(skips)}, tcp=True)
    hub.execute("SELECT segment_create('t')")
    standby = hub.standby(tcp=True)
    hub.wait_for_replay(standby)
    standby.promote()
    add_hub(db, hub)
    add_tag(db, None, source="h", key=None)
    assert draw(db, 5) == [1, 2, 3, 4, 5]
    assert problems(db) == ""
    db.execute(f"ALTER SERVER h OPTIONS (SET port '{standby.port}')")
    assert draw(db, 100)[-1] > 100
    if skips:
        assert problems(db) == ""
    else:
        assert 'source "h" went back to 0 after it had given out 100' in problems(db)


def test_a_hub_that_is_only_behind_this_server_is_not_reported(db, new_server):
    hub = new_server(tcp=True)
    hub.execute("SELECT segment_create('t')")
    add_hub(db, hub)
    add_tag(db, None, source="h", key=None)
    assert draw(db, 305) == list(range(1, 306))
    db.execute("SELECT segment_advance('t', 5000)")
    assert draw(db) == [5001]
    assert problems(db) == ""

    hub.execute("SELECT segment_drop('t'), segment_create('t')")
    db.execute("SELECT segment_advance('t', 9000)")
    assert draw(db) == [9001]
    assert "after it had given out 5100" in problems(db)

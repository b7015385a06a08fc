"""What sources and registries ask of their session on a hub."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import raises_sqlstate, wait_until
from harness.pgbouncer import transaction_pooler
from registry_fixtures import number, prefixed
from test_source_hub import add_source, add_tag, draw, hub, new_hub, status

__all__ = ["hub", "new_hub"]


def await_standby(hub, name):
    hub.configure({"synchronous_standby_names": name})
    hub.connect(options="-c synchronous_commit=local").execute("CHECKPOINT")


def test_a_range_waits_for_the_standby_of_a_hub_that_would_not(db, hub):
    hub.configure({"synchronous_commit": "local"})
    await_standby(hub, "absent")
    add_source(db, hub, timeout="1s")
    add_tag(db)
    with raises_sqlstate("08001"):
        draw(db)
    wait_until(lambda: "statement timeout" in hub.log(), "the hub to give up too")
    await_standby(hub, "")
    wait_until(lambda: status(db, "source_error") is None)
    assert draw(db)


@pytest.mark.parametrize("query", ["SELECT segment_next('t')", "SELECT snowflake_nextval()"])
def test_a_cancelled_wait_for_the_standby_is_a_failure(new_server, hub, query):
    # A real reservation waits for the standby before its commit does.
    hub.execute(
        """CREATE TABLE written (); ALTER ROLE postgres SET client_min_messages = error;
           CREATE OR REPLACE FUNCTION segment_reserve(
               tag text, count bigint, above bigint = NULL,
               OUT first_id bigint, OUT last_id bigint, OUT delta bigint)
           AS 'INSERT INTO written DEFAULT VALUES RETURNING 1, 9, 1' LANGUAGE sql"""
    )
    uri = f"postgresql://postgres@127.0.0.1:{hub.port}/postgres"
    server = new_server(prefixed(node_registry=uri, registry_timeout="60s"))
    db = server.connect()
    add_source(db, hub)
    add_tag(db)
    await_standby(hub, "absent")
    cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.value, query)

        def is_reported():
            hub.execute(cancel)
            problems = db.column("SELECT problem FROM idgen.health")
            return waiting.done() or "standby was cancelled" in "".join(problems)

        try:
            wait_until(is_reported, "the failure to be reported")
            assert not waiting.done()
        finally:
            await_standby(hub, "")
        assert waiting.result()
    assert number(server) == 0


def test_no_setting_leaks_through_a_pooler(db, hub):
    hub.configure({"synchronous_commit": "local"})
    with transaction_pooler(hub, "postgres", pool_size=1) as port:
        db.execute(
            f"""CREATE SERVER h FOREIGN DATA WRAPPER idgen_postgres
                OPTIONS (host '127.0.0.1', port '{port}', user 'postgres', timeout '60s')"""
        )
        add_tag(db)
        assert draw(db, 305) == list(range(1, 306))
        with psycopg.connect(host="127.0.0.1", port=port, user="postgres") as other:
            changed = other.execute("SELECT name FROM pg_settings WHERE source = 'session'")
            assert set(changed.fetchall()) <= {("application_name",)}  # the pooler's own

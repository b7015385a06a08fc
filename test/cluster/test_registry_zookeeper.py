"""A ZooKeeper whose administrator has set limits of their own."""

import pytest

from harness.zookeeper import ZooKeeper
from registry_fixtures import number, prefixed


@pytest.mark.debian
def test_closed_ancestors_and_long_sessions(new_server):
    with ZooKeeper(minSessionTimeout=19_000, maxSessionTimeout=19_000) as zookeeper:
        output = zookeeper.commands(
            "create /closed x world:anyone:c",
            "create /closed/open x world:anyone:c",
            "setAcl / world:anyone:a",
            "ls /",
        )
        assert "Insufficient permission" in output
        uri = zookeeper.uri("/closed/open/made/by/us")
        a, b = (
            new_server(prefixed(node_registry=uri, node_name=name, registry_timeout="60s"))
            for name in "ab"
        )
        assert (number(a), number(b)) == (0, 1)
        a.kill()
        b.execute("SELECT idgen.node_release('a')")
        assert b.value("SELECT assignment FROM idgen.nodes WHERE name = 'a'") == "released"
        b.stop()

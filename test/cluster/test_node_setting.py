"""idgen.node_id, from wherever it is set. A bad value never falls back to node 0."""

import pytest

from harness import raises_sqlstate

NODE = "SELECT node FROM snowflake_decode(snowflake_nextval())"


@pytest.mark.parametrize("preload", ["", "pg_idgen"])
def test_from_the_file(new_server, preload):
    server = new_server({"shared_preload_libraries": preload, "idgen.node_id": "seven"})
    server.execute("SELECT segment_create('t', delta => 10, remainder => -1)")
    for query in [NODE, "SELECT idgen.node_id()", "SELECT segment_next('t')"]:
        with raises_sqlstate("55000", "idgen.node_id"):
            server.value(query)
    assert server.column("SELECT node FROM idgen.snowflake_status") == [None]
    assert server.value("SELECT uuid_version(uuid_v7())") == 7
    server.configure({"idgen.node_id": 7})
    assert server.value(NODE) == 7
    assert server.value("SELECT segment_next('t')") == 7


def test_a_client_cannot_choose_or_remove_the_number(new_server):
    server = new_server({"idgen.node_id": 7})
    server.execute("CREATE ROLE app LOGIN")
    by_option = server.connect(user="app", options="-c idgen.node_id=3")
    by_command = server.connect(user="app")
    by_command.execute("SET idgen.node_id = 3")
    for session in (by_option, by_command):
        with raises_sqlstate("55000", "invalid or forbidden"):
            session.value(NODE)
    server.reload()
    with raises_sqlstate("55000", "invalid or forbidden"):
        by_option.value(NODE)
    assert server.connect(user="app").value(NODE) == 7


def test_per_database(server, db):
    db.execute("CREATE ROLE app LOGIN")
    # This connection has not loaded the library, so it accepts anything.
    db.execute(f"ALTER DATABASE {server.database} SET idgen.node_id = -5")
    with raises_sqlstate("55000", "invalid or forbidden"):
        server.value(NODE)
    db.execute(f"ALTER DATABASE {server.database} SET idgen.node_id = 5")
    assert server.connect(user="app").value(NODE) == 5


def test_connections_with_different_numbers_still_see_rising_ids(server, db):
    db.execute("""SELECT snowflake_create('sony', 'sonyflake'),
                         segment_create('t', delta => 3, remainder => -1)""")
    sessions = {node: server.connect(options=f"-c idgen.node_id={node}") for node in (1, 2)}
    query = """SELECT a, b, c, (snowflake_decode(a)).node,
                      (snowflake_decode(b, 'sonyflake')).node, c % 3
               FROM snowflake_nextval() a, snowflake_nextval('sony') b, segment_next('t') c"""
    for session in sessions.values():
        session.execute("BEGIN")
    turns = [1, 2, 2, 1, 1] * 50
    columns = list(zip(*(sessions[node].row(query) for node in turns)))
    assert all(list(ids) == sorted(set(ids)) for ids in columns[:3])
    assert all(list(nodes) == turns for nodes in columns[3:])


def test_one_dump_on_three_servers_never_collides(new_server):
    original = new_server()
    original.execute("SELECT segment_create('t', step => 10, delta => 3, remainder => -1)")
    original.execute("SELECT segment_advance('t', 3000)")
    dump = original.pg_dump()
    drawn = []
    for node in range(3):
        copy = new_server({"idgen.node_id": node}, extension=False)
        copy.psql(dump)
        drawn += copy.column("SELECT segment_batch('t', 1000)")
    assert sorted(drawn) == list(range(303001, 306001))  # each has skipped the same gap

"""The manual's client code, as the application role: directly, and through PgBouncer."""

import urllib.parse
import uuid
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import harness
from harness import manual, raises_sqlstate, system
from harness.pgbouncer import transaction_pooler

COLUMNS = ["id", "number", "trace", "receipt", "link"]
JDBC_DRIVER = "/usr/share/java/postgresql.jar"


@pytest.fixture(scope="module")
def shop(installation):
    with harness.Server(installation, tcp=True) as server:
        server.psql(manual.snippet("roles"))
        server.psql(manual.snippet("migration"), "-U", "migrator")
        yield server


@pytest.fixture(scope="module")
def pgbouncer(shop):
    with transaction_pooler(shop, "app", pool_size=2) as port:
        yield port


@pytest.fixture(params=["direct", "pgbouncer"])
def port(request, shop):
    return shop.port if request.param == "direct" else request.getfixturevalue("pgbouncer")


def conninfo(port):
    return make_conninfo(host="127.0.0.1", port=port, user="app", dbname="postgres")


def newest(shop):
    return shop.rows(f"SELECT {', '.join(COLUMNS)} FROM orders ORDER BY id DESC LIMIT 1")[0]


def test_the_application_role_only_inserts(shop):
    app = shop.connect(user="app")
    for call in ("segment_create('x')", "segment_drop('orders')", "idgen.key_export('links')"):
        with raises_sqlstate("42501"):
            app.execute(f"SELECT {call}")
    migrator = shop.connect(user="migrator")
    migrator.execute("SELECT segment_create('before')")
    migrator.execute(manual.snippet("default-privileges"))
    migrator.execute("SELECT segment_create('after')")
    assert app.value("SELECT segment_next('after')") == 1
    with raises_sqlstate("42501", "segment_grant('before', 'app')"):
        app.execute("SELECT segment_next('before')")


PSYCOPG = """
import psycopg

with psycopg.connect(conninfo) as connection:
    order = connection.execute(
        "INSERT INTO orders (item) VALUES (%s) RETURNING id, number, trace, receipt, link", ["tea"]
    ).fetchone()
    found = connection.execute(
        "SELECT item FROM orders WHERE receipt = %s", [order[3]]
    ).fetchone()
"""


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_psycopg(shop, port, binary):
    names = {"conninfo": conninfo(port)}
    exec(manual.snippet("psycopg-binary") if binary else PSYCOPG, names)
    order = names["order"]
    assert order == newest(shop) and names["found"] == ("tea",)
    assert [type(value) for value in order] == [int, int, uuid.UUID, str, str]

    with psycopg.connect(conninfo(port), autocommit=True) as connection:
        cursor = connection.cursor(binary=binary)
        for column, value in zip(COLUMNS, order):
            parameter = "%t" if not binary else "%b::ulid" if column == "receipt" else "%b"
            query = f"SELECT id FROM orders WHERE {column} = {parameter}"
            assert cursor.execute(query, [value]).fetchall() == [order[:1]]
        if binary:
            query = "SELECT receipt, receipt::uuid FROM orders WHERE id = %b"
            raw, as_uuid = cursor.execute(query, order[:1]).fetchone()
            assert raw == as_uuid.bytes
            query = "SELECT id FROM orders WHERE receipt = %b::ulid"
            assert cursor.execute(query, [as_uuid]).fetchall() == [order[:1]]


SQLALCHEMY = """
from sqlalchemy import BigInteger, Column, FetchedValue, Text, cast, create_engine, select
from sqlalchemy.dialects.postgresql import UUID
from sqlalchemy.orm import Session, declarative_base
from sqlalchemy.types import UserDefinedType


class ULID(UserDefinedType):
    cache_ok = True

    def get_col_spec(self, **options):
        return "ulid"

    def bind_expression(self, value):
        return cast(value, self)


class Order(declarative_base()):
    __tablename__ = "orders"
    __mapper_args__ = {"eager_defaults": True}  # read them all with RETURNING

    id = Column(BigInteger, primary_key=True, server_default=FetchedValue())
    number = Column(BigInteger, server_default=FetchedValue())
    trace = Column(UUID(as_uuid=True), server_default=FetchedValue())
    receipt = Column(ULID, server_default=FetchedValue())
    link = Column(Text, server_default=FetchedValue())
    item = Column(Text)


engine = create_engine(url)
with Session(engine, expire_on_commit=False) as session, session.begin():
    order = Order(item="tea")
    session.add(order)
    session.flush()
    found = session.scalar(select(Order.item).where(Order.receipt == order.receipt))
"""


def test_sqlalchemy(shop, port):
    names = {"url": f"postgresql+psycopg2://app@127.0.0.1:{port}/postgres", "__name__": "example"}
    exec(SQLALCHEMY, names)
    order, model = names["order"], names["Order"]
    assert tuple(getattr(order, column) for column in COLUMNS) == newest(shop)
    assert names["found"] == "tea"
    with names["Session"](names["engine"]) as session:
        for column in COLUMNS:
            query = names["select"](model).filter_by(**{column: getattr(order, column)})
            assert session.scalars(query).one().receipt == order.receipt
    names["engine"].dispose()


JAVA = """
import java.sql.*;
import java.util.UUID;

public class Example {
    // Often enough for the driver to prepare the statement, and change to binary transfer.
    static void lookUp(Connection connection, String condition, Object value, int type, long id,
                       String receipt) throws SQLException {
        PreparedStatement query =
            connection.prepareStatement("SELECT id, receipt FROM orders WHERE " + condition);
        for (int i = 0; i < 7; i++) {
            query.setObject(1, value, type);
            ResultSet rows = query.executeQuery();
            if (!rows.next() || rows.getLong(1) != id || !rows.getString(2).equals(receipt)) {
                throw new AssertionError(condition);
            }
        }
    }

    public static void main(String[] urls) throws SQLException {
        Connection connection = DriverManager.getConnection(urls[0]);
        PreparedStatement insert = connection.prepareStatement(
            "INSERT INTO orders (item) VALUES (?)", Statement.RETURN_GENERATED_KEYS);
        insert.setString(1, "tea");
        insert.executeUpdate();
        ResultSet order = insert.getGeneratedKeys();
        order.next();
        long id = order.getLong("id");
        long number = order.getLong("number");
        UUID trace = order.getObject("trace", UUID.class);
        String receipt = order.getString("receipt");
        String link = order.getString("link");

        SNIPPET
        found.next();
        System.out.printf("%d %d %s %s %s %s%n", id, number, trace, receipt, link,
                          found.getString(1));

        lookUp(connection, "id = ?", id, Types.BIGINT, id, receipt);
        lookUp(connection, "number = ?", number, Types.BIGINT, id, receipt);
        lookUp(connection, "trace = ?", trace, Types.OTHER, id, receipt);
        lookUp(connection, "trace = ?::uuid", trace.toString(), Types.VARCHAR, id, receipt);
        lookUp(connection, "receipt = ?", receipt, Types.OTHER, id, receipt);
        lookUp(connection, "receipt = ?::ulid", receipt, Types.VARCHAR, id, receipt);
        lookUp(connection, "link = ?", link, Types.VARCHAR, id, receipt);
        Connection untyped = DriverManager.getConnection(urls[0] + "&stringtype=unspecified");
        lookUp(untyped, "receipt = ?", receipt, Types.VARCHAR, id, receipt);
        lookUp(untyped, "id = ?", Long.toString(id), Types.VARCHAR, id, receipt);
    }
}
"""


def test_jdbc(shop, port, tmp_path):
    source = Path(tmp_path, "Example.java")
    source.write_text(JAVA.replace("SNIPPET", manual.snippet("jdbc")))
    # PgBouncer before 1.21 cannot keep prepared statements in transaction mode.
    options = urllib.parse.urlencode({"user": "app", "prepareThreshold": 5 * (port == shop.port)})
    url = f"jdbc:postgresql://127.0.0.1:{port}/postgres?{options}"
    output = system.run("java", "-XX:TieredStopAtLevel=1", "-cp", JDBC_DRIVER, source, url).stdout
    assert output.split() == [*map(str, newest(shop)), "tea"]


def test_clients_that_share_server_connections(pgbouncer):
    options = {"autocommit": True, "prepare_threshold": None}
    clients = [harness.Session.connect(conninfo(pgbouncer), **options) for _ in range(3)]
    with clients[0].transaction(), clients[1].transaction():
        assert len({client.value("SELECT pg_backend_pid()") for client in clients[:2]}) == 2

    rows, backends = [], set()
    for client in clients * 10:
        with client.transaction():
            rows.append(client.row("INSERT INTO orders DEFAULT VALUES RETURNING id, number, trace"))
            current = client.row("SELECT snowflake_currval(), segment_currval('orders')")
            assert current == rows[-1][:2]
            backends.add(client.value("SELECT pg_backend_pid()"))
    for client in clients:
        client.close()
    assert len(backends) == 2
    assert all(list(column) == sorted(set(column)) for column in zip(*rows))

"""A database with every kind of generator and ID, for tests of what an operator does to one."""

from typing import Any

from harness import Session

Rows = list[tuple[Any, ...]]

TAG = "订单's \"no\""

# Names are qualified by {ext}, the extension's schema. The role "app" must exist.
OBJECTS = """
SELECT {ext}.segment_create('订单''s "no"', step => 10, start => 100, delta => 3, remainder => 2,
                            description => 'order numbers');
SELECT {ext}.segment_create('links'), {ext}.segment_create('unused', start => 7);
SELECT {ext}.snowflake_create('events', layout => 'tagged', on_clock_rollback => 'tag',
                              max_wait => '1 day 2 s');
SELECT idgen.key_create('k', description => 'links');
CREATE SCHEMA shop;
CREATE TABLE shop.orders (
    id bigint PRIMARY KEY DEFAULT {ext}.snowflake_nextval(),
    event bigint UNIQUE DEFAULT {ext}.snowflake_nextval('events'),
    number int UNIQUE DEFAULT {ext}.segment_next('订单''s "no"'),
    trace uuid UNIQUE DEFAULT {ext}.uuid_v7(),
    receipt {ext}.ulid UNIQUE DEFAULT {ext}.ulid(),
    link text UNIQUE DEFAULT {ext}.short_code('links', 'k'));
GRANT USAGE ON SCHEMA shop TO app;
GRANT SELECT, INSERT ON shop.orders TO app;
SELECT {ext}.segment_grant('订单''s "no"', 'app'), {ext}.segment_grant('links', 'app'),
       {ext}.snowflake_grant('events', 'app'), idgen.key_grant('k', 'app');
"""

# The generators are put ahead of the clock, so that only a counter keeps a later ID above these.
ROWS = """
SELECT {ext}.snowflake_advance(generator, {ext}.snowflake_min(now() + '20 min', layout))
FROM idgen.snowflake_definitions;
INSERT INTO shop.orders SELECT FROM generate_series(1, 50);
"""

STATE = [
    "SELECT to_jsonb(d) - 'counter' FROM idgen.segment_definitions d ORDER BY biz_tag",
    "SELECT to_jsonb(d) - 'counter' FROM idgen.snowflake_definitions d ORDER BY generator",
    "SELECT name, owner, description, idgen.key_export(name) FROM idgen.keys ORDER BY name",
    """SELECT relname, relowner::regrole::text,
              ARRAY(SELECT unnest(coalesce(relacl, '{}'))::text ORDER BY 1)
       FROM pg_class WHERE relnamespace = 'idgen'::regnamespace ORDER BY relname""",
]


def create(session: Session, ext: str = "public") -> None:
    session.execute(OBJECTS.format(ext=ext))


def fill(session: Session, ext: str = "public") -> None:
    create(session, ext)
    session.execute(ROWS.format(ext=ext))


def definitions(session: Session) -> list[Rows]:
    """With owners, grants and secrets."""
    return [session.rows(query) for query in STATE]


def stored(session: Session) -> Rows:
    return session.rows("SELECT o::text FROM shop.orders o ORDER BY id")


def contents(session: Session) -> tuple[list[Rows], Rows]:
    return definitions(session), stored(session)


def assert_next_ids_are_above(session: Session, ext: str = "public") -> None:
    ids = f"id, event, number, {ext}.short_code_decode(link, 'k')"
    before = session.rows(f"SELECT {ids} FROM shop.orders")
    after = session.row(f"INSERT INTO shop.orders DEFAULT VALUES RETURNING {ids}")
    assert len(before) >= 50
    for column, new in enumerate(after):
        assert new > max(row[column] for row in before)
    assert after[2] % 3 == 2

"""What the tests of failovers, restores and copies share."""

from typing import Any

from harness import Server, wait_until

CREATE = """
    SELECT segment_create('tag'), segment_create('odd', delta => 7, remainder => 3),
           segment_create('unused'),
           snowflake_create('cached', 'baidu,epoch=2024-01-01', cached => true)"""
DRAWS = "segment_next('tag'), segment_next('odd'), snowflake_nextval(), snowflake_nextval('cached')"


def draw(server: Server, count: int = 1) -> tuple[Any, ...]:
    """The last ID of each generator."""
    query = f"SELECT {DRAWS} FROM generate_series(1, {count}) OFFSET {count - 1}"
    return server.rows(query)[0]


def are_above(new: tuple[Any, ...], old: tuple[Any, ...]) -> bool:
    return all(a > b for a, b in zip(new, old, strict=True))


def problems(server: Server) -> list[str]:
    """Less a lead over the clock, which a cached generator has after any burst, and fsync."""
    query = """SELECT problem FROM idgen.health
               WHERE problem !~ 'ahead of the clock' AND object <> 'setting fsync'"""
    return server.column(query)


def max_id(server: Server, tag: str = "tag") -> int:
    return int(server.value("SELECT max_id FROM idgen.segment_status WHERE biz_tag = %s", tag))


def cut_off(primary: Server, standby: Server) -> None:
    """The standby has all that there is so far, and gets no more, but goes on running."""
    primary.execute("SELECT pg_logical_emit_message(true, 'test', '')")
    primary.wait_for_replay(standby)
    standby.configure({"primary_conninfo": None})
    senders = "SELECT count(*) FROM pg_stat_replication WHERE application_name = %s"
    wait_until(lambda: not primary.value(senders, standby.name), "the standby to disconnect")

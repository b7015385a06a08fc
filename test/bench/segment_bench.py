"""Segments under contention, under steady load, and with a tag per tenant."""

from harness import Server

from . import NEXTVAL, NOISE, Bench

TAGS = 10_000


def bench_two_connections(b: Bench) -> None:
    b.db.execute("SELECT segment_create('tag')")
    ours = b.concurrent_calls("segment_next('tag')", 2, 4_000_000)
    theirs = b.concurrent_calls(NEXTVAL, 2, 1_000_000)
    b.compare("two connections on one tag / on one sequence", ours, theirs, speed=4, rounds=5)


def bench_stalls(b: Bench) -> None:
    # A small, fixed step: an adaptive one would leave too few switches to count.
    b.db.execute(
        """SELECT segment_create('tag', step => 100, max_step => 100);
           CREATE TABLE t (id bigint PRIMARY KEY DEFAULT segment_next('tag'))"""
    )
    b.db.execute("INSERT INTO t DEFAULT VALUES")  # the first range has no predecessor to hide it
    status = "SELECT refills, stalls FROM idgen.segment_status"
    before = b.db.row(status)
    b.server.pgbench("INSERT INTO t DEFAULT VALUES", "-M", "prepared", "-c", 4, "-t", 10_000)
    refills, stalls = (new - old for new, old in zip(b.db.row(status), before))
    label = "range switches that stall, with 4 clients inserting"
    b.report(label, stalls / refills * 100, "%", at_most=1, detail=f"{stalls} of {refills}")


def _for_each_tag(b: Bench, function: str) -> None:
    for first in range(0, TAGS, 500):  # a transaction's locks must fit the lock table
        b.db.execute(
            f"SELECT {function}('tag' || n) FROM generate_series({first}, {first + 499}) n"
        )


def _another_in_every_row(b: Bench) -> None:
    """A hundred IDs of each tag in one statement, and the same from the counters as sequences."""
    for count in (TAGS, TAGS // 10):
        b.db.execute(
            f"""CREATE TABLE tenants{count} AS
                SELECT tag, idgen.counter('segment', tag) AS seq
                FROM generate_series(1, {100 * count}) n, concat('tag', n % {count}) tag"""
        )
    for draw in ("segment_next(tag)", "nextval(seq)"):
        many, few = (
            b.statement(f"SELECT {draw} FROM tenants{count} OFFSET {100 * count}", 100 * count)
            for count in (TAGS, TAGS // 10)
        )
        b.compare(f"{draw}, another in every row: 10,000 / 1,000", many, few)


def bench_many_tags(b: Bench) -> None:
    memory = "SELECT generators, bytes FROM idgen.shared_memory()"
    generators_before, bytes_before = b.db.row(memory)
    _for_each_tag(b, "segment_create")
    _for_each_tag(b, "segment_next")
    _, bytes_after = b.db.row(memory)
    b.report("shared memory per tag", (bytes_after - bytes_before) / TAGS, "bytes", at_most=1300)

    with Server(b.server.installation, b.server.settings) as other:
        lone = other.connect()
        lone.execute("CREATE EXTENSION pg_idgen; SELECT segment_create('tag5000')")
        draw = "segment_next('tag5000')"
        label = "a draw among 10,000 tags / on a server with one"
        b.compare(label, b.calls(draw), b.calls(draw, session=lone), cost=NOISE, rounds=15)

    _another_in_every_row(b)

    _for_each_tag(b, "segment_drop")
    generators_left, _ = b.db.row(memory)
    left = generators_left - generators_before
    b.report("left in shared memory once the tags are dropped", left, "tags", at_most=0)

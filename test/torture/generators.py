"""What the campaign draws from, and what each generator promises."""

import dataclasses
import enum
from typing import Any

# Sites: where clients connect. The primary's stays the same through failovers.
PRIMARY = ("primary",)
STEADY_SITE = ("steady",)
MEMBERS = ("sticky", "disposable1", "disposable2")


class Order(enum.Enum):
    """Within what the IDs must rise. Each value names a column of the journal."""

    SITE = "site"  # through restarts and failovers
    LIFE = "life"  # of a server's shared memory
    CONNECTION = "connection"


@dataclasses.dataclass(frozen=True)
class Generator:
    """No ID may come twice from one of these, whichever of its sites gave it."""

    name: str
    draw: str  # an expression for one ID
    order: Order | None = Order.SITE
    batches: tuple[str, ...] = ()  # other queries for {n} IDs
    create: str = ""
    create_on_members: str = ""
    sites: tuple[str, ...] = PRIMARY
    needs: str = ""  # on members: redis, etcd, hub, zookeeper or etcd registry
    width: int = 8  # bytes
    most: int = 200_000  # IDs in one statement
    may_fail_with: tuple[str, ...] = ()
    alter: str = ""  # a call with a place for options
    drop: str = ""
    passing_options: tuple[str, ...] = ()  # for alters that are rolled back
    lasting_options: tuple[str, ...] = ()
    settled: str = ""  # the bound of a reader who polls the rows that it fills in the outbox


def tag(name: str, options: str = "", **traits: Any) -> Generator:
    generator = Generator(
        f"tag {name}",
        f"segment_next('{name}')",
        batches=(f"SELECT segment_batch('{name}', {{n}})",),
        create=f"SELECT segment_create('{name}'{options and ', '}{options})",
        most=300_000,
        alter=f"SELECT segment_alter('{name}', {{}})",
        drop=f"SELECT segment_drop('{name}')",
        passing_options=("step => 3, max_step => 3", "delta => 5, remainder => 4"),
        lasting_options=("prefetch_at => 0", "prefetch_at => 0.1", "prefetch_at => 1"),
    )
    return dataclasses.replace(generator, **traits)


def snowflake(name: str, options: str = "", **traits: Any) -> Generator:
    generator = Generator(
        f"snowflake {name}",
        f"snowflake_nextval('{name}')",
        batches=(f"SELECT snowflake_batch({{n}}, '{name}')",),
        create=f"SELECT snowflake_create('{name}'{options and ', '}{options})",
        alter=f"SELECT snowflake_alter('{name}', {{}})",
        drop=f"SELECT snowflake_drop('{name}')",
        passing_options=("cached => true", "on_clock_rollback => 'offset', max_drift => '0'"),
        lasting_options=tuple(f"reserve_ahead => '{ms} ms'" for ms in (0, 20, 1000, 3000)),
    )
    return dataclasses.replace(generator, **traits)


def uuid(function: str, order: Order | None) -> Generator:
    return Generator(function, f"{function}()::uuid", order, width=16)


def reservation(name: str) -> str:
    return f"SELECT generate_series(first_id, last_id, delta) FROM segment_reserve('{name}', {{n}})"


CLOCK_BEHIND = ("55000",)

STEP_1 = tag("step_1", "step => 1, max_step => 1", most=1000)
OUTBOX = tag("outbox", "step => 10, max_step => 1000", most=1000,
             settled="segment_settled('outbox')")
LOCAL = (
    STEP_1,
    OUTBOX,
    # Plain nextval()'s own values could repeat, so they are not recorded.
    Generator("sequence", "segment_nextval('sequence')", most=20_000,
              settled="sequence_settled('sequence')",
              create="CREATE SEQUENCE sequence INCREMENT 3; SELECT segment_nextval('sequence')",
              batches=("SELECT segment_nextval('sequence') FROM generate_series(1, {n}) "
                       "WHERE (SELECT nextval('sequence')) > 0",)),
    tag("default"),
    tag("cache", "cache => 50, max_step => 20000", order=Order.CONNECTION),
    tag("residue", "delta => 7, remainder => 3, step => 10, max_step => 5000"),
    tag("reserve", "step => 100", batches=(reservation("reserve"),)),
    snowflake("default", create="", alter=""),
    # With a short sequence, it borrows ticks and waits for the clock.
    snowflake("offset", "'js,sequence=4', max_drift => '20 ms', spread => false", most=1000),
    snowflake("wait", "on_clock_rollback => 'wait', max_wait => '300 ms', spread => false",
              may_fail_with=CLOCK_BEHIND),
    snowflake("error", "on_clock_rollback => 'error', spread => false", may_fail_with=CLOCK_BEHIND),
    snowflake("tag", "'tagged,rollbacks=6,node=4', on_clock_rollback => 'tag', spread => false"),
    snowflake("cached", "'baidu,time=30,node=20,epoch=2024-01-01', cached => true"),
    uuid("uuid_v1", None),
    uuid("uuid_v4", None),
    uuid("uuid_v6", Order.LIFE),
    uuid("uuid_v7", Order.LIFE),
    uuid("ulid", Order.LIFE),
    uuid("ulid_random", None),
)

# Their gaps are small, so that only the skip for the time away can cover what is lost.
STEADY = (
    tag("steady", "max_step => 1000", sites=STEADY_SITE, alter="", batches=()),
    Generator("steady sequence", "segment_nextval('steady')", sites=STEADY_SITE,
              create="CREATE SEQUENCE steady"),
    # A day has 10,800 IDs, and each step of the load takes it 9 hours ahead of the clock.
    snowflake("steady", "'time=40,node=1,sequence=1,tick=16s,epoch=2024-01-01', cached => true",
              sites=STEADY_SITE, alter="", batches=()),
)

SOURCE_DOWN = ("08001",)
# The registry is down, every number has a holder, the name still has one, or the clock is doubted.
NO_NODE_NUMBER = ("08006", "53400", "55006", "55000")

REMOTE = (
    tag("redis", needs="redis", create="", sites=MEMBERS, may_fail_with=SOURCE_DOWN, most=50_000,
        create_on_members="SELECT segment_create('redis', step => 50, max_step => 5000, "
                          "source => 'redis'), idgen.source_init('redis')"),
    tag("etcd", needs="etcd", create="", sites=MEMBERS, may_fail_with=SOURCE_DOWN, most=20_000,
        create_on_members="SELECT segment_create('etcd', step => 500, max_step => 5000, "
                          "source => 'etcd'), idgen.source_init('etcd')"),
    # The primary is the hub, and its own clients draw from the same tag.
    tag("hub", needs="hub", sites=PRIMARY + MEMBERS, may_fail_with=SOURCE_DOWN, most=50_000,
        create_on_members="SELECT segment_create('hub', step => 50, max_step => 5000, "
                          "source => 'hub')"),
)
# A server has one registry, so a campaign takes one of these.
REGISTERED = tuple(
    # Without spread, two servers with one number would collide at once.
    snowflake(name, needs=needs, create="", sites=MEMBERS, may_fail_with=NO_NODE_NUMBER,
              most=20_000, create_on_members=f"SELECT snowflake_create('{name}', spread => false)")
    for name, needs in [("zookeeper", "zookeeper"), ("etcd", "etcd registry")]
)

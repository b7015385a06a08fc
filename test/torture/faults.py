"""The faults. Each is over, and its servers are back, when it returns."""

import contextlib
import dataclasses
import random
import signal
import time
from datetime import datetime, timedelta, timezone
from typing import Callable, Iterator

import psycopg

from harness import Server, scratch_directory, wait_until
from harness.etcd import Etcd
from harness.redis_server import Redis
from harness.system import send_signal
from harness.zookeeper import ZooKeeper

from . import steady
from .client import APPLICATION, LIFE, Client
from .cluster import Cluster
from .generators import MEMBERS, STEADY_SITE, Generator
from .journal import Journal
from .workload import Mode, Workload, rows_query

CLOCK_STEPS = (0.002, 0.05, 0.25, 1.5, 10.0, 3600.0)
CLIENTS = f"FROM pg_stat_activity WHERE application_name = '{APPLICATION}'"


@dataclasses.dataclass
class Scene:
    cluster: Cluster
    workload: Workload
    generators: tuple[Generator, ...]
    clients: dict[str, Client]  # by site; the faults' own
    journal: Journal  # of those clients
    rng: random.Random = dataclasses.field(default_factory=random.Random)


Fault = Callable[[Scene], None]


def _kill_one_backend(server: Server) -> None:
    life = wait_until(lambda: server.column(LIFE), "the checkpointer")
    query = f"SELECT pid {CLIENTS} ORDER BY state LIMIT 1"

    def is_reborn() -> bool:
        # Again if need be: the victim may have been about to disconnect.
        with contextlib.suppress(psycopg.OperationalError), server.connect() as session:
            if (now := session.column(LIFE)) != life:
                return bool(now)
            send_signal(session.column(query), signal.SIGKILL)
        return False

    wait_until(is_reborn, "recovery from a backend's death", timeout=120)


def kill_backend(scene: Scene) -> None:
    _kill_one_backend(scene.cluster.primary)


def kill_postmaster(scene: Scene) -> None:
    """With nothing but the draws themselves left to flush their reservations."""
    primary = scene.cluster.primary
    wal_writer = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
    with scene.workload.mode(Mode.NO_COMMITS):
        send_signal(primary.column(wal_writer), signal.SIGSTOP)
        scene.workload.let_run("primary", 30, at_most=0.5)
        primary.kill()
    if scene.rng.random() < 0.3:
        step_clock_back(scene)
    primary.start()


def restart_server(scene: Scene) -> None:
    scene.cluster.primary.restart(scene.rng.choice(("fast", "immediate")))


def _interrupt_refills(scene: Scene, function: str) -> None:
    """Each ID of a step of 1 is a refill. A frozen standby keeps the callers in its last part."""
    standby = scene.cluster.standby if scene.rng.random() < 0.5 else None
    query = f"""SELECT count({function}(pid)) {CLIENTS} AND state = 'active'
                AND (query LIKE '%step_1%' OR {bool(standby)} AND wait_event_type = 'Extension')"""
    with scene.cluster.primary.connect() as session, scene.workload.mode(Mode.REFILLS):
        if standby:
            scene.workload.let_run("primary", 1, at_most=10)  # lest all be stuck in a commit
            standby.freeze()
        time.sleep(scene.rng.uniform(0, 0.05))
        wait_until(lambda: session.value(query), "a backend in mid-refill")
        # And at whoever is in the middle of a large batch.
        session.execute(f"SELECT {function}(pid) {CLIENTS} AND query LIKE '%string_agg%'")
        if standby:
            standby.thaw()


def cancel_in_mid_refill(scene: Scene) -> None:
    _interrupt_refills(scene, "pg_cancel_backend")


def terminate_in_mid_refill(scene: Scene) -> None:
    _interrupt_refills(scene, "pg_terminate_backend")


def step_clock_back(scene: Scene) -> None:
    scene.cluster.step_clock(-scene.rng.choice(CLOCK_STEPS))


def step_clock_forward(scene: Scene) -> None:
    """Past every earlier reading, so that the policies wait and error can go on."""
    scene.cluster.step_clock(scene.cluster.clock_debt + scene.rng.choice(CLOCK_STEPS))


def _standby(scene: Scene) -> Server:
    with scene.workload.at_leisure():
        return scene.cluster.need_standby()


def freeze_standby(scene: Scene) -> None:
    standby = _standby(scene)
    standby.freeze()
    time.sleep(scene.rng.uniform(0.05, 0.5))
    standby.thaw()


def _leave_standby_behind(scene: Scene) -> None:
    """Ends the primary. The standby has only what it acknowledged, and its clock may be slow."""
    standby = _standby(scene)
    with scene.workload.mode(Mode.NO_COMMITS):
        scene.workload.let_run("primary", 20, at_most=2)
        standby.freeze()
        scene.workload.let_run("primary", 30, at_most=0.5)
        scene.cluster.primary.crash()
    # Merely thawed, it would find the rest of the log waiting in its socket.
    standby.kill()
    standby.start()
    if scene.rng.random() < 0.5:
        step_clock_back(scene)


def promote_standby(scene: Scene) -> None:
    _leave_standby_behind(scene)
    scene.cluster.fail_over()


def _leave_asynchronous_standby_behind(scene: Scene) -> None:
    with scene.workload.at_leisure():
        scene.cluster.make_standby_asynchronous()
    _leave_standby_behind(scene)


def promote_async_standby(scene: Scene) -> None:
    _leave_asynchronous_standby_behind(scene)
    scene.cluster.fail_over()


def promote_twice(scene: Scene) -> None:
    """The second failover loses the skips of the first, and the IDs that were drawn after them."""
    cluster = scene.cluster
    _leave_asynchronous_standby_behind(scene)
    # The clients would go beyond a gap, so only this fault draws from the server in between.
    cluster.fail_over(admits_clients=False)
    cluster.standby = cluster.primary.standby(fake_clock=True)
    cluster.primary.wait_for_replay(cluster.standby)
    cluster.standby.stop()

    socket = scratch_directory() / "primary"
    socket.symlink_to(cluster.primary.directory)
    with contextlib.closing(Client(socket, scene.journal)) as client:
        for generator in (one for one in scene.generators if "primary" in one.sites):
            wait_until(client.connect, "a connection")
            client.draw(generator, rows_query(generator, 5, scene.rng))
    cluster.primary.crash()
    cluster.standby.start()
    cluster.fail_over()


def _lose_steady_days(scene: Scene, in_place: bool, times: int) -> None:
    (site,) = STEADY_SITE
    client = scene.clients[site]

    def draw(count: int) -> None:
        for generator in (one for one in scene.generators if one.sites == STEADY_SITE):
            query = rows_query(generator, count, scene.rng)
            wait_until(lambda: client.connect() and client.draw(generator, query)[1], query)

    with scene.workload.at_leisure():
        days = scene.rng.choice((0.5, 1, 3))
        steady.lose_days(scene.cluster.servers[site], draw, days, in_place, times)


def roll_back_snapshot(scene: Scene) -> None:
    _lose_steady_days(scene, in_place=True, times=1)


def restore_old_backup_twice(scene: Scene) -> None:
    _lose_steady_days(scene, in_place=False, times=2)


def _change(scene: Scene, statement: Callable[[Generator], str], draws: bool, end: str) -> None:
    generator = scene.rng.choice([one for one in scene.generators if one.alter])
    client = scene.clients[scene.rng.choice(generator.sites)]
    change = statement(generator)
    wait_until(
        lambda: client.connect() and client.execute("BEGIN") and client.execute(change), change
    )
    if draws:
        client.draw(generator, rows_query(generator, 40, scene.rng))
    client.execute(end)
    client.close()


def roll_back_alter(scene: Scene) -> None:
    """After drawing under it."""
    choose = scene.rng.choice
    _change(scene, lambda one: one.alter.format(choose(one.passing_options)), True, "ROLLBACK")


def commit_alter(scene: Scene) -> None:
    choose = scene.rng.choice
    _change(scene, lambda one: one.alter.format(choose(one.lasting_options)), True, "COMMIT")


def roll_back_drop(scene: Scene) -> None:
    _change(scene, lambda one: one.drop, False, "ROLLBACK")


def _take_down(scene: Scene, service: Redis | ZooKeeper | Etcd) -> None:
    service.kill()
    time.sleep(scene.rng.uniform(0, 0.6))
    if scene.rng.random() < 0.3:
        end_member(scene)
    with scene.workload.at_leisure():
        service.start()


def kill_redis(scene: Scene) -> None:
    _take_down(scene, scene.cluster.redis)


def kill_zookeeper(scene: Scene) -> None:
    _take_down(scene, scene.cluster.zookeeper)


def kill_etcd(scene: Scene) -> None:
    _take_down(scene, scene.cluster.etcd)


def end_etcd_member(scene: Scene) -> None:
    """It is killed or frozen for long enough that the others would elect a new leader."""
    member = scene.rng.choice(scene.cluster.etcd.members)
    scene.rng.choice([member.kill, member.freeze])()
    with scene.workload.at_leisure():
        time.sleep(scene.rng.uniform(0.5, 2))
        member.thaw()
        scene.cluster.etcd.start()


def _some_member(scene: Scene) -> Server:
    return scene.cluster.servers[scene.rng.choice(MEMBERS)]


def end_member(scene: Scene) -> None:
    """After a clean stop its node number is free at once, and otherwise once its session ends."""
    member = _some_member(scene)
    match scene.rng.randrange(4):
        case 0:
            _kill_one_backend(member)
        case 1:
            member.kill()
            member.start()
        case _:
            member.restart()


def step_member_clock(scene: Scene) -> None:
    """To within idgen.max_clock_skew of its peers, or it would only refuse to draw."""
    skew = timedelta(seconds=scene.rng.uniform(-2, 2))
    _some_member(scene).clock.set(datetime.now(timezone.utc) + skew)


def terminate_workers(scene: Scene) -> None:
    """Those that talk to sources and to the registry."""
    member = _some_member(scene)
    query = """SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
               WHERE backend_type LIKE 'pg_idgen%'"""
    wait_until(lambda: member.value(query), "a background worker")


LOCAL_FAULTS: tuple[Fault, ...] = (
    kill_backend,
    kill_postmaster,
    kill_postmaster,
    restart_server,
    *[cancel_in_mid_refill, terminate_in_mid_refill, step_clock_back, step_clock_forward] * 2,
    step_clock_forward,
    freeze_standby,
    promote_standby,
    promote_async_standby,
    promote_twice,
    roll_back_alter,
    roll_back_alter,
    commit_alter,
    roll_back_drop,
)


def deck_for(generators: tuple[Generator, ...]) -> tuple[Fault, ...]:
    needs = {one.needs for one in generators}
    deck = LOCAL_FAULTS
    deck += (end_member, end_member, step_member_clock, terminate_workers) if any(needs) else ()
    if any(one.sites == STEADY_SITE for one in generators):
        deck += (roll_back_snapshot, restore_old_backup_twice)
    deck += (kill_redis,) if "redis" in needs else ()
    deck += (kill_zookeeper,) if "zookeeper" in needs else ()
    deck += (kill_etcd, end_etcd_member) if "etcd" in needs else ()
    return deck


def schedule(seed: int, faults: tuple[Fault, ...]) -> Iterator[tuple[Fault, random.Random]]:
    """Deals the faults like a deck of cards, so that a short run has every kind too."""
    rng = random.Random(seed)
    while True:
        for fault in rng.sample(faults, len(faults)):
            # Its own random numbers, so that how many it uses does not change the rest.
            yield fault, random.Random(rng.getrandbits(64))

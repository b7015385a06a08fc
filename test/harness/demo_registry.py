"""The part of "make demo-cluster" in which a registry gives out Snowflake node numbers."""

import contextlib
import signal

from .checks import wait_until
from .installation import install
from .registry import Load, Registry, worker_pid
from .server import Server
from .system import Failure, send_signal
from .zookeeper import has_zookeeper_module


def demo_registry(count: int) -> None:
    kind = "zookeeper" if has_zookeeper_module(install()) else "hub"
    print(f"\n== Three throwaway servers draw Snowflake IDs, with node numbers from {kind}\n")
    with contextlib.ExitStack() as stack:
        registry = Registry(kind)
        stack.callback(registry.service.destroy)
        shared = {"idgen.node_registry": registry.new_uri(), "idgen.node_range": "0-3"}
        servers = []
        for name, assignment in zip("abc", ("sticky", "disposable", "disposable")):
            own = {"idgen.node_name": name, "idgen.node_assignment": assignment}
            servers.append(stack.enter_context(Server(settings=shared | own)))
            servers[-1].execute("CREATE EXTENSION pg_idgen")
        a, b, c = servers

        with Load(servers) as load:

            def survive(fault: str, *survivors: Server) -> None:
                load.await_progress(*survivors)
                print(f"{load.total:>12,} IDs: {fault}")

            survive("each server has taken a number")
            registry.service.kill()
            survive("the registry is killed, and the sticky server goes on", a)
            registry.revive()
            a.kill()
            a.start()
            survive("the registry is back; the sticky server was killed, and has its number again")
            send_signal([worker_pid(b)], signal.SIGKILL)
            survive("a worker was killed, and its disposable server has taken a new number")
            b.freeze()
            c.restart()
            survive("a server is frozen; another restarted, and took a free number again", a, c)
            b.thaw()
            load.pause = 0
            wait_until(lambda: load.total >= count, "the rest of the IDs", timeout=400)

        print("\n" + a.psql("SELECT node, name, assignment, live FROM idgen.nodes", "-Pfooter=off"))
        if load.errors or load.duplicates():
            raise Failure(f"{load.duplicates()} duplicates; errors: {load.errors}")
        print(f"{load.total:,} IDs and no duplicate.")

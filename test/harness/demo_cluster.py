"""A tour of the ways in which several servers share IDs; "make demo-cluster" runs it."""

from .demo_registry import demo_registry
from .fleet import HubRoute, RedisRoute, Route, draw_through_faults
from .installation import install
from .redis_server import has_redis_module

IDS_PER_ROUTE = 10_000_000


def routes() -> list[Route]:
    if has_redis_module(install()):
        return [RedisRoute(), HubRoute()]
    print("Redis is left out: this PostgreSQL's compiler has no hiredis.")
    return [HubRoute()]


def demo_cluster() -> None:
    for route in routes():
        print(f"\n== Three throwaway servers draw {route.expression} through {route.name}\n")
        drawn = draw_through_faults(route, IDS_PER_ROUTE)
        print(f"\n{drawn:,} IDs and no duplicate. Each client's IDs kept rising.")
    demo_registry(IDS_PER_ROUTE)
    print("\nThe servers are stopped and their files are removed.")

"""A server under days of steady load, which loses some of those days.

The other faults' clients come in bursts, which no skip for the time away could cover. So this
server has only the one client, and its clock moves by hours.
"""

import shutil
from typing import Callable

from harness import Server

HOURS_PER_STEP = 12
IDS_PER_STEP = 4000


def run_days(server: Server, draw: Callable[[int], object], days: float) -> None:
    for _ in range(round(days * 24 / HOURS_PER_STEP)):
        server.clock.step(HOURS_PER_STEP * 3600)
        draw(IDS_PER_STEP)


def lose_days(
    server: Server, draw: Callable[[int], object], days: float, in_place: bool, times: int = 1
) -> None:
    """Takes a snapshot after a steady week, and so many times goes on and is rolled back to it."""
    run_days(server, draw, 8)
    server.crash()
    snapshot = server.snapshot()
    for _ in range(times):
        server.start()
        draw(1)  # a steady load makes its skip now, and not when the next step's IDs come at once
        run_days(server, draw, days)
        server.crash()
        server.roll_back(snapshot, in_place)
    server.start()
    draw(IDS_PER_STEP)
    shutil.rmtree(snapshot)

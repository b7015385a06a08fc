"""Builds with a planted fault, for showing that a test can fail."""

from harness import Installation, install

DECISION = "src/core/history/decision.cpp"
DURABILITY = "src/generator/counter/durability.cpp"
STANDBYS = "src/generator/history/standbys.cpp"


def without_flush() -> Installation:
    return install(variant="no-flush", edits=((DURABILITY, "    XLogFlush(lsn);\n", ""),))


def without_standby_wait() -> Installation:
    edit = (DURABILITY, "if (!SyncRepRequested()) {", "if (true) {")
    no_patience = (STANDBYS, "kDefaultWait, 0,", "0 * kDefaultWait, 0,")
    return install(variant="no-standby-wait", edits=(edit, no_patience))


def without_skip() -> Installation:
    edit = (DECISION, "if (!gap.is_needed()) {", "if (true) {")
    return install(variant="no-skip", edits=(edit,))


def with_one_skip_for_two_failovers() -> Installation:
    return install(variant="one-skip", edits=((DECISION, "kMostGaps = 1000", "kMostGaps = 1"),))


def without_skip_for_time_away() -> Installation:
    edit = (DECISION, "constexpr double kMost = 9e18;", "constexpr double kMost = 0;")
    return install(variant="no-time-away", edits=(edit,))

"""Builds with a planted fault, for showing that a test can fail."""

from harness import Installation, install

ASSESSMENT = "src/generator/history/assessment.cpp"
DURABILITY = "src/generator/counter/durability.cpp"


def without_flush() -> Installation:
    return install(variant="no-flush", edits=((DURABILITY, "    XLogFlush(lsn);\n", ""),))


def without_standby_wait() -> Installation:
    edit = (DURABILITY, "if (!SyncRepRequested()) {", "if (true) {")
    return install(variant="no-standby-wait", edits=(edit,))


def without_skip() -> Installation:
    edit = (ASSESSMENT, "assessment.skips_due += change.count;", "")
    return install(variant="no-skip", edits=(edit,))


def with_one_skip_for_two_failovers() -> Installation:
    edit = (ASSESSMENT, "skips_due += change.count;", "skips_due += change.count > 0;")
    return install(variant="one-skip", edits=(edit,))

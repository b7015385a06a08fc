"""Builds with a planted fault, for showing that a test can fail."""

from harness import Installation, install

DURABILITY = "src/generator/durability.cpp"


def without_flush() -> Installation:
    return install(variant="no-flush", edits=((DURABILITY, "    XLogFlush(lsn);\n", ""),))


def without_standby_wait() -> Installation:
    edit = (DURABILITY, "if (!SyncRepRequested()) {", "if (true) {")
    return install(variant="no-standby-wait", edits=(edit,))

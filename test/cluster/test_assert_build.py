"""What ASSERT=1 builds catches a failed Assert and undefined behaviour, and the run then fails."""

import os

import psycopg
import pytest

import harness
from harness import crashes
from harness.system import Failure

pytestmark = pytest.mark.skipif(not os.environ.get("ASSERT"), reason="needs ASSERT=1")

MAGIC = "PG_MODULE_MAGIC;"
FAULTS = """
IDGEN_FUNCTION(planted_assert) {
    Assert(PG_GETARG_INT32(0) == 0);
    PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}
IDGEN_FUNCTION(planted_overflow) {
    PG_RETURN_INT32(PG_GETARG_INT32(0) + PG_INT32_MAX);
}
"""


def test_every_library_is_instrumented(installation):
    libraries = installation.directory("pkglibdir").glob("pg_idgen*")
    plain = [one.name for one in libraries if b"__ubsan_handle_" not in one.read_bytes()]
    # That one is a table of libpq's functions, with no operation to check.
    assert plain == ["pg_idgen_hub.so"]


@pytest.mark.parametrize(
    "symbol, report",
    [("planted_assert", "TRAP: "), ("planted_overflow", "runtime error: signed integer overflow")],
)
def test_a_planted_fault_fails_the_run(new_server, symbol, report):
    planted = harness.install(variant="planted", edits=(("src/module.cpp", MAGIC, MAGIC + FAULTS),))
    server = new_server(installation=planted)
    server.execute(f"CREATE FUNCTION f(int) RETURNS int AS 'pg_idgen', '{symbol}' LANGUAGE c")
    server.execute("SELECT f(0)")
    crashes.require_none()

    with pytest.raises(psycopg.OperationalError):
        server.execute("SELECT f(1)")
    server.destroy()
    with pytest.raises(Failure, match=report):
        crashes.require_none()

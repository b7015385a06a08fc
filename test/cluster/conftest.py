"""Fixtures for tests on real servers; see docs/contributing/."""

import itertools
import os
import re
import signal

import pytest
from psycopg import sql

import harness
from harness import crashes
from harness.skips import NEEDS_DEBIAN

DEFAULT_TIMEOUT = 300
_database_numbers = itertools.count(1)


def pytest_configure():
    # Unwind on SIGTERM as on Ctrl-C, so that the fixtures stop their servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("debian") and not harness.install().is_debians:
        pytest.skip(NEEDS_DEBIAN)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item):
    """Fail a test that hangs."""
    marker = item.get_closest_marker("timeout")
    seconds = marker.args[0] if marker else DEFAULT_TIMEOUT
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"still running after {seconds} s"))
    signal.alarm(seconds)
    yield
    signal.alarm(0)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Show the end of each server's log with a failure."""
    report = (yield).get_result()
    if report.failed:
        for server, start in getattr(item, "funcargs", {}).get("_logs", []):
            for one in [server, *server.standbys]:
                if one.log_file.exists():
                    lines = one.log()[start if one is server else 0:].splitlines()
                    report.sections.append((f"log of {one.name}", "\n".join(lines[-40:])))


@pytest.fixture(autouse=True)
def _no_crashes():
    """Covers every server of this process, whoever made it."""
    yield
    crashes.require_none()


@pytest.fixture
def _logs():
    """The test's servers, each with the place where its log began."""
    return []


def install_or_skip(version):
    try:
        return harness.install(version)
    except harness.Unavailable as reason:
        pytest.skip(str(reason))


def release_or_skip(version):
    try:
        return harness.install_release(version)
    except harness.Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def installation():
    return harness.install()


@pytest.fixture(scope="session", params=harness.releases.COMMITS)
def release(request):
    """Each earlier release's version."""
    return request.param


@pytest.fixture(scope="session")
def released(release):
    """A real installation of that release."""
    return release_or_skip(release)


@pytest.fixture(scope="session")
def _shared_server(installation):
    with harness.Server(installation) as server:
        yield server


@pytest.fixture
def server(_shared_server, _logs):
    """The shared server, aimed at a fresh database with the extension. Do not stop or configure it.

    Databases and roles that the test creates are dropped afterwards.
    """
    shared = _shared_server
    log_start = len(shared.log())
    _logs.append((shared, log_start))
    shared.database = f"test_{os.getpid()}_{next(_database_numbers)}"
    shared.create_database(shared.database)
    yield shared
    shared.close_sessions()
    shared.wait_until_ready()
    with shared.connect(dbname="postgres") as session:
        databases = "SELECT datname FROM pg_database WHERE oid >= 16384"
        for name in session.column(databases):
            session.execute(sql.SQL("DROP DATABASE {} (FORCE)").format(sql.Identifier(name)))
        for name in session.column("SELECT rolname FROM pg_roles WHERE oid >= 16384"):
            role = sql.Identifier(name)
            session.execute(sql.SQL("DROP OWNED BY {0}; DROP ROLE {0}").format(role))
    assert not re.findall(r"was terminated by signal.*", shared.log()[log_start:])


@pytest.fixture
def db(server):
    """A superuser's session in that fresh database."""
    return server.connect()


@pytest.fixture
def new_server(_logs):
    """Makes private, running servers, with the extension in database "postgres"."""
    servers = []

    def make(settings=None, *, extension=True, version=None, installation=None, **options):
        installation = installation or (install_or_skip(version) if version else harness.install())
        server = harness.Server(installation, settings, **options)
        servers.append(server)
        _logs.append((server, 0))
        server.start()
        if extension:
            server.execute("CREATE EXTENSION pg_idgen")
        return server

    yield make
    for server in servers:
        server.destroy()

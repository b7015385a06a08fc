"""Databases with the stand-in, owned by the ordinary role "owner"."""

from collections.abc import Iterator

import pytest

from harness import Server, Session
from harness.installation import Installation

ROLES = "CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN; CREATE ROLE stranger LOGIN"


@pytest.fixture(scope="module", name="_shared_server")
def quick_server(installation: Installation) -> Iterator[Server]:
    """These tests drop many databases, and each drop would wait for the disk."""
    with Server(installation, {"fsync": "off"}) as server:
        yield server


def standin_text(server: Server) -> str:
    folder = server.installation.directory("sharedir") / "extension"
    return (folder / "pg_idgen_standin.sql").read_text()


def owned_database(server: Server, name: str, functions: str) -> Session:
    """The owner's session in a new database with the "extension", the "standin" or "nothing"."""
    if not server.value("SELECT to_regrole('owner')"):
        server.execute(ROLES)
    server.execute(f"CREATE DATABASE {name} OWNER owner")
    if functions == "extension":
        server.connect(dbname=name).execute("CREATE EXTENSION pg_idgen")
    session = server.connect(dbname=name, user="owner")
    if functions == "standin":
        session.execute(standin_text(server))
    return session

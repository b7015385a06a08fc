"""Databases with the stand-in, owned by the ordinary role "owner"."""

from harness import Server, Session

ROLES = "CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN; CREATE ROLE stranger LOGIN"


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

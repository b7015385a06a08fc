"""What the stand-in's functions cost, as multiples of the extension's."""

from . import Bench

CALLS = 20_000


def bench_draws(b: Bench) -> None:
    b.server.create_database("standin", extension=False)
    file = b.server.installation.directory("sharedir") / "extension/pg_idgen_standin.sql"
    with b.server.connect(dbname="standin") as standin:
        standin.execute(file.read_text())
        for session in (standin, b.db):
            session.execute("SELECT segment_create('tag'); CREATE SEQUENCE numbers")
        for call in (
            "segment_next('tag')", "segment_nextval('numbers')", "snowflake_nextval()", "uuid_v7()"
        ):
            ours = b.calls(call, CALLS, session=standin)
            b.compare(f"{call}: stand-in / extension", ours, b.calls(call), rounds=5)
    b.db.execute("DROP DATABASE standin (FORCE)")

"""What a schema-only dump keeps of the definitions."""

import re

from harness import raises_sqlstate

MIGRATIONS = """
    SELECT segment_create('o', start => 40), snowflake_create('s', max_wait => '3 s'),
           series_create('inv', 'INV-{N}');
    CREATE TABLE invoices (number text, o bigint DEFAULT segment_next('o'));
    SELECT series_attach('inv', 'invoices', 'number');
"""
INSERT = "INSERT INTO invoices DEFAULT VALUES RETURNING *"


def restore(server, *options):
    dump = server.pg_dump("--schema-only", *options)
    server.create_database("copy", extension=False)
    server.psql(dump, "-d", "copy")
    return server.connect(dbname="copy")


def test_two_machines_give_the_same_text(server, new_server):
    def dump(one, style):
        one.execute(f"SET IntervalStyle = {style}; {MIGRATIONS}")
        return re.sub(r"\\(un)?restrict .*", "", one.pg_dump("--schema-only"))

    assert dump(server, "postgres") == dump(new_server(), "iso_8601")


def test_a_comment_cannot_take_the_definition_away(server, db):
    db.execute(MIGRATIONS)
    with raises_sqlstate("55000", "cannot change the comment"):
        db.execute("COMMENT ON SEQUENCE idgen.seg_o IS 'mine'")
    assert restore(server).row(INSERT) == ("INV-1", 40)


def test_the_hints_work_after_a_restore_without_comments(server, db):
    db.execute(MIGRATIONS)
    copy = restore(server, "--no-comments")
    hints = " ".join(copy.column("SELECT hint FROM idgen.health"))
    assert "series_create()" in hints and "segment_create()" in hints
    copy.execute(MIGRATIONS.split(";")[0])
    copy.execute("SELECT idgen.resync()")
    assert copy.rows("TABLE idgen.health") == []
    assert copy.row(INSERT) == ("INV-1", 40)

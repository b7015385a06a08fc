"""Every example in the manual runs, and does what the manual says."""

import ast
import re

import pytest

from every_function import EXTENSIONS
from harness import ROOT, manual
from harness.system import Failure

PROGRAM_LANGUAGES = ("python", "java", "ruby", "js", "javascript", "ts", "prisma")
each_page = pytest.mark.parametrize("page", manual.pages(), ids=lambda page: page.name)


@each_page
def test_page_runs(new_server, page):
    # A private server, since a page may create roles or change settings.
    manual.run_page(new_server(extension=False), page)


def names_fetched_by(test_file):
    calls = [node for node in ast.walk(ast.parse(test_file.read_text())) if type(node) is ast.Call]
    return {
        call.args[0].value
        for call in calls
        if ast.unparse(call.func).endswith(("snippet", "named_block"))
        and type(call.args[0]) is ast.Constant
    }


@each_page
def test_other_examples_are_run_by_the_test_that_they_name(page):
    for block in manual.blocks(page):
        if block.name:
            assert manual.named_block(block.name) == block
            fetched = names_fetched_by(ROOT / "test/cluster" / block.test)
            assert block.name in fetched, f"{block.place}: {block.test} does not use it"
        elif page.name != "development.md":
            assert block.language not in PROGRAM_LANGUAGES, f"{block.place}: no test runs it"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", manual.FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https:)(.*?)\)", manual.FENCE.sub("", page.read_text())):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists() and (not anchor or anchor in anchors_of(path)), target


MEMBERS = """
    SELECT coalesce(o.name, (SELECT proname FROM pg_proc WHERE oid = objid)),
           obj_description(objid, classid::regclass::name), o.schema
    FROM pg_depend, pg_identify_object(classid, objid, 0) o
    WHERE deptype = 'e' AND refobjid IN (SELECT oid FROM pg_extension WHERE extname ~ '^pg_idgen')
      AND o.type IN ('function', 'aggregate', 'view', 'table', 'sequence', 'type',
                     'foreign-data wrapper')
      AND NOT EXISTS (SELECT FROM pg_type WHERE oid = objid AND (typelem <> 0 OR typrelid IN (
          SELECT oid FROM pg_class WHERE relkind <> 'c')))"""


def test_everything_has_a_comment_and_is_internal_or_in_the_manual(db):
    db.execute(f"LOAD 'pg_idgen'; {EXTENSIONS}")
    settings = db.rows("SELECT name, short_desc, NULL FROM pg_settings WHERE name LIKE 'idgen.%%'")
    objects = db.rows(MEMBERS) + settings
    public = {name for name, _, schema in objects if schema != "idgen_internal"}
    assert {"segment_next", "health", "ulid", "idgen.node_id", "nanoid", "gen_ulid"} <= public
    assert [name for name, comment, _ in objects if not comment] == []

    text = "".join(page.read_text() for page in manual.pages())
    assert [name for name in public if not re.search(rf"\b{re.escape(name)}\b", text)] == []


def sql(text, mark="", output=None):
    before = f"<!-- test: {mark} -->\n" if mark else ""
    return f"{before}```sql\n{text}\n```\n\n" + (f"```output\n{output}\n```\n" if output else "")


def test_a_right_page_passes(new_server, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        sql("CREATE TEMP TABLE t AS SELECT 1 AS n")
        + sql("SELECT 1 / 0;", "error 22012", "ERROR:  division by zero")
        + sql("not run;", "other in test_other.py")
        + sql("SELECT n, now() FROM t;", output=" n | now\n---+-----\n 1 | ...")
    )
    manual.run_page(new_server(extension=False), page)


@pytest.mark.parametrize(
    "text, complaint",
    [
        (sql("SELECT 1;") + sql("SELECT 1 / 0; SELECT 1;"), "page.md:5 failed"),
        (sql("SELECT 1;", "error 22012"), "expected one error"),
        (sql("SELECT nothing;", "error 22012"), "expected one error"),
        (sql("SELECT nothing; SELECT 1 / 0;", "error 22012"), "expected one error"),
        (sql("SELECT 1 AS n;", output="n\n2"), "but psql printed"),
        (sql("SELECT 1;", "skip"), "cannot use the mark"),
        ("<!-- test: error 22012 -->\nText.\n" + sql("SELECT 1;"), "not just before a block"),
    ],
    ids=["error", "no error", "other error", "two errors", "output", "unknown mark", "stray mark"],
)
def test_a_wrong_page_fails(server, tmp_path, text, complaint):
    page = tmp_path / "page.md"
    page.write_text(text)
    with pytest.raises(Failure, match=complaint):
        manual.run_blocks(server, manual.blocks(page))

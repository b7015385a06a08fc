"""Every function that a message names exists."""

import re

from every_function import EXTENSIONS
from harness import ROOT

C_MESSAGE = re.compile(r'err(?:msg|detail|hint)\w*\(\s*((?:"(?:[^"\\]|\\.)*"\s*)+)')
SQL_TOKEN = re.compile(r"--.*|'((?:[^']|'')*)'")
# In SQL any literal may become a message, so this tells prose from the text of a query.
PROSE = re.compile(r"[A-Z][a-z]+ |\b(?:with|or|and|to|run|call) \S+\(|^\S+\(\)$")
CALL = re.compile(r"(?<![\w.%$@])((?:idgen\.)?(?:%s)?[a-z_][a-z0-9_]*)\(")
# What C puts for the %s of "%screate()", in messages about a definition.
PREFIXES = ("segment_", "snowflake_", "series_")
CITUS = "citus_|start_metadata_sync_"  # which need not be installed


def named_in_c(source):
    names = {name for text in C_MESSAGE.findall(source) for name in CALL.findall(text)}
    return {name.replace("%s", prefix) for name in names for prefix in PREFIXES}


def named_in_sql(source):
    """A name that is built with %s stays as it is, since nothing says which kinds reach it."""
    texts = (text for text in SQL_TOKEN.findall(source) if PROSE.search(text))
    return {name for text in texts for name in CALL.findall(text)}


def unknown(db, names):
    db.execute(EXTENSIONS)
    return sorted(set(names) - set(db.column("""
        SELECT regexp_replace(pronamespace::regnamespace || '.', '^(public|pg_catalog)[.]', '')
               || proname FROM pg_proc
        UNION SELECT typname FROM pg_type UNION SELECT 'numeric'""")))


def test_functions_in_messages_exist(db):
    names = set()
    for file in ROOT.glob("src/**/*.cpp"):
        names |= named_in_c(file.read_text())
    for file in ROOT.glob("sql/objects/*.sql"):
        names |= named_in_sql(file.read_text())
    assert {"segment_alter", "idgen.resync", "series_create", "setval"} <= names
    assert unknown(db, {name for name in names if not re.match(CITUS, name)}) == []


def test_a_wrong_name_is_noticed(db):
    names = named_in_sql("""HINT = format('Pass it to %s_advance().', kind);
                            HINT = 'Run resync(), or sequence_advance(''t'', 1).'""")
    names |= named_in_c('errhint("Call " "%sattach() or nextval().", prefix)')
    assert unknown(db, names) == [
        "%s_advance", "resync", "segment_attach", "sequence_advance", "snowflake_attach"]

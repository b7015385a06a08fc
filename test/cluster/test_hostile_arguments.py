"""Every function, whatever it is given, answers or fails with a real SQLSTATE, and does so soon."""

import random

import pytest

from every_function import GENERATORS, attempt, every_function, set_up

MEGABYTE = 2**20
TEXTS = [
    "''",
    "' '",
    r"""'''; %s%n"\ --'""",
    "repeat('😀', 128)",
    f"repeat('x', {MEGABYTE})",
    f"repeat('9', {MEGABYTE})",
    f"repeat('é,=', {MEGABYTE // 4})",
]
RELATIONS = ["0", "4294967295", "'pg_authid'::regclass", "'pg_class_oid_index'::regclass",
             "'pg_roles'::regclass", "'idgen.snow_default'::regclass", "'idgen.key_it'::regclass"]


def integers(bits):
    return [str(n) for n in (0, -1, 2**(bits - 1) - 1, 2**(bits - 1) - 2, -2**(bits - 1))]


HOSTILE = {
    "pg_catalog.text": TEXTS,
    "pg_catalog.name": TEXTS[:5],
    "pg_catalog._name": ["'{}'", "'{NULL}'", "'{{a},{b}}'", "array_fill('id'::name, '{100000}')"],
    "pg_catalog.cstring": [f"textout({text})" for text in TEXTS],
    "pg_catalog._text": ["'{}'", "'{NULL}'", "'{=}'", "'{{a,b},{c,d}}'", f"ARRAY[{TEXTS[4]}]",
                         f"ARRAY['timeout=' || {TEXTS[5]}]", f"ARRAY['port=' || {TEXTS[5]}]",
                         "array_fill('timeout=1'::text, '{100000}')"],
    "pg_catalog.bytea": ["''", r"'\x00'", TEXTS[4]],
    "pg_catalog.bool": ["true"],
    "pg_catalog.int2": integers(16),
    "pg_catalog.int4": integers(32),
    "pg_catalog.int8": integers(64) + [str(2**31), str(2**32 + 1)],
    "pg_catalog._int8": ["'{}'", "'{NULL}'", "'{{1},{2}}'", "'[-5:-4]={0,-1}'",
                         *(f"array_fill({2**63 - 1}, '{{{n}}}')" for n in (1000, 100000))],
    'pg_catalog."timestamp"': ["'infinity'", "'-infinity'", "'4714-11-24 BC'", "'294276-12-31'"],
    'pg_catalog."numeric"': ["0", "-1", "'NaN'", "'Infinity'", "1e100000"],
    "pg_catalog.float8": ["0", "1", "-1", "'NaN'", "'Infinity'", "1e308", "5e-324"],
    "pg_catalog.oid": RELATIONS[:3],
    "pg_catalog._oid": ["'{}'", "'{NULL}'", "'{{0},{1}}'", *(f"ARRAY[{one}]" for one in RELATIONS)],
    "pg_catalog.regclass": RELATIONS,
    "pg_catalog.date": ["'infinity'", "'-infinity'", "'4714-11-24 BC'", "'5874897-12-31'"],
    "pg_catalog.timestamptz": ["'infinity'", "'-infinity'", "'epoch'", "'4714-11-24 00:00+00 BC'",
                               "'294276-12-31 23:59:59.999999+00'"],
    'pg_catalog."interval"': ["'0'", "'1 us'", "'-1 us'", "'178000000 years'", "'-178000000 years'",
                              "'2147483647 days'", "'2562047788 hours'", "'1 mon -30 days'"],
    "pg_catalog.uuid": [f"repeat('{digit}', 32)" for digit in "0f"]
    + [f"'ffffffff-ffff-{version}fff-bfff-ffffffffffff'" for version in "167"],
    "pg_catalog.jsonb": ["'null'", "'[]'", "'1'", f"jsonb_build_object({TEXTS[4]}, NULL)"],
    "pg_catalog.anyelement": ["1", "''::text", "ROW()", "NULL::pg_class"],
    "pg_catalog.pg_node_tree": [
        "(SELECT ev_action FROM pg_rewrite LIMIT 1)",
        "(SELECT proargdefaults FROM pg_proc WHERE proname = 'segment_create')",
        "(SELECT prosqlbody FROM pg_proc WHERE prosqlbody IS NOT NULL LIMIT 1)",
    ],
    "public.typeid": ["repeat('0', 26)", "repeat('z', 63) || '_7' || repeat('z', 25)"],
    "public.ulid": ["repeat('0', 26)", "'7' || repeat('Z', 25)"],
}
FIELDS = """
    SELECT attname::text, format('%%s.%%I', typnamespace::regnamespace, typname)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = %s::regtype) AND attnum > 0"""

# What a call was allowed to create or change must be safe to use.
USE = """SELECT count(*) FROM idgen.segment_status; SELECT count(*) FROM idgen.snowflake_status;
         SELECT segment_batch(biz_tag, 3) FROM idgen.segments;
         SELECT snowflake_batch(3, generator) FROM idgen.snowflakes"""

DROP = "SELECT segment_drop('it'), snowflake_drop('it')"

# An internal error, PL/pgSQL's for a RAISE without a code, a timeout, and a lack of memory.
FORBIDDEN = ("XX", "P0", "57014", "53200")
# Outside any function, these mean that the test itself wrote a bad call.
MISWRITTEN = ("42601", "42883", "42725", "42846")


def hostile_values(db, type, ordinary):
    """A row is spoiled one field at a time."""
    if type in HOSTILE:
        return ["NULL" if "anyelement" not in type else "NULL::int", *HOSTILE[type]]
    fields = db.rows(FIELDS, type)
    assert fields, f"add values of type {type} to HOSTILE"
    return ["NULL", f"json_populate_record(NULL::{type}, '{{}}')"] + [
        f"json_populate_record({ordinary}, json_build_object('{name}', ({value})::{field_type}))"
        for name, field_type in fields
        for value in ["NULL", *HOSTILE.get(field_type, [])[:5]]
        if field_type in HOSTILE
    ]


def calls(db, function):
    """The ordinary call; each argument spoiled alone; all of them null; and some in pairs."""
    ordinary = function.ordinary()
    choices = [hostile_values(db, *pair) for pair in zip(function.types, ordinary)]
    spoils = [{}] + [{i: value} for i, values in enumerate(choices) for value in values]
    spoils.append({i: values[0] for i, values in enumerate(choices)})
    rng = random.Random(function.name)
    for _ in range(4 * (len(choices) - 1)):
        spoils.append({i: rng.choice(choices[i]) for i in rng.sample(range(len(choices)), 2)})
    for spoil in spoils:
        yield function.call([spoil.get(i, value) for i, value in enumerate(ordinary)])


@pytest.mark.timeout(900)
@pytest.mark.parametrize("role", ["owner", "stranger"])
def test_hostile_arguments(db, role):
    set_up(db)
    db.execute("SET statement_timeout = '30s'; SET client_min_messages = error; SET jit = off")
    faults, answered = [], set()
    for function in every_function(db):
        db.execute(f"SET ROLE owner; {GENERATORS}; SET ROLE {role}")
        for call in calls(db, function):
            changes = function.name.endswith(("_create", "_alter", "_advance", "_reserve"))
            sqlstate, message = attempt(db, f"{call}; {USE}" if changes else call)
            is_miswritten = sqlstate in MISWRITTEN and "\nCONTEXT: " not in message
            # The functions whose argument is meant to be SQL.
            is_miswritten &= not ("idgen_internal.query_" in function.name and sqlstate == "42601")
            if sqlstate.startswith(FORBIDDEN) or is_miswritten:
                faults.append(f"{call}\n    {sqlstate} {message[:300]}")
            elif not sqlstate and call == function.call(function.ordinary()):
                answered.add(function.name)
            # No rollback undoes an advance, and an exhausted generator refuses all that follows.
            if sqlstate == "2200H" or function.name.endswith("_advance"):
                db.execute(f"SET ROLE owner; {DROP}; {GENERATORS}; SET ROLE {role}")
        db.execute(f"SET ROLE owner; {DROP}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    assert {"public.snowflake_decode", "public.sqids_encode", "public.id_encode"} <= answered
    for name in ("public.segment_create", "public.segment_alter", "public.id_mask"):
        assert (name in answered) == (role == "owner")

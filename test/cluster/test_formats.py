"""pg_idgen_formats beside the libraries that define each format, on seeded values."""

import hashlib
import json
import os
import random
import string
import uuid

import pytest

from harness import manual, npm, raises_sqlstate

COUNT = 3000
VISIBLE = string.digits + string.ascii_letters + string.punctuation
MILLISECONDS = "(extract(epoch FROM {}) * 1000)::bigint"


@pytest.fixture
def db(db):
    db.execute("CREATE EXTENSION pg_idgen_formats")
    return db


@pytest.fixture
def rng():
    return random.Random(os.environ.get("SEED") or "1")


def each(db, expression, columns, rows):
    """One call site for all rows, so that what it keeps between them is tested too."""
    names = [column.split()[0] for column in columns.split(",")]
    records = json.dumps([dict(zip(names, row)) for row in rows])
    return db.column(f"SELECT {expression} FROM json_to_recordset(%s) AS r ({columns})", records)


def made(db, call):
    return db.rows(f"SELECT {call} FROM generate_series(1, {COUNT})")


def any_numbers(rng, bits):
    return [rng.getrandbits(rng.randint(1, bits)) for _ in range(rng.randint(1, 5))]


def any_alphabet(rng, least):
    return "".join(rng.sample(VISIBLE, rng.randint(least, len(VISIBLE))))


def any_text(rng):
    return "".join(rng.choices(VISIBLE + " éß€😀", k=rng.choice([0, 1, 5, 20, 120])))


def test_typeid(db, rng):
    library = "{ TypeID, typeid } from 'typeid-js'"
    prefixes = [
        "".join(rng.choices("abcxyz_", k=rng.randint(0, 63))).strip("_") for _ in range(COUNT)
    ]
    rows = [(one, str(uuid.UUID(int=rng.getrandbits(128), version=4))) for one in prefixes]
    ids = npm.map_rows(library, "(p, u) => TypeID.fromUUID(p, u).toString()", rows)
    assert each(db, "typeid_encode(p, u)", "p text, u uuid", rows) == ids
    parts = "ARRAY[typeid_prefix(id), typeid_decode(id)::text]"
    ours = [(one,) for one in ids] + made(db, "typeid_generate('user')")
    read = "id => (t => [t.getType(), t.toUUID()])(TypeID.fromString(id))"
    assert each(db, parts, "id text", ours) == npm.map_rows(library, read, ours)
    assert ours[COUNT:] == sorted(set(ours[COUNT:]))

    spoiled = []
    for one in ids:
        at = rng.randrange(len(one))
        spoiled.append([one[:at] + rng.choice(["", *"_8ailouA -é"]) + one[at + rng.randint(0, 1):]])
    check = "id => { try { return !!TypeID.fromString(id) } catch { return false } }"
    valid = npm.map_rows(library, check, spoiled)
    assert each(db, "typeid_is_valid(id)", "id text", spoiled) == valid
    assert set(valid) == {True, False}


def test_nanoid(db):
    library = "{ nanoid, urlAlphabet } from 'nanoid'"
    [[size, alphabet]] = npm.map_rows(library, "() => [nanoid().length, urlAlphabet]", [[]])
    ids = [one for one, in made(db, "nanoid()")]
    assert {len(one) for one in ids} == {size}
    assert set("".join(ids)) == set(alphabet)


def test_ksuid(db, rng):
    library = "KSUID from 'ksuid'"
    rows = [(1000 * (1_400_000_000 + rng.getrandbits(32)), rng.randbytes(16).hex())
            for _ in range(COUNT)]
    write = "(ms, hex) => KSUID.fromParts(ms, Buffer.from(hex, 'hex')).string"
    for bound, fill in (("min", "0"), ("max", "f")):
        expected = npm.map_rows(library, write, [(ms, fill * 32) for ms, _ in rows])
        assert each(db, f"ksuid_{bound}(to_timestamp(ms / 1000))", "ms bigint", rows) == expected
    ids = [(one,) for one in npm.map_rows(library, write, rows)] + made(db, "ksuid()")
    times = npm.map_rows(library, "id => KSUID.parse(id).date.getTime()", ids)
    assert each(db, MILLISECONDS.format("ksuid_timestamp(id)"), "id text", ids) == times


def test_object_id(server, db, rng):
    ours = made(db, "object_id()")
    ids = [(rng.randbytes(12).hex(),) for _ in range(COUNT)] + ours
    read = "id => new ObjectId(id).getTimestamp().getTime()"
    times = npm.map_rows("{ ObjectId } from 'bson'", read, ids)
    assert each(db, MILLISECONDS.format("object_id_timestamp(id)"), "id text", ids) == times

    counters = [int(one[18:], 16) for one, in ours]
    assert counters == [(counters[0] + n) % 2**24 for n in range(COUNT)]
    (process,) = {one[8:18] for one, in ours}
    assert server.value("SELECT object_id()")[8:18] != process


def test_tsid(db, rng):
    library = "{ TSID } from 'tsid-ts'"
    rows = [(str(rng.getrandbits(rng.randint(1, 63))),) for _ in range(COUNT)]
    ids = npm.map_rows(library, "n => new TSID(BigInt(n)).toString()", rows)
    assert each(db, "tsid_encode(n)", "n bigint", rows) == ids
    assert each(db, "tsid_decode(id)::text", "id text", zip(ids)) == [n for n, in rows]
    ours = made(db, "tsid_encode(snowflake_nextval())")
    times = npm.map_rows(library, "id => TSID.fromString(id).timestamp", ours)
    read = MILLISECONDS.format("snowflake_timestamp(tsid_decode(id))")
    assert each(db, read, "id text", ours) == times


def test_uuids_by_name(db, rng):
    rows = [(str(uuid.UUID(int=rng.getrandbits(128), version=4)), any_text(rng))
            for _ in range(COUNT)]
    columns = "space uuid, name text"
    for version in ("v3", "v5"):
        expected = npm.map_rows("{ v3, v5 } from 'uuid'", f"(s, n) => {version}(n, s)", rows)
        assert each(db, f"uuid_{version}(space, name)::text", columns, rows) == expected
    for (space, name), ours in zip(rows, each(db, "uuid_v8(space, name)", columns, rows)):
        digest = bytearray(hashlib.sha256(uuid.UUID(space).bytes + name.encode()).digest()[:16])
        digest[6], digest[8] = digest[6] & 0x0F | 0x80, digest[8] & 0x3F | 0x80
        assert ours.bytes == digest


SQIDS = "Sqids, { defaultOptions } from 'sqids'"


def test_sqids(db, rng):
    rows = []
    for _ in range(COUNT):
        alphabet = any_alphabet(rng, 3) if rng.random() < 0.5 else "abcAB123"
        words = ["".join(rng.choices(alphabet, k=rng.randint(2, 5))) for _ in range(30)]
        rows.append((any_numbers(rng, 53), alphabet, rng.choice([0, 3, 10, 30]), words))
    rows += [([n], any_alphabet(rng, 3), n, []) for n in range(256)]
    write = """(numbers, alphabet, minLength, words) => { try {
        return new Sqids({alphabet, minLength, blocklist: new Set(words)}).encode(numbers)
        } catch { return null } }"""
    ids = npm.map_rows(SQIDS, write, rows)
    # With few letters, every spelling may be blocked.
    rows, ids = zip(*((row, one) for row, one in zip(rows, ids) if one))
    assert len(rows) > COUNT
    columns = "n bigint[], a text, m int, words text[]"
    assert each(db, "sqids_encode(n, a, m, words)", columns, rows) == list(ids)
    respelled = each(db, "sqids_encode(n, a, m, words) <> sqids_encode(n, a, m)", columns, rows)
    assert sum(respelled) > 50

    texts = [(one, row[1]) for one, row in zip(ids, rows)]
    texts += [("".join(rng.choices(row[1] + "é", k=rng.randint(0, 8))), row[1]) for row in rows]
    read = "(id, alphabet) => new Sqids({alphabet, blocklist: new Set()}).decode(id)"
    assert each(db, "sqids_decode(id, a)", "id text, a text", texts) == npm.map_rows(
        SQIDS, read, texts)


def test_sqids_with_the_default_blocklist(server, db):
    [words] = npm.map_rows(SQIDS, "() => [...defaultOptions.blocklist]", [[]])
    (server.directory / "blocklist.json").write_text(json.dumps(words, indent=2))
    manual.run_blocks(server, [manual.named_block("sqids-blocklist")])
    rows = [([n],) for n in range(4_570_000, 4_580_000)]
    ids = npm.map_rows(SQIDS, "(sqids => n => sqids.encode(n))(new Sqids())", rows)
    assert each(db, "sqids_encode(n, blocklist => sqids_blocklist())", "n bigint[]", rows) == ids
    plain = each(db, "sqids_encode(n)", "n bigint[]", rows)
    assert 0 < sum(a != b for a, b in zip(plain, ids)) < len(ids) / 100
    assert each(db, "sqids_decode(id)", "id text", zip(ids)) == [n for n, in rows]


def test_hashids(db, rng):
    library = "Hashids from 'hashids'"
    usual = string.ascii_letters + "1234567890"
    rows = [
        ([str(n) for n in any_numbers(rng, 63)], any_text(rng),
         rng.randint(0, rng.choice([9, 300])),
         rng.choice([usual, any_alphabet(rng, 16), "cfhistuCFHISTU01", "abdegjklmnopqrvwa"]))
        for _ in range(COUNT)
    ]
    ids = npm.map_rows(library, "(n, ...o) => new Hashids(...o).encode(n.map(BigInt))", rows)
    options = "salt text, m int, a text"
    assert each(db, "hashids_encode(n, salt, m, a)", f"n bigint[], {options}", rows) == ids

    texts = [(one, *row[1:]) for one, row in zip(ids, rows)]
    texts += [("".join(rng.choices(a, k=rng.randint(1, 4))), salt, 0, a) for _, salt, _, a in rows]
    read = """(id, ...o) => {
        try { return new Hashids(...o).decode(id).map(String) } catch { return [] } }"""
    numbers = npm.map_rows(library, read, texts)
    assert numbers[:COUNT] == [row[0] for row in rows] and any(numbers[COUNT:])
    ours = each(db, "hashids_decode(id, salt, m, a)::text[]", f"id text, {options}", texts)
    assert ours == numbers


def test_names_and_salts_give_the_same_in_any_encoding(server, db):
    query = "SELECT uuid_v5(uuid_v7_min('epoch'), 'café'), hashids_encode('{1001}', '€é')"
    db.execute("CREATE DATABASE western ENCODING WIN1252 LOCALE 'C' TEMPLATE template0")
    western = server.connect(dbname="western")
    western.execute("CREATE EXTENSION pg_idgen_formats CASCADE")
    assert western.row(query) == db.row(query)


def test_a_salt_with_half_a_character_is_refused(db):
    db.execute("CREATE CAST (bytea AS text) WITHOUT FUNCTION")
    with raises_sqlstate("22021", "invalid byte sequence"):
        db.value(r"SELECT hashids_encode('{1}', '\x61f0'::bytea::text)")


def test_a_failed_call_leaves_nothing_for_the_next(db):
    db.execute("""
        CREATE FUNCTION attempt(alphabet text) RETURNS text LANGUAGE plpgsql AS $$
        BEGIN
            RETURN sqids_encode('{7}', alphabet) || hashids_encode('{7}', alphabet, 0, alphabet);
        EXCEPTION WHEN invalid_parameter_value THEN
            RETURN NULL;
        END $$""")
    good = "0123456789abcdef"
    results = each(db, "attempt(a)", "a text", zip([good, "aab", "aab", "abc", "abc", good]))
    assert results[0] and results == [results[0], None, None, None, None, results[0]]


def test_a_clock_outside_a_format_is_refused(new_server):
    server = new_server(fake_clock=True)
    server.execute("CREATE EXTENSION pg_idgen_formats")
    for years, call in ((-50, "ksuid()"), (150, "object_id()")):
        server.clock.step(years * 365 * 86400)
        with raises_sqlstate("22008", "while the clock reads"):
            server.value(f"SELECT {call}")

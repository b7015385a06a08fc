"""uuid_mask and id_mask beside another FF1, used as the manual says to."""

import random
import uuid

import pytest

from harness import npm

LIBRARY = "{ FF1 } from '@noble/ciphers/ff1'"
# Takes and gives a string of binary digits.
PERMUTE = """(secret, direction, bits) =>
    FF1(2, Buffer.from(secret, 'hex'), new Uint8Array())[direction]([...bits].map(Number)).join('')
"""


def bits_of(id):
    bits = f"{id.int:0128b}"
    return bits[:48] + bits[52:64] + bits[66:]


def uuid_of(bits, version):
    return uuid.UUID(int=int(f"{bits[:48]}{version:04b}{bits[48:60]}10{bits[60:]}", 2))


@pytest.mark.parametrize("secret_bytes", [16, 24, 32])
def test_another_ff1_gives_the_same(db, secret_bytes):
    rng = random.Random(secret_bytes)
    db.execute("SELECT idgen.key_create('k', %s)", [rng.randbytes(secret_bytes)])
    secret = db.value("SELECT idgen.key_export('k')").hex()

    def permute(direction, values):
        return npm.map_rows(LIBRARY, PERMUTE, [(secret, direction, one) for one in values])

    numbers = [0, 2**122 - 1, *(2**bit for bit in range(122))]
    values = [f"{n:0122b}" for n in numbers + [rng.getrandbits(122) for _ in range(200)]]
    for function, direction, given, result in [
        ("uuid_mask", "encrypt", 7, 4),
        ("uuid_unmask", "decrypt", 4, 7),
    ]:
        ids = [uuid_of(one, given) for one in values]
        ours = db.column(f"SELECT {function}(id, 'k') FROM unnest(%s) AS id", ids)
        assert ours == [uuid_of(one, result) for one in permute(direction, map(bits_of, ids))]
        assert {one.version for one in ours} == {result}

    ids = [rng.getrandbits(63) for _ in range(100)]
    theirs = [int(one, 2) for one in permute("encrypt", [f"{id:063b}" for id in ids])]
    assert db.column("SELECT id_mask(id, 'k') FROM unnest(%s::bigint[]) AS id", ids) == theirs

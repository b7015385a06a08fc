"""A reservation is on disk before its ID leaves the server.

Crash tests cannot show that: a killed process loses nothing that the kernel already holds.
"""

import dataclasses
import re
import shlex
import struct

import pytest

import harness
from test_never_twice import QUIET, without_wal_writer
from torture import sabotage

DRAWS = [
    ("segment_next('tag')", "idgen.seg_tag"),
    ("(segment_reserve('range', 10)).last_id", "idgen.seg_range"),
    ("snowflake_nextval()", "idgen.snow_default"),
]
# With -xx, strace prints every byte of a path or a buffer in hexadecimal.
CALL = re.compile(r'^(\w+)\(\d+<(.*?)>(?:, "(.*?)")?.*\) += \d+$', re.MULTILINE)


def traced(installation, directory):
    """The installation, with a postmaster that writes trace.PID for each of its processes."""
    strace = "strace -D -ff -y -xx -s 1000000 -e trace=pwrite64,fdatasync,fsync,sendto"
    postgres = shlex.quote(str(installation.bin("postgres")))
    wrapper = directory / "postgres"
    output = shlex.quote(str(directory / "trace"))
    wrapper.write_text(f'#!/bin/sh\nexec {strace} -o {output} {postgres} "$@"\n')
    wrapper.chmod(0o755)
    harness.Server(installation).destroy()  # initdb must have run, and the wrapper has none
    return dataclasses.replace(installation, bindir=directory)


def unhex(text):
    return bytes.fromhex(text.replace("\\x", "")) if text.startswith("\\x") else text.encode()


def steps(trace, mark, id):
    """What a backend did with the reservation and the ID, in order."""
    found, log_file = [], None
    for name, path, data in CALL.findall(trace.read_text()):
        path, data = unhex(path), unhex(data)
        if name == "pwrite64" and b"/pg_wal/" in path and struct.pack("=q", mark) in data:
            found.append("write")
            log_file = path
        elif name in ("fdatasync", "fsync") and path == log_file:
            found.append("sync")
        elif name == "sendto" and str(id).encode() in data:
            return found + ["send"]
    return []


def trace_draw(new_server, installation, draw, counter):
    directory = harness.scratch_directory()
    server = new_server(QUIET, installation=traced(installation, directory))
    # Numbers that nothing else in the log or on the wire looks like.
    server.execute("""SELECT segment_create('tag', start => 7311582940561, prefetch_at => 1),
                             segment_create('range', start => 8422693051672)""")
    server.execute("SELECT pg_switch_wal()")  # so that the record does not straddle two pages
    server.execute("CREATE TABLE first_in_the_new_file ()")
    with without_wal_writer(server):
        session = server.connect()
        session.execute("BEGIN")
        id = session.value(f"SELECT {draw}")
        mark = session.value(f"SELECT last_value FROM {counter}")
        assert mark >= id
        trace = directory / f"trace.{session.pid}"
        found = harness.wait_until(lambda: steps(trace, mark, id), "the trace")
        server.kill()
    return found


@pytest.mark.parametrize("draw, counter", DRAWS)
def test_the_reservation_is_synced_before_the_id_is_sent(new_server, installation, draw, counter):
    assert trace_draw(new_server, installation, draw, counter) == ["write", "sync", "send"]


def test_the_trace_shows_a_missing_flush(new_server):
    assert trace_draw(new_server, sabotage.without_flush(), *DRAWS[0]) == ["send"]

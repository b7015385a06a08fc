"""The longest wait of a writer while a key becomes bigint, by idgen.widen and by ALTER TABLE.

WIDEN_ROWS, a list with commas, replaces the sizes.
"""

import os
import signal
import subprocess
import time

from harness import wait_until

from . import Bench

TABLES = """
    DROP TABLE IF EXISTS lines, orders;
    CREATE TABLE orders (id serial, n int NOT NULL DEFAULT 0);
    CREATE TABLE lines (order_id int NOT NULL, n int);
    INSERT INTO orders (n) SELECT 0 FROM generate_series(1, {rows});
    INSERT INTO lines SELECT id FROM orders;
    ALTER TABLE orders ADD PRIMARY KEY (id);
    ALTER TABLE lines ADD FOREIGN KEY (order_id) REFERENCES orders;
    CREATE INDEX ON lines (order_id)"""
# The first takes the parent before the child, and the second the child before the parent.
WRITES = (
    "BEGIN;\nINSERT INTO orders DEFAULT VALUES RETURNING id \\gset\n"
    "INSERT INTO lines (order_id) VALUES (:id);\nCOMMIT;",
    "\\set id random(1, {rows})\nINSERT INTO lines (order_id) VALUES (:id);",
    "\\set id random(1, {rows})\nUPDATE orders SET n = n + 1 WHERE id = :id;",
)
# ALTER TABLE would deadlock with these writers if it took its own locks.
ALTER = ["""SELECT idgen_internal.run_locked(ARRAY['orders'::regclass, 'lines'::regclass],
                'ALTER TABLE public.orders ALTER id TYPE bigint;
                 ALTER TABLE public.lines ALTER order_id TYPE bigint')"""]


def _under_load(b: Bench, rows: int, is_online: bool) -> tuple[float, float]:
    """The slowest transaction and the whole change, in seconds."""
    b.db.execute(TABLES.format(rows=rows))
    b.db.execute("VACUUM ANALYZE orders, lines")
    directory = b.server.directory
    command = [str(b.server.installation.bin("pgbench")), "-n", "-c4", "-T36000", "--log",
               f"--log-prefix={directory}/waits"]
    for number, script in enumerate(WRITES):
        (directory / f"write{number}").write_text(script.format(rows=rows))
        command += ["-f", str(directory / f"write{number}")]
    with subprocess.Popen(command, env=b.server.client_environment(),
                          stdout=subprocess.DEVNULL) as load:
        try:
            wait_until(lambda: b.db.value("SELECT max(id) FROM orders") > rows + 100)
            start = time.perf_counter()
            for statement in (b.db.column("SELECT idgen.widen('orders', 'id', true)")
                              if is_online else ALTER):
                b.db.execute(statement)
            took = time.perf_counter() - start
            time.sleep(1)
        finally:
            load.send_signal(signal.SIGALRM)  # which ends its -T early
    (file,) = directory.glob("waits.*")
    with file.open() as log:
        waits = {line.split()[2] for line in log}
    file.unlink()
    assert load.returncode == 0 and "failed" not in waits, "a writer failed"
    return max(map(int, waits)) / 1e6, took


def bench_widen(b: Bench) -> None:
    for rows in map(int, os.environ.get("WIDEN_ROWS", "1000000,10000000").split(",")):
        for name, is_online in (("idgen.widen", True), ("ALTER COLUMN TYPE", False)):
            slowest, took = _under_load(b, rows, is_online)
            b.report(f"{rows:,} rows, longest wait of a writer: {name}", slowest, "s",
                     at_most=1.0 if is_online else None, detail=f"{took:.1f} s in all")

"""A throwaway PgBouncer on loopback."""

import contextlib
import os
import shutil
import subprocess
from typing import Iterator

import psycopg

from . import system
from .checks import wait_until
from .server import Server


@contextlib.contextmanager
def transaction_pooler(server: Server, user: str, pool_size: int) -> Iterator[int]:
    """Gives its port. It admits one user to the database postgres."""
    directory, port = system.scratch_directory(), system.free_port()
    (directory / "users").write_text(f'"{user}" ""\n')
    (directory / "ini").write_text(f"""
[databases]
postgres = host={server.host} port={server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {directory}/users
pool_mode = transaction
default_pool_size = {pool_size}
server_round_robin = 1
ignore_startup_parameters = extra_float_digits
""")
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin") or "pgbouncer"
    conninfo = f"host=127.0.0.1 port={port} user={user} dbname=postgres".encode()
    with subprocess.Popen([program, "-q", directory / "ini"], **system.server_user()) as process:
        try:
            wait_until(lambda: psycopg.pq.PGconn.ping(conninfo) == 0, "PgBouncer to listen")
            yield port
        finally:
            process.terminate()

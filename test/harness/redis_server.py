"""A throwaway Redis server on loopback, with the settings that docs/servers.md asks for."""

import atexit
import shutil
import signal
import subprocess

from . import system
from .checks import wait_until
from .installation import Installation
from .system import Failure

DURABLE = ["--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction"]


def has_redis_module(installation: Installation) -> bool:
    """False where the compiler that goes with this PostgreSQL has no hiredis."""
    return any(installation.directory("pkglibdir").glob("pg_idgen_redis.*"))


class Redis:
    """Stopped until start(). As a context manager it starts, and is destroyed on the way out."""

    host = "127.0.0.1"
    wrapper = "idgen_redis"

    def __init__(self, *arguments: str) -> None:
        self.directory = system.scratch_directory()
        self.port = system.free_port()
        self.arguments = arguments
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.destroy)

    def __enter__(self) -> "Redis":
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    @property
    def options(self) -> str:
        """For CREATE SERVER."""
        return f"host '{self.host}', port '{self.port}'"

    def start(self) -> "Redis":
        log = self.directory / "log"
        log.write_text("")
        address = ["--bind", self.host, "--port", str(self.port)]
        with open(log, "ab") as output:
            process = self._process = subprocess.Popen(
                ["redis-server", *address, "--save", "", *DURABLE, *self.arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.directory,
                **system.server_user(),
            )

        def is_ready() -> bool:
            if process.poll() is not None:
                raise Failure(f"Redis exited:\n{log.read_text()}")
            return "ready to accept connections" in log.read_text().lower()

        wait_until(is_ready, "Redis to accept connections")
        return self

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self) -> None:
        """From now on connections are accepted, by the kernel, and never answered."""
        assert self._process
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        assert self._process
        self._process.send_signal(signal.SIGCONT)

    def destroy(self) -> None:
        atexit.unregister(self.destroy)
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)

    def command(self, *words: object) -> str:
        """The reply as redis-cli prints it. Its options, such as -n, may come first."""
        return system.run("redis-cli", "-h", self.host, "-p", self.port, *words).stdout.strip()

    def get(self, key: str) -> str:
        return self.command("GET", key)

    def put(self, key: str, value: object) -> None:
        self.command("SET", key, value)

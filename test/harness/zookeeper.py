"""A throwaway ZooKeeper server on loopback."""

import atexit
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from . import system
from .checks import wait_until
from .installation import Installation
from .system import Failure

JAR = Path("/usr/share/java/zookeeper.jar")
JAVA = ["java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


def has_zookeeper_module(installation: Installation) -> bool:
    return any(installation.directory("pkglibdir").glob("pg_idgen_zookeeper.*"))


class ZooKeeper:
    """Stopped until start(). As a context manager it starts, and is destroyed on the way out."""

    def __init__(self, **more_settings: object) -> None:
        if not JAR.exists():
            raise Failure("a ZooKeeper server needs the package libzookeeper-java")
        self.directory = system.scratch_directory()
        self.port = system.free_port()
        self._process: subprocess.Popen[bytes] | None = None
        settings = {
            "dataDir": self.directory / "data",
            "clientPortAddress": "127.0.0.1",
            "clientPort": self.port,
            "tickTime": 500,
            "preAllocSize": 1024,
            "admin.enableServer": "false",
            **more_settings,
        }
        (self.directory / "zoo.cfg").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        atexit.register(self.destroy)

    def __enter__(self) -> "ZooKeeper":
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def uri(self, path: str) -> str:
        return f"zookeeper://127.0.0.1:{self.port}{path}"

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> "ZooKeeper":
        assert not self.is_running, "ZooKeeper is already running"
        # So that it ends with this process, even if that is killed.
        tether = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        main = ["-cp", str(JAR), "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"]
        with open(self.directory / "log", "ab") as log:
            self._process = subprocess.Popen(
                [*tether, *JAVA, *main],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
            )
        wait_until(self._is_serving, "ZooKeeper to serve", timeout=120)
        return self

    def _is_serving(self) -> bool:
        if not self.is_running:
            raise Failure(f"ZooKeeper exited:\n{(self.directory / 'log').read_text()[-4000:]}")
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=2) as probe:
                probe.sendall(b"srvr")
                return b"Mode: standalone" in probe.makefile("rb").read()
        except OSError:
            return False

    def commands(self, *lines: str) -> str:
        """Runs these in ZooKeeper's own shell, and gives what that printed."""
        shell = ["-cp", JAR, "org.apache.zookeeper.ZooKeeperMain"]
        address = ["-server", f"127.0.0.1:{self.port}"]
        result = system.run(*JAVA, *shell, *address, input="\n".join(lines), check=False)
        return result.stdout + result.stderr

    def _signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        wait_until(lambda: not self.is_running, "ZooKeeper to end")

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    def destroy(self) -> None:
        atexit.unregister(self.destroy)
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)

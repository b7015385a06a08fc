"""A server's wall clock, through fake_clock.cpp. The monotonic clock stays true."""

import ctypes
import functools
import mmap
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from . import system


@functools.cache
def _library() -> Path:
    library = system.scratch_directory() / "fake_clock.so"
    library.parent.chmod(0o755)
    # With no C++ library, which could differ from the one that the server's build needs.
    options = ["-std=c++20", "-O2", "-fno-exceptions", "-shared", "-fPIC"]
    system.run("cc", *options, "-o", library, Path(__file__).with_name("fake_clock.cpp"), "-ldl")
    return library


class Clock:
    """Every change is seen at the next reading, whether the server runs or is started later."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._offset = 0.0
        self._stopped_at: float | None = None
        file.write_bytes(bytes(8))
        with open(file, "r+b") as opened:
            self._setting = ctypes.c_int64.from_buffer(mmap.mmap(opened.fileno(), 8))

    def now(self) -> datetime:
        return datetime.fromtimestamp(self._stopped_at or time.time() + self._offset, timezone.utc)

    @property
    def is_stopped(self) -> bool:
        return self._stopped_at is not None

    def step(self, by: float | timedelta) -> None:
        """Step by so many seconds; backward if negative."""
        seconds = by.total_seconds() if isinstance(by, timedelta) else by
        self._offset += seconds
        if self._stopped_at is not None:
            self._stopped_at += seconds
        self._publish()

    def set(self, to: datetime) -> None:
        self.step(to - self.now())

    def stop(self) -> None:
        """Stand still until resume(). So do statement_timeout and pg_sleep()."""
        self._stopped_at = self.now().timestamp()
        self._publish()

    def resume(self) -> None:
        self._offset = self.now().timestamp() - time.time()
        self._stopped_at = None
        self._publish()

    def reset(self) -> None:
        self._offset = 0.0
        self._stopped_at = None
        self._publish()

    def environment(self) -> dict[str, str]:
        return {"LD_PRELOAD": str(_library()), "IDGEN_TEST_CLOCK": str(self._file)}

    def _publish(self) -> None:
        if self._stopped_at is None:
            self._setting.value = 2 * round(self._offset * 10**6)
        else:
            since_epoch = self.now() - datetime.fromtimestamp(0, timezone.utc)
            self._setting.value = 2 * (since_epoch // timedelta(microseconds=1)) + 1

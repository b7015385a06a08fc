"""A server's wall clock, through libfaketime. The monotonic clock stays true."""

import functools
import glob
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from . import system
from .system import Failure


@functools.cache
def _plain_select() -> Path:
    """A library that keeps select() away from libfaketime.

    That turns itself off for the length of the call. Before PostgreSQL 16 the postmaster forks its
    workers in a signal handler that interrupts select(), so they would see the true time for good.
    """
    source = """
        #include <dlfcn.h>
        static int (*next)(int, void *, void *, void *, void *);
        __attribute__((constructor)) static void find(void)
        { next = dlsym(dlopen("libc.so.6", RTLD_NOW), "select"); }
        int select(int n, void *r, void *w, void *e, void *t) { return next(n, r, w, e, t); }
    """
    library = system.scratch_directory() / "select.so"
    library.parent.chmod(0o755)
    system.run("cc", "-shared", "-fPIC", "-o", library, "-xc", "-", "-ldl", input=source)
    return library


class Clock:
    """Every change is seen at the next reading, whether the server runs or is started later."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._offset = 0.0
        self._stopped_at: float | None = None
        self._publish()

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
        libraries = glob.glob("/usr/lib*/faketime/libfaketimeMT.so.1")
        libraries += glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
        if not libraries:
            raise Failure("stepping a clock needs libfaketime; install the package faketime")
        return {
            "LD_PRELOAD": f"{_plain_select()} {libraries[0]}",
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_DISABLE_SHM": "1",
            "NO_FAKE_STAT": "1",
            "TZ": "UTC",
        }

    def _publish(self) -> None:
        if self._stopped_at is None:
            text = f"{self._offset:+.6f}"
        else:
            text = self.now().strftime("%Y-%m-%d %H:%M:%S.%f")
        # Renamed into place, so that no reading sees half a file.
        draft = self._file.with_suffix(".new")
        draft.write_text(text + "\n")
        draft.replace(self._file)

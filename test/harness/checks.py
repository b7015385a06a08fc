"""Assertions that tests share."""

import contextlib
import dataclasses
import time
from typing import Any, Callable, Iterator

import psycopg


def wait_until(condition: Callable[[], Any], what: str = "a condition", timeout: float = 60) -> Any:
    """Poll until the condition's value is true, and return it."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


@dataclasses.dataclass
class Raised:
    message: str = ""
    detail: str = ""
    hint: str = ""


@contextlib.contextmanager
def raises_sqlstate(sqlstate: str, containing: str = "") -> Iterator[Raised]:
    """The block must fail with this SQLSTATE, and that text in its message, detail or hint."""
    raised = Raised()
    try:
        yield raised
    except psycopg.Error as error:
        assert error.sqlstate == sqlstate, f"expected {sqlstate}, got {error.sqlstate}: {error}"
        assert containing in str(error), f"expected {containing!r} in: {error}"
        raised.message = error.diag.message_primary or ""
        raised.detail = error.diag.message_detail or ""
        raised.hint = error.diag.message_hint or ""
    else:
        raise AssertionError(f"expected SQLSTATE {sqlstate}, but nothing failed")

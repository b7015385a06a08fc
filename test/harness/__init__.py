"""Private PostgreSQL installations and throwaway servers for tests; see docs/development.md."""

from .checks import raises_sqlstate, wait_until
from .installation import Installation, Unavailable, install
from .server import Server
from .session import Session
from .system import ROOT, free_port, scratch_directory

__all__ = [
    "ROOT",
    "Installation",
    "Server",
    "Session",
    "Unavailable",
    "free_port",
    "install",
    "raises_sqlstate",
    "scratch_directory",
    "wait_until",
]

"""Private PostgreSQL installations and throwaway servers for tests; see docs/contributing/."""

from . import releases
from .checks import raises_sqlstate, wait_until
from .installation import Installation, install
from .releases import copy_of_release, install_release
from .server import Server
from .session import Session
from .system import ROOT, Unavailable, free_port, scratch_directory

__all__ = [
    "ROOT",
    "Installation",
    "Server",
    "Session",
    "Unavailable",
    "copy_of_release",
    "free_port",
    "install",
    "install_release",
    "raises_sqlstate",
    "releases",
    "scratch_directory",
    "wait_until",
]

"""Programs from conda-forge, for versions that the system lacks."""

import shutil
import sys
from pathlib import Path

from .system import Unavailable, locked, run, state_directory


def environment(name: str, subject: str, packages: list[str]) -> Path:
    """The prefix of an environment with those packages, which is created once for a checkout."""
    home = state_directory() / name
    prefix = home / "root"
    with locked(state_directory() / f"{name}.lock"):
        if not (home / "ready").exists():
            if not shutil.which("micromamba"):
                raise Unavailable(
                    f"{subject} would come from conda-forge, which needs micromamba on PATH: "
                    "see https://mamba.readthedocs.io for how to install it"
                )
            print(f"Creating a {subject} environment in {prefix}", file=sys.stderr)
            shutil.rmtree(home, ignore_errors=True)
            channel = ["--override-channels", "-c", "conda-forge"]
            run("micromamba", "create", "-q", "-y", "-p", prefix, *channel, *packages)
            (home / "ready").touch()
    return prefix

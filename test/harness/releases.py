"""Earlier releases, built from the repository's own history, as users have them installed."""

import contextlib
import functools
import shutil
from typing import Iterator

from .installation import Installation, bare_installation
from .system import ROOT, Unavailable, locked, run

_LINES = [line.split() for line in (ROOT / "RELEASES").read_text().splitlines() if line[0] != "#"]
VERSION = _LINES[-1][0]
COMMITS = {release: commit for release, commit in _LINES[:-1]}


@functools.cache
def install_release(release: str) -> Installation:
    """The PostgreSQL that install() selects, with that release of the extension and no other."""
    commit = COMMITS[release]
    find_commit = ["git", "cat-file", "-e", commit]
    if not shutil.which("git") or run(*find_commit, cwd=ROOT, check=False).returncode != 0:
        raise Unavailable(f"release {release} needs git, and a clone that has commit {commit}")
    installation = bare_installation(variant=f"release-{release}")
    stamp = installation.home / commit
    with locked(installation.home / "lock"):
        if not stamp.exists():
            tree = installation.build_tree(werror=False)
            shutil.rmtree(tree, ignore_errors=True)
            tree.mkdir(parents=True)
            run("git", "archive", "--output", tree / "source.tar", commit, cwd=ROOT)
            run("tar", "-xf", "source.tar", cwd=tree)
            # Unoptimized to save time. A release cannot be mended for a later compiler's warnings.
            installation.make(tree, "CXXFLAGS=-O0", "WERROR=", "install")
            stamp.touch()
    return installation


@contextlib.contextmanager
def copy_of_release(release: str) -> Iterator[Installation]:
    """An installation of that release that the caller has to itself, and may install over."""
    original = install_release(release)
    copy = bare_installation(variant="replaceable")
    with locked(copy.home / "in-use"):
        copy.remove_extension()
        copy.install_extension_of(original)
        yield copy

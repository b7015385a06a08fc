"""A private copy of PostgreSQL with this checkout's extension built and installed in it."""

import dataclasses
import functools
import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

from . import conda
from .system import BUILD, JOBS, ROOT, Failure, Unavailable, locked, run, state_directory

SOURCES = ("Makefile", "RELEASES", "*.control.in", "src/**/*", "sql/*.mk", "sql/*/**/*.sql")
PRODUCTS = ("*.o", "*.d", "*.so")
# Only these are copied, since the directory of programs may be /usr/bin.
PROGRAMS = ("postgres", "initdb", "psql", "pgbench", "pg_*", "*db", "createuser", "dropuser")

Edits = tuple[tuple[str, str, str], ...]


@dataclasses.dataclass(frozen=True)
class Installation:
    name: str
    major: int
    home: Path
    bindir: Path
    pg_config: Path  # the one to build with
    destdir: Path | None

    @property
    def is_debians(self) -> bool:
        return self.pg_config == Path(f"/usr/lib/postgresql/{self.major}/bin/pg_config")

    def bin(self, program: str) -> Path:
        return self.bindir / program

    def directory(self, name: str) -> Path:
        """What pg_config calls sharedir, pkglibdir and so on, in the private copy."""
        return Path(_ask(self.bin("pg_config"), name))

    def build_tree(self, werror: bool) -> Path:
        """Apart, so that no object that was built with warnings passes for a clean one."""
        return BUILD / (f"{self.name}-werror" if werror else self.name)

    def environment(self) -> dict[str, str]:
        # conda-forge's PGXS names a compiler that only its own bin directory has.
        return {**os.environ, "PATH": f"{self.bindir}{os.pathsep}{os.environ['PATH']}"}

    def make(self, directory: Path, *arguments: str, **environment: str) -> str:
        """Run make in a source tree; its target "install" fills the private copy."""
        variables = [f"PG_CONFIG={self.pg_config}", f"DESTDIR={self.destdir or ''}"]
        command = ["make", "-s", f"-j{JOBS}", *variables, *arguments]
        result = run(*command, cwd=directory, env=self.environment() | environment)
        sys.stderr.write(result.stderr)
        return result.stdout

    def extension_directories(self) -> list[Path]:
        return [self.directory("pkglibdir"), self.directory("sharedir") / "extension"]

    def add_system_extension(self, name: str) -> None:
        """Another extension, whose package may have been installed after this copy was made."""
        with locked(self.home / "lock"):
            for target in self.extension_directories() if self.destdir else ():
                source = Path("/", target.relative_to(Path(self.destdir or "").resolve()))
                for file in source.glob(f"{name}*"):
                    if not (target / file.name).exists():
                        shutil.copy(file, target)
        if not (self.directory("sharedir") / f"extension/{name}.control").exists():
            raise Unavailable(f"{name} is not installed for this PostgreSQL {self.major}")

    def remove_extension(self) -> None:
        for directory in self.extension_directories():
            for file in directory.glob("pg_idgen*"):
                file.unlink()

    def install_extension_of(self, other: "Installation") -> None:
        """As a package upgrade does: a process that has loaded the old library keeps it."""
        for source, target in zip(other.extension_directories(), self.extension_directories()):
            for file in source.glob("pg_idgen*"):
                (target / file.name).unlink(missing_ok=True)
                shutil.copy(file, target)


def _ask(pg_config: Path, option: str) -> str:
    return run(pg_config, f"--{option}").stdout.strip()


def _major(pg_config: Path) -> int:
    return int(re.findall(r"\d+", _ask(pg_config, "version"))[0])


def _bindir_of_server(pg_config: str) -> Path | None:
    if not shutil.which(pg_config):
        return None
    bindir = Path(run(pg_config, "--bindir", check=False).stdout.strip())
    return bindir if (bindir / "postgres").exists() else None


def _from_conda_forge(major: int, suffix: str) -> Installation:
    name = f"{major}-conda{suffix}"
    compiler = "linux-aarch64" if os.uname().machine == "aarch64" else "linux-64"
    # The server's headers include xlocale.h, which later C libraries lack.
    packages = [f"postgresql={major}", f"gxx_{compiler}", f"sysroot_{compiler}=2.17"]
    packages += ["libhiredis", "libcurl"]  # conda-forge has no ZooKeeper client
    prefix = conda.environment(name, f"PostgreSQL {major}", packages)
    return Installation(name, major, prefix.parent, prefix / "bin", prefix / "bin/pg_config", None)


def _copy_of(bindir: Path, suffix: str) -> Installation:
    """PostgreSQL finds its files relative to its programs, so a copy is an installation."""
    pg_config = bindir / "pg_config"
    major = _major(pg_config)
    if (bindir.parent / "conda-meta").exists():
        # The exception: a copy of conda-forge's build would still use the original's files.
        return _from_conda_forge(major, suffix)
    # Installing another extension, such as Citus, calls for a new copy too.
    controls = Path(_ask(pg_config, "sharedir")).glob("extension/*.control")
    extensions = sorted(file.name for file in controls if not file.match("pg_idgen*"))
    identity = f"{bindir} {(bindir / 'postgres').stat().st_mtime} {extensions}"
    name = f"{major}-{hashlib.sha256(identity.encode()).hexdigest()[:6]}{suffix}"
    home = state_directory() / name
    root = home / "root"
    copy = Installation(name, major, home, root / bindir.relative_to("/"), pg_config, root)
    if not (home / "ready").exists():
        shutil.rmtree(home, ignore_errors=True)
        copy.bindir.mkdir(parents=True)
        for pattern in PROGRAMS:
            for program in bindir.glob(pattern):
                shutil.copy(program, copy.bindir)
        for option in ("pkglibdir", "sharedir"):
            source = Path(_ask(pg_config, option))
            shutil.copytree(
                source,
                root / source.relative_to("/"),
                ignore=shutil.ignore_patterns("bitcode", "man", "pg_idgen*"),
                ignore_dangling_symlinks=True,
                dirs_exist_ok=True,
            )
        if not copy.directory("sharedir").is_relative_to(root.resolve()):
            raise Unavailable(f"the PostgreSQL in {bindir} cannot run from a copy; try PG={major}")
        (home / "ready").touch()
    return copy


def bare_installation(version: str | int | None = None, variant: str = "") -> Installation:
    """PostgreSQL alone. The version is as for install()."""
    wanted = str(version or os.environ.get("PG", ""))
    suffix = f"-{variant}" if variant else ""
    pg_config = os.environ.get("PG_CONFIG") or "pg_config"
    if not re.fullmatch(r"((conda-)?\d+)?", wanted):
        raise Failure(f'PG must be a major version such as 18 or conda-15, not "{wanted}"')
    with locked(state_directory() / "lock"):
        if wanted.startswith("conda-"):
            return _from_conda_forge(int(wanted.removeprefix("conda-")), suffix)
        for candidate in (pg_config, f"/usr/lib/postgresql/{wanted}/bin/pg_config"):
            bindir = _bindir_of_server(candidate)
            if bindir and wanted in ("", str(_major(bindir / "pg_config"))):
                return _copy_of(bindir, suffix)
        if not wanted:
            raise Unavailable(f'"{pg_config}" leads to no PostgreSQL server; run "make setup"')
        return _from_conda_forge(int(wanted), suffix)


def _sources_in(tree: Path) -> set[Path]:
    paths = (path for pattern in SOURCES for path in tree.glob(pattern) if path.is_file())
    return {path.relative_to(tree) for path in paths if not any(map(path.match, PRODUCTS))}


def mirror_sources(tree: Path, edits: Edits = ()) -> bool:
    """Write only what changed, and say whether anything did.

    A VPATH build would pick up the objects of a plain "make".
    """
    contents = {path: (ROOT / path).read_bytes() for path in _sources_in(ROOT)}
    for file, old, new in edits:
        if contents[Path(file)].count(old.encode()) != 1:
            raise Failure(f"{file} must contain {old!r} exactly once")
        contents[Path(file)] = contents[Path(file)].replace(old.encode(), new.encode())
    present = _sources_in(tree)
    changed = {p for p in contents if p not in present or (tree / p).read_bytes() != contents[p]}
    # Make notices neither new flags nor a file that went away.
    if present - contents.keys() or Path("Makefile") in changed & present:
        shutil.rmtree(tree)
        changed = set(contents)
    for path in changed:
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_bytes(contents[path])
    return bool(changed)


@functools.cache
def install(version: str | int | None = None, variant: str = "", edits: Edits = ()) -> Installation:
    """Build the extension and install it privately.

    The version is a major version, or "conda-15" for conda-forge's build even if the system has
    that version; by default what PG or PG_CONFIG selects. A variant is a separate installation,
    built with the edits (file, old text, new text), to show that a test catches a planted fault.
    With ASSERT in the environment, which the Makefile reads, every installation is a separate one.
    """
    assert variant or not edits, "edited sources need a variant name"
    flavor = "assert" if os.environ.get("ASSERT") else ""
    installation = bare_installation(version, "-".join(filter(None, [flavor, variant])))
    werror = bool(os.environ.get("WERROR"))
    tree = installation.build_tree(werror)
    with locked(installation.home / "lock"):
        if mirror_sources(tree, edits) and variant:
            # Start from the plain build's objects, so that only the edited files are compiled.
            shutil.rmtree(tree)
            shutil.copytree(install(version).build_tree(werror), tree)
            mirror_sources(tree, edits)
        installation.make(tree, "all")
        # Installing again would pull files from under the servers of a run beside this one.
        stamp = installation.home / "installed"
        newest = max(path.stat().st_mtime for path in tree.rglob("*") if path.is_file())
        if not stamp.exists() or stamp.stat().st_mtime < newest:
            print(installation.make(tree, "install"), end="", file=sys.stderr)
            stamp.touch()
    return installation

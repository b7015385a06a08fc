"""The ways in which users get, build and install the extension.

Only the test of the Debian packages compiles the sources, since that takes minutes.
"""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import ROOT, dist, install, manual
from harness.installation import bare_installation
from harness.system import locked, run

pytestmark = pytest.mark.one_version

needs_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")

EXTENSIONS = sorted(path.name.partition(".")[0] for path in ROOT.glob("*.control.in"))
# Each optional module, and the library that only its package may depend on.
MODULES = {"etcd": "libcurl", "redis": "libhiredis", "zookeeper": "libzookeeper"}


def files_in(tree):
    return {path.relative_to(tree) for path in tree.rglob("*") if path.is_file()}


@pytest.fixture
def source(tmp_path):
    """The PGXN archive, unpacked by unzip, which keeps the files' modes."""
    archive = dist.write_archive(tmp_path)
    run("unzip", "-q", archive, cwd=tmp_path)
    return tmp_path / archive.stem


@pytest.fixture
def built(tmp_path):
    """A copy of the tree in which the harness has built this checkout, untracked files included."""
    installation = install()
    with locked(installation.home / "lock"):
        tree = installation.build_tree(werror=bool(os.environ.get("WERROR")))
        return shutil.copytree(tree, tmp_path / "built")


def installed_by_make(tree):
    staging = tree.with_name(f"{tree.name}-staging")
    install().make(tree, "install", f"DESTDIR={staging}")
    return files_in(staging)


def run_first_example(new_server, installation):
    server = new_server(installation=installation, extension=False)
    examples = [block for block in manual.blocks(ROOT / "README.md") if block.language == "sql"]
    manual.run_blocks(server, examples[:1])
    first, second = (server.rows("INSERT INTO orders DEFAULT VALUES RETURNING *")[0] for _ in "12")
    assert len(first) == 3 and all(old < new for old, new in zip(first, second))
    return server


@needs_git
@pytest.mark.timeout(1200)
def test_archive_installs_and_passes_installcheck(new_server, source, built):
    run("git", "init", "--quiet", cwd=source)
    run("git", "add", ".", cwd=source)
    # Borrow the compiler's output, and make the sources older than it.
    for path in files_in(source):
        os.utime(source / path, (1, 1))
    for path in files_in(built):
        if path.suffix in (".o", ".d") and (source / path.parent).exists():
            shutil.copy2(built / path, source / path)

    installation = bare_installation(variant="archive")
    installation.remove_extension()
    installation.make(source)
    extensions = installation.directory("sharedir") / "extension"
    assert not list(extensions.glob("pg_idgen*")), "plain make must only build"
    assert installed_by_make(source) == installed_by_make(built)

    installation.make(source, "install")
    server = run_first_example(new_server, installation)
    output = installation.make(source, "installcheck", **server.client_environment())
    assert f"All {len(list(ROOT.glob('expected/*.out')))} tests passed" in output
    assert run("git", "ls-files", "--others", "--exclude-standard", cwd=source).stdout == ""


@needs_git
def test_clone_has_the_files_of_the_archive(tmp_path):
    if run("git", "diff", "--name-only", "--diff-filter=ADR", "HEAD", cwd=ROOT).stdout:
        pytest.skip("files were added or removed since the last commit")
    clone = tmp_path / "clone"
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    shutil.rmtree(clone / ".git")
    archive = dist.write_archive(tmp_path)
    names = zipfile.ZipFile(archive).namelist()
    assert files_in(clone) == {Path(name).relative_to(archive.stem) for name in names}


@needs_git
@pytest.mark.timeout(1200)
@pytest.mark.debian
def test_debian_packages_install(new_server, source, built, tmp_path):
    major = install().major
    quickly = {"DEB_BUILD_OPTIONS": "noopt noautodbgsym", "DEB_CXXFLAGS_APPEND": "-g0"}
    environment = os.environ | quickly | {"WERROR": "", "ASSERT": ""}
    run("make", "deb", f"PG={major}", cwd=source, env=environment)

    installation = bare_installation(variant="deb")
    installation.remove_extension()
    (tmp_path / "dpkg").mkdir()
    places = [f"--instdir={installation.destdir}", f"--admindir={tmp_path / 'dpkg'}"]

    def install_package(name):
        """Into the private copy. Returns what it depends on, and its files but for the docs."""
        (package,) = source.glob(f"build/deb/{name}_{dist.version()}_*.deb")
        force = "--force-depends,not-root,bad-path"
        run("dpkg", *places, f"--log={tmp_path / 'dpkg.log'}", force, "--install", package)
        run("dpkg-deb", "--extract", package, tmp_path / name)
        shutil.rmtree(tmp_path / name / "usr/share/doc" / name)
        return run("dpkg-deb", "--field", package, "Depends").stdout, files_in(tmp_path / name)

    main = f"postgresql-{major}-idgen"
    main_depends, packaged = install_package(main)
    assert f"postgresql-{major}" in main_depends.strip().split(", ")
    server = run_first_example(new_server, installation)
    for extension in EXTENSIONS:
        server.execute(f"CREATE EXTENSION IF NOT EXISTS {extension}")

    for module, library in MODULES.items():
        depends, files = install_package(f"{main}-{module}")
        assert f"{main} (= {dist.version()})" in depends
        assert library in depends and library not in main_depends
        assert [path.name for path in files] == [f"pg_idgen_{module}.so"]
        server.execute(f"LOAD 'pg_idgen'; LOAD 'pg_idgen_{module}'")
        packaged |= files
    assert packaged == installed_by_make(built)


def test_meta_json_has_what_pgxn_requires():
    meta = json.loads((ROOT / "META.json").read_text())
    for key in ("name", "abstract", "maintainer", "license"):
        assert meta[key]
    assert meta["meta-spec"]["version"] == "1.0.0"
    assert re.fullmatch(r"\d+\.\d+\.\d+", meta["version"])
    assert meta["version"] == dist.version()
    assert sorted(meta["provides"]) == EXTENSIONS
    for extension in meta["provides"].values():
        assert extension["version"] == dist.version()
        assert (ROOT / extension["file"]).is_file() and (ROOT / extension["docfile"]).is_file()


def test_meta_json_takes_its_version_from_the_list_of_releases(monkeypatch):
    monkeypatch.setattr(dist.releases, "VERSION", "7.1")
    meta = json.loads(dist.stamp_version((ROOT / "META.json").read_text()))
    assert meta["version"] == meta["provides"]["pg_idgen"]["version"] == "7.1.0"
    assert meta["meta-spec"]["version"] == "1.0.0"


def test_make_without_pg_config_says_what_is_missing():
    result = run("make", f"PG_CONFIG={os.devnull}", check=False, cwd=ROOT)
    assert result.returncode != 0 and "set PG_CONFIG" in result.stderr


@pytest.mark.parametrize("version, pointer_size, message", [
    (130020, 8, "needs PostgreSQL 14 to 18"),
    (190000, 8, "needs PostgreSQL 14 to 18"),
    (180000, 4, "needs a 64-bit platform"),
])
def test_the_first_error_names_what_is_not_supported(tmp_path, version, pointer_size, message):
    (tmp_path / "postgres.h").write_text(
        f"#define PG_VERSION_NUM {version}\n#define SIZEOF_VOID_P {pointer_size}\n")
    result = run("c++", "-std=c++20", "-E", "-I", tmp_path, "-xc++", ROOT / "src/server/pg.h",
                 check=False)
    assert message in re.findall("error: .*", result.stderr)[0]

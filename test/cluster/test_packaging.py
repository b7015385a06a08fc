"""The ways in which users get, build and install the extension."""

import json
import os
import re
import zipfile

import pytest

from harness import ROOT, dist, manual
from harness.installation import bare_installation
from harness.system import run

pytestmark = pytest.mark.one_version

needs_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")


def install_and_run_first_example(new_server, source, variant, *make_options):
    installation = bare_installation(variant=variant)
    extensions = installation.directory("sharedir") / "extension"
    installation.remove_extension()
    installation.make(source, *make_options)
    assert not list(extensions.glob("pg_idgen*")), "plain make must only build"
    installation.make(source, "install")

    server = new_server(installation=installation, extension=False)
    examples = [block for block in manual.blocks(source / "README.md") if block.language == "sql"]
    manual.run_blocks(server, examples[:1])
    first, second = (server.rows("INSERT INTO orders DEFAULT VALUES RETURNING *")[0] for _ in "12")
    assert len(first) == 4 and all(old < new for old, new in zip(first, second))
    return server


@needs_git
@pytest.mark.timeout(1200)
def test_archive_installs_and_passes_installcheck(new_server, tmp_path):
    archive = dist.write_archive(tmp_path)
    zipfile.ZipFile(archive).extractall(tmp_path)
    source = tmp_path / archive.stem
    server = install_and_run_first_example(new_server, source, "archive")

    output = server.installation.make(source, "installcheck", **server.client_environment())
    assert f"All {len(list(ROOT.glob('expected/*.out')))} tests passed" in output


@needs_git
@pytest.mark.timeout(1200)
def test_clone_installs(new_server, tmp_path):
    run("git", "clone", "--quiet", ROOT.as_uri(), tmp_path / "clone")
    # Unoptimized to save time: the archive's test makes the plain build.
    install_and_run_first_example(new_server, tmp_path / "clone", "clone", "CXXFLAGS=-O0")
    assert run("git", "status", "--short", cwd=tmp_path / "clone").stdout == ""


def test_meta_json_has_what_pgxn_requires():
    meta = json.loads((ROOT / "META.json").read_text())
    for key in ("name", "abstract", "maintainer", "license"):
        assert meta[key]
    assert meta["meta-spec"]["version"] == "1.0.0"
    assert re.fullmatch(r"\d+\.\d+\.\d+", meta["version"])
    assert meta["version"] == dist.version()
    assert set(meta["provides"]) == {path.stem for path in ROOT.glob("*.control")}
    for name, extension in meta["provides"].items():
        assert extension["version"] == dist.version(name)
        assert (ROOT / extension["file"]).is_file() and (ROOT / extension["docfile"]).is_file()


def test_meta_json_takes_its_version_from_the_control_file(monkeypatch):
    monkeypatch.setattr(dist, "version", lambda name="": "7.1.0")
    meta = json.loads(dist.stamp_version((ROOT / "META.json").read_text()))
    assert meta["version"] == meta["provides"]["pg_idgen"]["version"] == "7.1.0"
    assert meta["meta-spec"]["version"] == "1.0.0"


def test_make_without_pg_config_says_what_is_missing():
    result = run("make", f"PG_CONFIG={os.devnull}", check=False, cwd=ROOT)
    assert result.returncode != 0 and "set PG_CONFIG" in result.stderr

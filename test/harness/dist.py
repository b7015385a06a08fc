"""The archive for PGXN."""

import json
import re
import zipfile
from pathlib import Path

from .system import ROOT, Failure, tracked_files


def version() -> str:
    """The extension's version, in the three parts that PGXN wants."""
    control = (ROOT / "pg_idgen.control").read_text()
    (text,) = re.findall(r"^default_version = '(.*)'", control, re.MULTILINE)
    return ".".join([*text.split("."), "0"][:3])


def write_archive(directory: Path) -> Path:
    meta = json.loads((ROOT / "META.json").read_text())
    if {meta["version"], meta["provides"]["pg_idgen"]["version"]} != {version()}:
        raise Failure(f"META.json must give version {version()}, as pg_idgen.control does")
    name = f"pg_idgen-{version()}"
    path = directory / f"{name}.zip"
    files = tracked_files()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(ROOT / file, f"{name}/{file}")
    return path

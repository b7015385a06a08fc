"""The archive for PGXN."""

import json
import re
import zipfile
from pathlib import Path

from .system import ROOT, tracked_files


def version(extension: str = "pg_idgen") -> str:
    """An extension's version, in the three parts that PGXN wants."""
    control = (ROOT / f"{extension}.control").read_text()
    (text,) = re.findall(r"^default_version = '(.*)'", control, re.MULTILINE)
    return ".".join([*text.split("."), "0"][:3])


def stamp_version(meta: str) -> str:
    """META.json, with the versions of the control files."""
    fields = json.loads(meta)
    fields["version"] = version()
    for name, extension in fields["provides"].items():
        extension["version"] = version(name)
    return json.dumps(fields, indent=2) + "\n"


def write_archive(directory: Path) -> Path:
    meta = ROOT / "META.json"
    if (stamped := stamp_version(meta.read_text())) != meta.read_text():
        meta.write_text(stamped)
    name = f"pg_idgen-{version()}"
    path = directory / f"{name}.zip"
    files = tracked_files()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(ROOT / file, f"{name}/{file}")
    return path

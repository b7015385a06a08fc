"""The archive for PGXN."""

import json
import zipfile
from pathlib import Path

from . import releases
from .system import ROOT, tracked_files


def version() -> str:
    """In the three parts that PGXN wants."""
    return ".".join([*releases.VERSION.split("."), "0"][:3])


def stamp_version(meta: str) -> str:
    """META.json, with the version in RELEASES."""
    fields = json.loads(meta)
    fields["version"] = version()
    for extension in fields["provides"].values():
        extension["version"] = version()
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

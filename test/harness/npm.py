"""npm packages: the libraries that define other ID formats, and a framework."""

import json
from pathlib import Path
from typing import Any

from .system import BUILD, locked, run

# All of these run on Node.js 18. The makers of KSUID and TSID have no package, so those are ports.
PACKAGES = {
    "@noble/ciphers": "1.3.0",
    "bson": "6.9.1",
    "hashids": "2.3.0",
    "knex": "3.3.0",
    "ksuid": "3.0.0",
    "nanoid": "5.1.12",
    "pg": "8.23.1",
    "sqids": "0.3.0",
    "tsid-ts": "0.0.9",
    "typeid-js": "1.2.0",
    "uuid": "11.1.0",
}
FOLDER = BUILD / "npm"


def install(folder: Path, packages: dict[str, str]) -> Path:
    """The node_modules of a folder, with those versions of those packages installed."""
    wanted = json.dumps({"private": True, "dependencies": packages})
    stamp = folder / "installed"
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "lock"):
        if not stamp.exists() or stamp.read_text() != wanted:
            (folder / "package.json").write_text(wanted)
            options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
            run("npm", "install", *options, cwd=folder)
            stamp.write_text(wanted)
    return folder / "node_modules"


def modules() -> Path:
    """The folder node_modules, with PACKAGES installed."""
    return install(FOLDER, PACKAGES)


def map_rows(imports: str, function: str, rows: list[Any]) -> list[Any]:
    """Call a JavaScript function with each row as its arguments."""
    modules()
    program = f"""import {imports};
        import {{ json }} from 'node:stream/consumers';
        const call = {function};
        console.log(JSON.stringify((await json(process.stdin)).map(row => call(...row))));"""
    command = ["node", "--input-type=module", "--eval", program]
    return list(json.loads(run(*command, cwd=FOLDER, input=json.dumps(rows)).stdout))

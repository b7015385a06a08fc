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


def modules() -> Path:
    """The folder node_modules, with all the packages installed."""
    wanted = json.dumps({"private": True, "dependencies": PACKAGES})
    stamp = FOLDER / "installed"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with locked(FOLDER / "lock"):
        if not stamp.exists() or stamp.read_text() != wanted:
            (FOLDER / "package.json").write_text(wanted)
            options = ["--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
            run("npm", "install", *options, cwd=FOLDER)
            stamp.write_text(wanted)
    return FOLDER / "node_modules"


def map_rows(imports: str, function: str, rows: list[Any]) -> list[Any]:
    """Call a JavaScript function with each row as its arguments."""
    modules()
    program = f"""import {imports};
        import {{ json }} from 'node:stream/consumers';
        const call = {function};
        console.log(JSON.stringify((await json(process.stdin)).map(row => call(...row))));"""
    command = ["node", "--input-type=module", "--eval", program]
    return list(json.loads(run(*command, cwd=FOLDER, input=json.dumps(rows)).stdout))

"""An application's folder, and a shell in it, for the recipes of frameworks and ORMs."""

import re
from pathlib import Path

import pytest

from harness import Server, Session, Unavailable, conda, system


class Project:
    def __init__(self, server: Server, folder: Path) -> None:
        self.server, self.folder = server, folder
        self.environment = server.client_environment()

    def set_up(self, script: str) -> None:
        """Have the superuser create the role dev and the database shop, and go on as dev."""
        self.shell(script)
        self.environment |= {"PGUSER": "dev", "PGDATABASE": "shop"}

    def use_python(self, name: str, subject: str, packages: list[str]) -> None:
        try:
            prefix = conda.environment(name, subject, packages)
        except Unavailable as reason:
            pytest.skip(str(reason))
        # Only its Python, since the environment may have client programs of another PostgreSQL.
        self.write("bin/python", f'#!/bin/sh\nexec "{prefix}/bin/python" "$@"\n').chmod(0o755)
        self.environment["PATH"] = f"{self.folder}/bin:{self.environment['PATH']}"

    def use_node(self, modules: Path) -> None:
        (self.folder / "node_modules").symlink_to(modules)
        self.environment["npm_config_offline"] = "true"
        self.write("package.json", '{"type": "module"}')

    def read(self, path: str) -> str:
        return (self.folder / path).read_text()

    def write(self, path: str, text: str) -> Path:
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def add(self, *blocks: str) -> None:
        """Save each block in the files that its comments name."""
        for block in blocks:
            _, *parts = re.split(r"^(?:#|//) (\S+/\S+)\n", block, flags=re.MULTILINE)
            assert parts
            for path, text in zip(parts[::2], parts[1::2]):
                self.write(path, text)

    def shell(self, script: str) -> str:
        result = system.run("sh", "-ec", script, cwd=self.folder, env=self.environment)
        return result.stdout + result.stderr

    def connect(self, database: str = "shop") -> Session:
        return self.server.connect(user="dev", dbname=database)

"""The checks that "make lint" does by itself can fail."""

from pathlib import Path

import pytest

from harness.layers import check_layers
from harness.lint import check_sql_width
from harness.system import Failure

pytestmark = pytest.mark.one_version

TABLE = """
## The source tree

| Folder | Job |
|---|---|
| `core/` | |
| `remote/` | not `admin/` |
| `remote/source/`, `remote/registry/` | |
| `kinds/*/` | |
| `module.cpp` | |
"""
HEADERS = ["core/a/x.h", "remote/x.h", "remote/source/x.h", "remote/registry/x.h", "kinds/a/x.h"]


def write(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)
    return [Path(name)]


@pytest.mark.parametrize(
    "file, include, complaint",
    [
        ("core/b/y.cpp", '"core/a/x.h"', None),
        ("remote/source/y.cpp", '"remote/x.h"', None),
        ("kinds/a/deeper/y.cpp", '"kinds/a/x.h"', None),
        ("module.cpp", '"kinds/a/x.h"', None),
        ("core/y.cpp", '"remote/of_the_server.h"', None),
        ("core/y.cpp", '"remote/x.h"', "y.cpp:1: core may not include from remote;"),
        ("core/y.cpp", "<remote/x.h>", "core may not include from remote;"),
        ("remote/y.h", '"source/x.h"', "remote may not include from remote/source"),
        ("remote/source/y.cpp", '"../registry/x.h"', "may not include from remote/registry"),
        ("kinds/b/y.cpp", '"kinds/a/x.h"', "kinds/b may not include from kinds/a"),
        ("admin/y.cpp", '"core/a/x.h"', "not in the table"),
    ],
)
def test_layers(tmp_path, file, include, complaint):
    write(tmp_path, "docs/contributing/architecture.md", TABLE)
    for header in HEADERS:
        write(tmp_path, f"src/{header}", "")
    problems = check_layers(tmp_path, write(tmp_path, f"src/{file}", f"#include {include}\n"))
    assert [complaint in problem for problem in problems] == ([True] if complaint else [])


def test_layers_need_their_table(tmp_path):
    renamed = TABLE.replace("The source tree", "Folders")
    write(tmp_path, "docs/contributing/architecture.md", renamed)
    with pytest.raises(Failure, match="has no table"):
        check_layers(tmp_path, [])


@pytest.mark.parametrize("folder", ["sql/objects", "sql/updates"])
def test_width_of_sql(tmp_path, folder):
    files = write(tmp_path, f"{folder}/a.sql", "é" * 100 + "\n" + "-" * 101 + "\n")
    (problem,) = check_sql_width(tmp_path, files)
    assert problem.startswith(f"{folder}/a.sql:2: 101 columns")

"""Formatting, static analysis, the layers of includes, and the compiler with warnings as errors."""

import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .installation import bare_installation, mirror_sources
from .layers import check_layers
from .suites import Tally
from .system import JOBS, ROOT, Failure, run, tracked_files

# The first three are too slow on the test frameworks; the others object to their macros or seeds.
NOT_FOR_TESTS = "-clang-analyzer-*,-modernize-*,-readability-*,-cert-err58-cpp,-cert-msc*"
SQL_FOLDERS = ("sql/objects", "sql/updates", "sql/extensions", "sql/standin")
MAX_COLUMNS = 100


def _is_shell(path: Path) -> bool:
    return path.suffix == ".sh" or path == Path(".ci/run")


def _is_annotated(path: Path) -> bool:
    return path.suffix == ".py" and not path.name.startswith(("test_", "conftest"))


def check_sql_width(root: Path, files: list[Path]) -> list[str]:
    return [
        f"{path}:{number}: {len(line)} columns, and the limit is {MAX_COLUMNS}"
        for path in files
        if any(map(path.is_relative_to, SQL_FOLDERS))
        for number, line in enumerate((root / path).read_text().splitlines(), start=1)
        if len(line) > MAX_COLUMNS
    ]


def _compile_and_tidy(files: list[Path]) -> dict[str, list[object]]:
    installation = bare_installation()
    tree = installation.build_tree(werror=True)
    mirror_sources(tree)
    installation.make(tree, "all", "WERROR=1")
    preprocessor = installation.make(tree, "--eval=flags: ; @: $(info $(CPPFLAGS))", "flags")
    language = ["-xc++", "-std=c++20", "-Wall", "-Wextra", "-Wno-pragma-once-outside-header"]
    # A header is checked with the files that include it, and alone only if it was asked for alone.
    units = [path for path in files if path.suffix == ".cpp"] or files
    commands: dict[str, list[object]] = {}
    for path in units:
        if path.parts[0] == "test":
            options = [f"--checks={NOT_FOR_TESTS}", "--header-filter=^test/", "--", "-Itest"]
        else:
            options = ["--", "-fno-exceptions", *shlex.split(preprocessor)]
        commands[f"clang-tidy {path}"] = ["clang-tidy", "--quiet", path, *options, "-Isrc"]
        commands[f"clang-tidy {path}"] += language
    return commands


def lint(selection: str = "") -> Tally:
    """Check the files that git knows or would add, or those in the selected files and folders."""
    files = tracked_files("--cached", "--others", "--exclude-standard", *selection.split())
    if not files:
        raise Failure(f'no file matches "{selection}"')
    cpp = [path for path in files if path.suffix in (".cpp", ".h")]
    mypy = ["mypy", f"--python-executable={sys.executable}"]
    tools = {
        "clang-format": (["clang-format", "--dry-run", "--Werror"], cpp),
        "flake8": (["flake8"], [path for path in files if path.suffix == ".py"]),
        "mypy": (mypy, list(filter(_is_annotated, files))),
        "shellcheck": (["shellcheck"], list(filter(_is_shell, files))),
    }
    commands = {name: [*command, *paths] for name, (command, paths) in tools.items() if paths}
    if cpp:
        commands |= _compile_and_tidy(cpp)

    def check(name: str) -> Tally:
        result = run(*commands[name], check=False, cwd=ROOT)
        if result.returncode != 0:
            print(f"{name} failed:\n{result.stdout}{result.stderr}")
        return Tally(int(result.returncode == 0), int(result.returncode != 0))

    tally = Tally()
    for problems in (check_layers(ROOT, cpp), check_sql_width(ROOT, files)):
        for problem in problems:
            print(problem)
        tally += Tally(int(not problems), int(bool(problems)))
    with ThreadPoolExecutor(JOBS) as pool:
        return sum(pool.map(check, commands), tally)

"""Checks the includes of src/ against the table of layers in architecture.md."""

import dataclasses
import re
from pathlib import Path

from .system import Failure

PAGE = "docs/contributing/architecture.md"
HEADING = "## The source tree"
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


@dataclasses.dataclass(frozen=True)
class Place:
    folder: Path  # relative to src/
    level: int


def _read_table(root: Path) -> dict[Path, int]:
    """Each folder or pattern in the first column, with the number of its row."""
    section = (root / PAGE).read_text().partition(HEADING)[2].partition("\n#")[0]
    cells = re.findall(r"^\| *(`.*?)\|", section, re.MULTILINE)
    if not cells:
        raise Failure(f'{PAGE} has no table under "{HEADING}"')
    return {
        Path(name): level
        for level, cell in enumerate(cells)
        for name in re.findall(r"`([^`]+)`", cell)
    }


def _place(table: dict[Path, int], file: Path) -> Place | None:
    """The file itself if the table names it, or else the nearest folder around it."""
    if file in table:
        return Place(file, table[file])
    for folder in file.parents[:-1]:
        for name in (folder, folder.with_name("*")):
            if name in table:
                return Place(folder, table[name])
    return None


def check_layers(root: Path, files: list[Path]) -> list[str]:
    """A message for each include that breaks the layers. Files are relative to the root."""
    table = _read_table(root)
    src = (root / "src").resolve()
    problems = []
    for path in (path for path in files if path.parts[0] == "src"):
        own = _place(table, path.relative_to("src"))
        if not own:
            problems.append(f"{path}: its folder is not in the table of {PAGE}")
            continue
        for number, line in enumerate((root / path).read_text().splitlines(), start=1):
            if not (include := INCLUDE.match(line)):
                continue
            headers = [(base / include[1]).resolve() for base in (root / path.parent, src)]
            ours = [one for one in headers if one.is_file() and one.is_relative_to(src)]
            other = _place(table, ours[0].relative_to(src)) if ours else None
            if other and other != own and other.level >= own.level:
                problems.append(
                    f"{path}:{number}: {own.folder} may not include from {other.folder}; see {PAGE}"
                )
    return problems

"""The code blocks of README.md and docs/, and a way to run them; see docs/contributing/."""

import dataclasses
import re
import subprocess
import textwrap
from pathlib import Path

from .server import Server
from .system import ROOT, Failure

FENCE = re.compile(
    r"(?:^ *<!-- test: (?P<mark>[^\n]*?) -->\s*?)?"
    r"^ *(?P<fence>```+) *(?P<language>\w*)[^\n]*\n(?P<text>.*?)^ *(?P=fence) *$",
    re.MULTILINE | re.DOTALL,
)
MARK = re.compile(r"error (?P<sqlstate>[0-9A-Z]{5})|(?P<name>[\w-]+) in (?P<test>test_\w+\.py)")
END = "-- end of block: "


@dataclasses.dataclass
class Block:
    place: str
    language: str
    text: str
    sqlstate: str | None = None  # with which it must fail
    name: str | None = None  # by which a test of its own fetches it
    test: str | None = None
    output: str | None = None  # that psql must print


def pages() -> list[Path]:
    return [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page: Path) -> list[Block]:
    source = page.read_text()
    if re.search(r"^ *<!--\s*test\b", FENCE.sub("", source), re.MULTILINE):
        raise Failure(f"{page.name} has a mark that is malformed, or not just before a block")
    found: list[Block] = []
    for match in FENCE.finditer(source):
        line = source.count("\n", 0, match.start("fence")) + 1
        block = Block(f"{page.name}:{line}", match["language"].lower(), "")
        block.text = textwrap.dedent(match["text"])
        if match["mark"]:
            mark = MARK.fullmatch(match["mark"])
            if not mark or (mark["sqlstate"] and block.language != "sql"):
                raise Failure(f'{block.place}: cannot use the mark "{match["mark"]}"')
            block.sqlstate, block.name, block.test = mark.group("sqlstate", "name", "test")
        if block.language != "output":
            found.append(block)
        elif found and found[-1].language == "sql" and found[-1].output is None:
            found[-1].output = block.text
        else:
            raise Failure(f"{block.place}: an output block must follow an SQL block")
    return found


def named_block(name: str) -> Block:
    found = [block for page in pages() for block in blocks(page) if block.name == name]
    if len(found) != 1:
        raise Failure(f'the manual has {len(found)} blocks named "{name}"')
    return found[0]


def snippet(name: str) -> str:
    """The text of the block that is marked <!-- test: NAME in test_FILE.py -->."""
    return named_block(name).text


def _normalize(output: str) -> str:
    """Without what only lays a table out: padding, rules, blank lines and row counts."""
    lines = (re.sub(r" *\| *", "|", " ".join(line.split())) for line in output.splitlines())
    return "\n".join(line for line in lines if not re.fullmatch(r"[-+]*|\(\d+ rows?\)", line))


def _check(block: Block, output: str, sqlstate: str) -> None:
    errors = len(re.findall(r"^ERROR: ", output, re.MULTILINE))
    if block.sqlstate and (sqlstate, errors) != (block.sqlstate, 1):
        raise Failure(f"{block.place}: expected one error {block.sqlstate}: {sqlstate}\n{output}")
    if block.output is not None:
        pattern = ".*".join(map(re.escape, _normalize(block.output).split("...")))
        if not re.fullmatch(pattern, _normalize(output)):
            raise Failure(f"{block.place}: expected\n{block.output}but psql printed\n{output}")


def run_blocks(server: Server, chosen: list[Block]) -> None:
    """Run SQL blocks in one psql session, and check their errors and output."""
    script = "".join(
        f"\\set ON_ERROR_STOP {'off' if block.sqlstate else 'on'}\n"
        f"\\set LAST_ERROR_SQLSTATE 00000\n{block.text}\n;\n\\warn '{END}':LAST_ERROR_SQLSTATE\n"
        for block in chosen
    )
    transcript = subprocess.run(
        [server.installation.bin("psql"), "-X", "-q"],
        input=script,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=server.directory,
        env=server.client_environment() | {"PGCLIENTENCODING": "UTF8", "LC_MESSAGES": "C"},
    ).stdout
    for block in chosen:
        output, end, rest = transcript.partition(END)
        if not end:
            raise Failure(f"{block.place} failed:\n{block.text}\n{output}")
        sqlstate, _, transcript = rest.partition("\n")
        _check(block, output, sqlstate)


def run_page(server: Server, page: Path) -> None:
    """Run a page's SQL, but for named blocks, in a database that lacks the extension."""
    chosen = [block for block in blocks(page) if block.language == "sql" and not block.name]
    if not any(re.search(r"CREATE EXTENSION [^;]*pg_idgen", block.text) for block in chosen):
        server.execute("CREATE EXTENSION pg_idgen")
    run_blocks(server, chosen)

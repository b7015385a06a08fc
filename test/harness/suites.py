"""Runs each kind of test, and counts the results."""

import dataclasses
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from .installation import install
from .server import Server
from .skips import is_foreseen
from .system import BUILD, JOBS, ROOT, Failure, run, scratch_directory


@dataclasses.dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


def count_junit(report: Path, status: int) -> Tally:
    """A program that fails without reporting why, as in a crash, counts as one failure."""
    tally = Tally()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            tally.failed += 1
        elif "skipped" not in outcomes and case.get("status") != "notrun":
            tally.passed += 1
        elif os.environ.get("STRICT_SKIPS") and not is_foreseen(case):
            print(f"{case.get('classname')}::{case.get('name')} was skipped, and must not be")
            tally.failed += 1
        else:
            tally.skipped += 1
    tally.failed = max(tally.failed, int(status != 0))
    return tally


def _build_native(kind: str, flavor: str, selection: str) -> list[Path]:
    """Build the programs in test/KIND whose names contain a word of the selection."""
    pattern = "*_fuzz.cpp" if kind == "fuzz" else "*_test.cpp"
    names = sorted(path.stem for path in (ROOT / "test" / kind).glob(pattern))
    if selection:
        names = [name for name in names if any(word in name for word in selection.split())]
        if not names:
            raise Failure(f'no file in test/{kind} matches "{selection}"')
    if flavor == "thread":
        sources = {name: (ROOT / "test" / kind / f"{name}.cpp").read_text() for name in names}
        names = [name for name in names if "#include <thread>" in sources[name]]
    targets = [f"build/{flavor}/{name}" for name in names]
    make = ["make", "-s", f"-j{JOBS}", "-f", "test/native.mk", f"FLAVOR={flavor}"]
    if targets and subprocess.call([*make, *targets], cwd=ROOT) != 0:
        raise Failure(f"the programs in test/{kind} do not build")
    return [ROOT / target for target in targets]


def _seed() -> str:
    return os.environ.get("SEED") or "1"


def unit(selection: str = "", flavor: str = "plain") -> Tally:
    tally = Tally()
    environment = {"RC_PARAMS": f"seed={_seed()}", **os.environ}
    for program in _build_native("unit", flavor, selection):
        report = program.with_suffix(".xml")
        report.unlink(missing_ok=True)
        options = ["--gtest_brief=1", f"--gtest_output=xml:{report}"]
        result = run(program, *options, check=False, env=environment, cwd=ROOT)
        counts = count_junit(report, result.returncode)
        if counts.failed:
            print(result.stdout + result.stderr)
        print(f"{program.name} ({flavor}): {counts}")
        tally += counts
    return tally


def fuzz(selection: str = "") -> Tally:
    tally = Tally()
    seconds = os.environ.get("FUZZ_SECONDS") or "10"
    for program in _build_native("fuzz", "fuzz", selection):
        corpus = program.with_suffix(".corpus")
        corpus.mkdir(exist_ok=True)
        options = [f"-seed={_seed()}", f"-max_total_time={seconds}", "-timeout=20"]
        result = run(program, corpus, *options, f"-artifact_prefix={program}-", check=False)
        failed = result.returncode != 0
        print(f"{program.name}:", *result.stderr.splitlines()[-80 if failed else -1:], sep="\n  ")
        tally += Tally(int(not failed), int(failed))
    return tally


def regress(selection: str = "", version: str | None = None) -> Tally:
    installation = install(version)
    names = selection.split() or sorted(path.stem for path in ROOT.glob("expected/*.out"))
    if not names:
        return Tally()
    output = BUILD / f"regress-{installation.major}"
    shutil.rmtree(output, ignore_errors=True)
    # pg_regress gives up on a test with no expected file; an empty one shows the whole output.
    (output / "expected").mkdir(parents=True)
    for name in names:
        if not (ROOT / f"expected/{name}.out").exists():
            (output / f"expected/{name}.out").touch()
    pg_regress = installation.directory("pgxs").parents[1] / "test/regress/pg_regress"
    options = [f"--bindir={installation.bindir}", f"--inputdir={ROOT}", f"--outputdir={output}"]
    options += ["--load-extension=pg_idgen", "--encoding=UTF8", "--no-locale"]
    with Server(installation) as server:
        options.append("--dbname=contrib_regression")
        environment = server.client_environment()
        result = run(pg_regress, *options, *names, check=False, env=environment, cwd=output)
        shutil.copy(server.log_file, output / "server.log")
    passed = len(re.findall(r"^ok \d+|\.\.\. ok\b", result.stdout, re.MULTILINE))
    lines = result.stdout.splitlines()
    if result.returncode == 0:
        lines = [line for line in lines if re.search(r"\bok\b", line)]
    print(f"pg_regress on PostgreSQL {installation.major}:", *lines, result.stderr, sep="\n")
    if (diffs := output / "regression.diffs").exists():
        print(*diffs.read_text(errors="replace").splitlines()[:200], sep="\n")
    if result.returncode != 0:
        print(f"Results are in {output}/results, beside regression.diffs and server.log.")
    return Tally(passed, max(len(names) - passed, int(result.returncode != 0)))


def cluster(selection: str = "", version: str | None = None) -> Tally:
    install(version)  # a compiler's error is shown once, not for every test
    report = scratch_directory() / "report.xml"
    # Files may be named from the root, or from test/cluster.
    arguments = [word.removeprefix("test/cluster/") for word in shlex.split(selection)]
    if not selection:
        # The tests mostly wait for disks and timers.
        arguments = ["-q", "-n", str(min(2 * JOBS + 1, 8)), "--dist=loadgroup"]
    if version:
        arguments += ["-m", "not one_version"]
    environment = {**os.environ, "PG": version} if version else None
    command = [sys.executable, "-m", "pytest", f"--junitxml={report}", *arguments]
    status = subprocess.call(command, cwd=ROOT / "test/cluster", env=environment)
    return count_junit(report, status)

"""The closing line counts skipped tests, and CI accepts only those on its list."""

from harness.skips import NEEDS_DEBIAN
from harness.suites import count_junit


def test_only_a_foreseen_skip_passes_in_ci(tmp_path, monkeypatch):
    report = tmp_path / "report.xml"
    report.write_text(f"""<testsuite><testcase/>
        <testcase><skipped message="{NEEDS_DEBIAN}"/></testcase>
        <testcase><skipped message="pg_idgen_redis was not built"/></testcase></testsuite>""")
    monkeypatch.delenv("STRICT_SKIPS", raising=False)
    assert str(count_junit(report, 0)) == "1 passed, 0 failed, 2 skipped"
    monkeypatch.setenv("STRICT_SKIPS", "1")
    assert str(count_junit(report, 0)) == "1 passed, 1 failed, 1 skipped"

"""The tests that CI may skip. Any other skip there means that a check has silently stopped."""

from xml.etree.ElementTree import Element

# For the tests with the marker "debian", which CI runs again on Debian's own PostgreSQL.
NEEDS_DEBIAN = "needs Debian's PostgreSQL"

FORESEEN = (NEEDS_DEBIAN, "Citus is not installed", "needs ASSERT=1")


def is_foreseen(case: Element) -> bool:
    """For a skipped test case of a JUnit report."""
    reasons = [skip.get("message", "") for skip in case.iter("skipped")]
    return any(reason.startswith(FORESEEN) for reason in reasons)

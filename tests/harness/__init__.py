"""The test harness behind tests/run and tests/guest."""

from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
HARNESS = TESTS / "harness"
TOP = TESTS.parent


class HarnessError(Exception):
    """Something that keeps tests from running at all."""

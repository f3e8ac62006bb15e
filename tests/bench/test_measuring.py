"""The benchmark runner's own arithmetic and checks."""

import sys

import pytest

from tests.bench import MB, Command, Row


@pytest.mark.parametrize(
    "row, expected",
    [
        (Row("a", 1.0, "b", 4.0, 0.25), "| a | 1.00 s | b: 4.00 s | 0.25 | ≤ 0.25 × | yes |"),
        (Row("a", 0.5, "b", 0.25, 1), "| a | 500.0 ms | b: 250.0 ms | 2.00 | ≤ 1 × | **no** |"),
        (Row("a", 3 * MB, target=MB, unit="B"), "| a | 3.0 MB |  |  | ≤ 1.0 MB | **no** |"),
        (Row("a", 7, unit="calls"), "| a | 7 calls |  |  |  |  |"),
    ],
)
def test_a_row_is_judged_against_its_target(row, expected):
    assert row.markdown() == expected


def test_a_failed_command_gives_no_figure(home):
    with pytest.raises(AssertionError, match="exit 4"):
        Command(home, sys.executable, "-c", "raise SystemExit(4)").measure()

import pytest

from cly.store.system.times import parse_time


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-10-07T10:30:00Z",
        "2026-10-07 12:30:00+02:00",
        "2026/10/07 10:30",
        "7.10.2026 10:30",
        "October 7, 2026 10:30 AM",
        "Wed, 07 Oct 2026 10:30:00 GMT",
        "Wed Oct 07 2026 12:30:00 GMT+0200 (Central European Summer Time)",
        "1791369000",
        "1791369000000",
    ],
)
def test_spellings_of_one_moment(spelling):
    assert parse_time(spelling) == "2026-10-07T10:30:00.000Z"


@pytest.mark.parametrize("spelling", ["07/10/2026", "October 2026", "soon", "2026-13-45", ""])
def test_ambiguous_or_wrong_date_is_refused(spelling):
    with pytest.raises(ValueError, match="date"):
        parse_time(spelling)

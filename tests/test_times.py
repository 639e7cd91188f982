from datetime import UTC, datetime

import pytest

from lorehouse import InvalidInputError
from lorehouse.text.dates import find_periods
from lorehouse.times import parse_time, to_micros

MOMENT = datetime(2026, 4, 3, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        "03.04.2026 10:00",
        "10:00 03.04.2026",
        "Fri, 3.4.2026 10:00",
        "2026.04.03 10:00",
        "2026/04/03 (Fri) 10:00",
        "2026年4月3日(金) 10:00",
        "April 3, 2026 03:00 (PDT)",
        "2026-04-03 12:00 (UTC+2)",
        "2026-04-03T11:00:00 (UTC +01:00)",
        "3 April 2026 5:00 UTC \u2212 5",
        "Fri Apr 03 2026 12:00:00 GMT+0200 (Central European Summer Time)",
        "Fri, 3 Apr 2026 03:00:00 -0700 (PDT)",
        1_775_210_400,
    ],
)
def test_spellings_of_one_moment(written):
    assert parse_time(written) == MOMENT


@pytest.mark.parametrize(
    "written", ["2026-04-03 12:00 (Berlin time)", 2026, 46_115.4, 12.5, "2026-04-03 10:" + "9" * 40]
)
def test_a_time_that_would_be_misread_is_refused(written):
    with pytest.raises(InvalidInputError, match="is not a time"):
        parse_time(written)


@pytest.mark.parametrize("count", ["1.5", "2,500", "half a", "twenty-five", "a hundred two"])
def test_the_end_of_a_longer_count_names_no_period(count):
    assert find_periods(f"{count} years ago", to_micros(MOMENT)) == []
    assert len(find_periods("a party two years ago", to_micros(MOMENT))) == 1

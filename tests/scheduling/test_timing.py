from datetime import datetime, timedelta

import pytest

import squadlab as sl
from squadlab.scheduling.timing import timing
from tests.scheduling.kit import at, hollow, tick_and_finish


@pytest.mark.parametrize(
    ("when", "first"),
    [
        ("hourly", "Saturday 2 January 2027, 13:00 CET"),
        ("hourly at :15", "Saturday 2 January 2027, 12:15 CET"),
        ("daily", "Sunday 3 January 2027, 00:00 CET"),
        ("@daily", "Sunday 3 January 2027, 00:00 CET"),
        (" Daily  at 2:30", "Sunday 3 January 2027, 02:30 CET"),
        ("weekdays 07:00", "Monday 4 January 2027, 07:00 CET"),
        ("weekly", "Monday 4 January 2027, 00:00 CET"),
        ("weekly on Thursday at 09:00", "Thursday 7 January 2027, 09:00 CET"),
        ("0 6 L * *", "Sunday 31 January 2027, 06:00 CET"),
    ],
)
def test_each_form_says_its_next_time_in_words(when, first):
    noon = at("2027-01-02T12:00+01:00")
    assert timing(when, "Europe/Berlin").next_in_words(1, noon) == [first]


@pytest.mark.parametrize(
    "when", ["", "often", "61 * * * *", "0 0 30 2 *", "* * * * * *", "daily 24:00", "weekly xyz"]
)
def test_a_time_that_never_comes_is_refused(when):
    with pytest.raises(ValueError, match="is not a schedule"):
        timing(when, "UTC")


@pytest.mark.parametrize("zone", ["Berlin", "Europe/Berln"])
def test_a_wrong_zone_gets_a_suggestion(zone):
    with pytest.raises(sl.SquadlabError, match="Did you mean 'Europe/Berlin'"):
        timing("daily", zone)


def test_a_time_without_a_zone_is_not_guessed_at():
    with pytest.raises(ValueError, match="no time zone"):
        timing("daily", "UTC").next_times(after=datetime(2027, 1, 1))


@pytest.mark.parametrize(
    ("zone", "when", "start", "wanted"),
    [
        ("Europe/Berlin", "daily 02:30", "2027-03-27T12:00Z", ["03:00+02:00", "02:30+02:00"]),
        ("Europe/Berlin", "daily 02:30", "2027-10-30T12:00Z", ["02:30+02:00", "02:30+01:00"]),
        ("America/New_York", "daily 02:30", "2027-03-13T12:00Z", ["03:00-04:00", "02:30-04:00"]),
        ("America/New_York", "daily 01:30", "2027-11-06T12:00Z", ["01:30-04:00", "01:30-05:00"]),
        ("Australia/Lord_Howe", "15 2 * * *", "2027-10-02T00:00Z", ["02:30+11:00", "02:15+11:00"]),
        ("Australia/Lord_Howe", "45 1 * * *", "2027-04-03T00:00Z", ["01:45+11:00", "01:45+10:30"]),
    ],
)
def test_a_daily_time_fires_once_a_day_across_a_clock_change(tmp_path, zone, when, start, wanted):
    job = hollow(tmp_path, when, start, timezone=zone)
    ticks = (at(start) + timedelta(minutes=15 * n) for n in range(4 * 48))
    fired = [(now, firing) for now in ticks for firing in tick_and_finish(now)]

    promised = job.next_times(2, after=at(start))
    assert [time.isoformat(timespec="minutes")[11:] for time in promised] == wanted
    assert [(now.timestamp(), one.due, one.missed) for now, one in fired] == [
        (time.timestamp(), time.timestamp(), 0) for time in promised
    ]


@pytest.mark.parametrize("start", ["2027-03-27T22:00Z", "2027-10-30T22:00Z"])
def test_hourly_stays_an_hour_apart_across_a_clock_change(start):
    times = timing("hourly", "Europe/Berlin").next_times(6, at(start))
    hours = [(time.timestamp() - at(start).timestamp()) / 3600 for time in times]
    assert hours == [1, 2, 3, 4, 5, 6]


def test_from_inside_the_repeated_hour_the_next_time_is_tomorrows():
    [time] = timing("30 2 * * *", "Europe/Berlin").next_times(1, at("2027-10-31T02:10+01:00"))
    assert time.isoformat() == "2027-11-01T02:30:00+01:00"

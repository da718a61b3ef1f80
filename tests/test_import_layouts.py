"""Any layout, row order and id spelling of one cohort gives the same Cohort."""

import numpy as np
import pandas as pd
import pytest

from riskcore.io import CohortSpec, from_files, from_frames
from riskcore.io.suggestion.roles import suggest
from tests.cohort_files import assert_same, assert_sound, files

PLANNED = [0, 365, 730, 1826]
MARKERS = ["sbp", "smokes"]
ROLES = {
    "id": "id",
    "visit_time": "day",
    "end_time": "futime",
    "time_unit": "days",
    "status": "status",
    "event_codes": [1],
    "competing_codes": [2],
    "age": "age",
    "markers": MARKERS,
    "fixed": ["sex"],
    "log": ["sbp"],
}


def draw(rng, n=60):
    people = pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "futime": rng.integers(1, 3000, n),
            "status": rng.permutation(np.resize([0, 0, 0, 1, 1, 2], n)),
            "age": rng.uniform(40, 70, n).round(1),
            "sex": rng.choice(["f", "m"], n),
        }
    )
    long = people.merge(pd.DataFrame({"day": PLANNED}), how="cross")
    long["sbp"] = pd.Series(rng.normal(135, 15, len(long)).round()).mask(
        rng.random(len(long)) < 0.15
    )
    long["smokes"] = pd.Series(rng.choice(["no", "yes"], len(long))).mask(
        rng.random(len(long)) < 0.15
    )
    attended = (long.day == 0) | ((rng.random(len(long)) < 0.8) & (long.day < long.futime))
    return people, long[attended]


def layouts(people, long):
    """Each as its frames and the roles that differ from the long layout's."""
    visits = long[["id", "day", *MARKERS]]
    wide = visits.pivot(index="id", columns="day")
    wide.columns = [f"{marker}_{day}" for marker, day in wide.columns]
    wide = people.merge(wide.reset_index())
    columns = {marker: [f"{marker}_{day}" for day in PLANNED] for marker in MARKERS}
    as_wide = {"layout": "wide", "visit_time": None, "marker_columns": columns}
    clocks = {f"day_{day}": day for day in PLANNED}
    last = ~long.id.duplicated(keep="last")
    intervals = long.assign(
        futime=long.day.shift(-1).where(~last, long.futime), status=long.status * last
    )
    entry = pd.Timestamp("2001-01-13") + pd.to_timedelta(long.id * 17, "D")
    dated = long.assign(**{c: entry + pd.to_timedelta(long[c], "D") for c in ("day", "futime")})
    ages = long.assign(**{c: long.age + long[c] / 365.25 for c in ("day", "futime")})
    own_times = long.assign(smokes_day=long.day)
    tests = visits.melt(["id", "day"], var_name="test")
    return {
        "two tables": ([people, visits], {}),
        "tests": ([people, tests], {"test_name": "test", "test_value": "value"}),
        "wide": ([wide], as_wide | {"visit_times": PLANNED}),
        "wide with times": ([wide.assign(**clocks)], as_wide | {"visit_times": list(clocks)}),
        "intervals": ([intervals], {"layout": "intervals"}),
        "dates": ([dated], {"time_unit": "date"}),
        "ages": ([ages], {"time_unit": "age", "age": None}),
        "own times": ([own_times], {"marker_times": {"smokes": "smokes_day"}}),
        "doubled": ([pd.concat([long, long])], {}),
    }


@pytest.mark.parametrize("seed", range(4))
def test_every_layout_gives_the_same_cohort(seed):
    rng = np.random.default_rng(seed)
    people, long = draw(rng)
    expected = from_frames(CohortSpec(**ROLES), long)
    assert len(expected.cohort) < len(expected.everyone) == len(people)
    for frames, roles in layouts(people, long).values():
        spell = rng.choice(["{}", "{:05}", "P{}", "FI-7-{}", "{}.0"]).format
        frames = [f.assign(id=f.id.map(spell)).sample(frac=1, random_state=rng) for f in frames]
        spec = CohortSpec(**ROLES | roles)
        text = files(*(frame.to_csv(index=False) for frame in frames))
        for data in (from_frames(spec, *frames), from_files(spec, text)):
            assert_sound(data)
            assert_sound(data.with_everyone())
            assert_same(data.cohort, expected.cohort)
            assert_same(data.everyone, expected.everyone)


def test_changing_a_later_visit_changes_no_baseline():
    _, long = draw(np.random.default_rng(5))
    later = long.day > 0
    changed = long.assign(sbp=long.sbp.mask(later, 200), sex=long.sex.mask(later, "m"))
    one, other = (from_frames(CohortSpec(**ROLES), frame).cohort for frame in (long, changed))
    np.testing.assert_array_equal(one.ids, other.ids)
    np.testing.assert_array_equal(one.fixed["sex"], other.fixed["sex"])
    np.testing.assert_array_equal(*(c.markers["sbp"][c.first_visit] for c in (one, other)))


def test_columns_known_only_in_hindsight_are_not_suggested():
    rng = np.random.default_rng(6)
    _, long = draw(rng, 300)
    long = long.assign(
        sbp=long.sbp.fillna(130),
        a=long.futime - long.day,
        b=long.status.eq(1) * 50 + rng.normal(size=len(long)),
        c=long.futime + rng.normal(size=len(long)),
        treated=long.id % 2,
    )
    roles = suggest(files(long.to_csv(index=False))).roles
    assert (roles["markers"], roles["fixed"]) == (["sbp"], ["sex"])


def test_numbered_visits_are_not_taken_for_times():
    rows = "id,futime,dead,sbp1,sbp2,sbp3 | 1,9,1,120,125,130 | 2,8,0,140,150, | 3,7,0,130,,"
    roles = suggest(files(rows)).roles
    assert roles["marker_columns"] == {"sbp": ["sbp1", "sbp2", "sbp3"]}
    assert "visit_times" not in roles and "time_unit" not in roles

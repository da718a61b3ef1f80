"""From rows to a Cohort: cases small enough to work out on paper."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from riskcore.io import CohortSpec, from_frames
from riskcore.io.layouts.waves import find_waves
from riskcore.models import fit_cox
from tests.cohort_files import NO_OUTCOME, PLAIN, ROLES, assert_sound, change, read, refusal

HEAD = "id,t,end,status,x | "
B = HEAD + "1,0,2,0,0 | 1,2,4,1,1 | 2,0,3,1,0 | 3,0,6,0,1 | 4,0,5,1,1 | 5,0,7,0,0"
INTERVALS = {"layout": "intervals"}
DATES = {"time_unit": "date"}


def coefficient(cohort):
    last = np.diff(cohort.person, append=-1) != 0
    stop = np.where(last, cohort.end[cohort.person], np.roll(cohort.time, -1))
    event = last & (cohort.status[cohort.person] == 1)
    return fit_cox(cohort.markers["x"][:, None], cohort.time, stop, event).coef[0]


def test_a_visit_on_the_day_of_the_event_keeps_the_event():
    cohort = read(B + " | 6,0,3,0,1 | 6,3,3,1,0", **INTERVALS).cohort
    assert cohort.status.sum() == 4
    assert coefficient(cohort) == pytest.approx(0.27248, abs=5e-6)


def test_an_event_at_entry_is_left_out_and_reported():
    data = read(B + " | 6,0,0,1,1", **INTERVALS)
    assert change(data, "prevalent") == (-1, -1, -1, -1)
    assert coefficient(data.cohort) == pytest.approx(-0.02554, abs=5e-6)


def test_round_off_makes_no_empty_interval():
    cohort = read(B + f" | 6,0,0.3,0,1 | 6,0.3,{0.1 + 0.2},1,0", **INTERVALS).cohort
    assert (cohort.end[-1], cohort.status[-1], (cohort.person == 5).sum()) == (0.3, 1, 1)


def test_a_later_value_is_never_carried_back():
    data = read(HEAD + "1,2,6,1,5 | 1,4,6,1,6 | 2,0,6,0,7", entry=0)
    assert data.cohort.ids.tolist() == ["2"]
    assert change(data, "No baseline value of 'x'") == (-1, -1, -3, -2)
    assert_sound(data)
    kept = data.with_everyone()
    assert_array_equal(kept.cohort.markers["x"], [np.nan, 5, 6, 7])
    assert "left out, with 1 of the 1 events" in data.notes[0]
    assert not any("left out" in note for note in kept.notes)


def test_a_fixed_predictor_first_recorded_later_is_not_carried_back():
    rows = "id,t,end,status,x,z | 1,0,6,1,5, | 1,2,6,1,5,9 | 2,0,6,0,7,3 | 2,2,6,0,7,3"
    assert_array_equal(read(rows, fixed=["z"]).everyone.fixed["z"], [np.nan, 3])


def test_a_gap_in_one_marker_does_not_erase_another():
    rows = "id,t,end,status,sbp,chol | 1,0,6,1,120,5 | 1,2,6,1,,6 | 1,4,6,1,140,"
    markers = read(rows, markers=["sbp", "chol"]).cohort.markers
    assert_array_equal(markers["sbp"], [120, np.nan, 140])
    assert_array_equal(markers["chol"], [5, 6, np.nan])


def test_each_markers_latest_value_before_entry_is_its_baseline():
    rows = "id,t,end,status,x,z | 1,-3,6,1,1,7 | 1,-1,6,1,2, | 1,2,6,1,3,8"
    data = read(rows, markers=["x", "z"])  # without `entry`: time before 0 would be immortal
    cohort = data.cohort
    assert (cohort.time.tolist(), cohort.end.tolist()) == ([0, 2], [6])
    assert (cohort.markers["x"].tolist(), cohort.markers["z"].tolist()) == ([2, 3], [7, 8])
    assert change(data, "before entry")[3] == -1
    assert "lack 'z'" in refusal(rows, markers=["x", "z"], lookback=2)


def test_waiting_for_the_baseline_adds_no_time_at_risk():
    rows = "id,t,end,status,x,z,age | 1,1,9,1,5,,50 | 1,3,9,1,,6,50 | 2,1,9,0,5,,60"
    data = read(rows, markers=["x", "z"], age="age", entry=0, wait_for_baseline=True)
    assert (data.cohort.end.tolist(), data.cohort.age.tolist()) == ([6], [53])
    assert change(data, "Never had")[0] == -1


@pytest.mark.parametrize(
    ("rows", "roles", "age"),
    [
        ("1,2,9,1,5,50 | 1,4,9,1,5,50", {}, 50),
        ("1,2,9,1,5,50 | 1,4,9,1,5,50", {"age_at": "time_zero"}, 52),
        ("1,2,9,1,5,50 | 1,4,9,1,5,52", {"entry": 3}, 51),
        ("1,62,69,1,5, | 1,64,69,1,5,", {"time_unit": "age", "age": None}, 62),
    ],
)
def test_age_is_the_age_at_entry(rows, roles, age):
    assert read("id,t,end,status,x,age | " + rows, **{"age": "age"} | roles).cohort.age == [age]


def test_dates_of_birth_and_death_with_a_closing_date():
    rows = (
        "id,t,end,born,x | 1,2000-01-01,2004-01-01,1960-01-01,1 | 2,2000-01-01,,1940-01-01,2"
        " | 3,2000-01-01,2010-01-01,1980-01-01,3"
    )
    roles = DATES | {"status": None, "event_codes": [], "birth_date": "born"}
    data = read(rows, closing="2008-01-01", **roles)
    assert_allclose([data.cohort.end, data.cohort.age], [[4, 8, 8], [40, 60, 20]])
    assert data.cohort.status.tolist() == [1, 0, 0]
    assert change(data, "closing date") == (0, -1, 0, 0)


def test_a_length_of_follow_up_beside_visit_dates():
    cohort = read(
        HEAD + "1,2000-01-01,30,1,1 | 1,2000-07-01,30,1,2", end_unit="months", **DATES
    ).cohort
    assert_allclose([*cohort.time, *cohort.end], [0, 182 / 365.25, 2.5])


def test_survivors_are_not_lost_to_blank_cells():
    no_end = HEAD + "1,0,4,1,1 | 2,0,,0,2 | 3,0,,0,3"
    assert "(closing)" in refusal(no_end)
    assert read(no_end, closing=9).cohort.end.tolist() == [4, 9, 9]
    no_status = HEAD + "1,0,4,1,1 | 2,0,5,,2 | 3,0,6,,3"
    assert "(blank_is_censored)" in refusal(no_status)
    assert read(no_status, blank_is_censored=True).cohort.status.tolist() == [1, 0, 0]
    assert change(read(PLAIN + "4,0,5,,1"), "Status unknown")[0] == -1


def test_status_codes_are_words_or_numbers():
    rows = HEAD + "1,0,4,Dead,1 | 2,0,4,dead ,1 | 3,0,4,moved,1 | 4,0,4,alive,1 | 5,0,4,tx,1"
    data = read(rows, event_codes=["dead"], competing_codes=["tx"])
    assert data.cohort.status.tolist() == [1, 1, 0, 0, 2]
    assert any("alive (1), moved (1)" in note for note in data.notes)
    assert "alive" in refusal(rows)
    assert read(HEAD + "1,0,4,1.0,1 | 2,0,4,0.0,1").cohort.status.tolist() == [1, 0]


def test_a_competing_event_in_columns_of_its_own():
    rows = "id,t,end,status,x,dead,died | 1,0,4,1,1,1,4 | 2,0,4,0,1,1,4"
    rows += " | 3,0,4,0,1,1,8 | 4,0,4,0,1,0,4"
    cohort = read(rows, competing_status="dead", competing_time="died", competing_codes=[1]).cohort
    assert cohort.status.tolist() == [1, 2, 0, 0]


def test_a_status_may_turn_to_an_event_but_not_back():
    assert read(HEAD + "1,0,5,0,1 | 1,2,5,1,1").cohort.status.tolist() == [1]
    assert "row 2" in refusal(HEAD + "1,0,5,1,1 | 1,2,5,0,1")
    assert "(layout)" in refusal(B)


def test_follow_up_can_end_at_the_last_visit():
    rows = "id,t,status,x | 1,0,0,1 | 1,2,1,2 | 1,4,1,3 | 2,0,0,1 | 2,3,0,1"
    cohort = read(rows, end_time="t").cohort
    assert (cohort.end.tolist(), cohort.status.tolist()) == ([2, 3], [1, 0])


def test_intervals_end_at_the_first_event_unless_the_status_is_the_persons():
    recurrent = HEAD + "1,0,2,1,1 | 1,2,5,0,2 | 2,0,3,0,1"
    assert read(recurrent, **INTERVALS).cohort.end.tolist() == [2, 3]
    repeated = HEAD + "1,0,2,1,1 | 1,2,5,1,2 | 2,0,3,0,1"
    assert read(repeated, **INTERVALS).cohort.end.tolist() == [5, 3]
    slip = " | 3,0,2,1,1 | 3,2,5,1,1 | 4,0,2,1,1 | 4,2,5,0,1"
    assert "changes in row 8" in refusal(repeated + slip, **INTERVALS)


def test_gaps_and_overlaps_between_intervals():
    gap = HEAD + "1,0,2,0,1 | 1,3,5,1,2 | 2,0,3,1,1"
    assert "row 3" in refusal(gap, **INTERVALS)
    censored, bridged = (read(gap, gaps=g, **INTERVALS).cohort for g in ("censor", "bridge"))
    assert (censored.end[0], censored.status[0], bridged.end[0], bridged.status[0]) == (2, 0, 5, 1)
    assert "starts before" in refusal(HEAD + "1,0,3,0,1 | 1,2,5,1,2", **INTERVALS)


@pytest.mark.parametrize(("rule", "value"), [("mean", 3), ("lowest", 2), ("highest", 4)])
def test_duplicates(rule, value):
    rows = HEAD + "1,0,5,1,1 | 1,0,5,1,1 | 1,2,5,1,2 | 1,2,5,1,4"
    assert "row 4 and row 5" in refusal(rows)
    data = read(rows, duplicates=rule)
    assert data.cohort.markers["x"].tolist() == [1, value]
    assert change(data, "Identical")[3] == change(data, "Conflicting")[3] == -1
    assert read(rows, duplicates="drop").cohort.markers["x"].tolist() == [1]


def test_two_tables_account_for_strangers_and_people_without_visits():
    people, visits = "id,end,status | 1,5,1 | 2,5,0", "id,t,x | 1,0,1 | 1,,2 | 1,6,3 | 9,0,4"
    data = read(people, visits)
    for step in ("not among the people", "without a time", "after the end"):
        assert change(data, step) == (0, 0, -1, -1)
    assert change(data, "No visit")[0] == -1
    assert "'01'" in refusal(people, "id,t,x | 01,0,1 | 2,0,1")


def test_a_test_in_two_units_is_refused():
    people = "id,end,status | 1,5,1"
    tests = "id,t,test,value,unit | 1,0,x,5,mmol/l | 1,1,x,190,mg/dl | 1,1,smoker,never,"
    roles = {"test_name": "test", "test_value": "value"}
    assert "mg/dl, mmol/l" in refusal(people, tests, test_unit="unit", **roles)
    assert "smoker" in refusal(people, tests, markers=["smokr"], **roles)


def test_one_row_per_person_needs_neither_visit_time_nor_id():
    frame = pd.DataFrame(
        {"end": [3, 4], "status": [True, False], "x": [1.0, np.e], "g": ["b", "a"]}
    )
    spec = CohortSpec(
        end_time="end", status="status", event_codes=[True], fixed=["x"], log=["x"], strata=["g"]
    )
    data = from_frames(spec, frame)
    assert_sound(data)
    cohort = data.cohort
    assert (cohort.fixed["x"].tolist(), cohort.status.tolist()) == ([0, 1], [1, 0])
    assert (cohort.stratum.tolist(), cohort.stratum_names) == ([1, 0], ("a", "b"))


def test_without_an_outcome_every_visit_is_kept():
    data = read(PLAIN, **NO_OUTCOME)
    assert not data.has_outcome and len(data.cohort.time) == 4


def test_a_level_that_only_the_excluded_have_is_not_the_reference():
    rows = "id,t,end,status,x,g | 1,0,5,1,,a | 2,0,5,1,1,b | 3,0,5,0,1,c"
    cohort = read(rows, fixed=["g"]).cohort
    assert (cohort.levels, cohort.fixed["g"].tolist()) == ({"g": ("b", "c")}, [0, 1])


def test_a_sample_chosen_by_outcome_needs_real_weights():
    with pytest.raises(ValidationError, match="Sampling weight"):
        CohortSpec(**ROLES, sampling="case_cohort")
    rows = "id,t,end,status,x,w | 1,0,5,1,1,{} | 2,0,5,0,1,10"
    roles = {"sampling": "nested_case_control", "weight": "w"}
    assert read(rows.format(1), **roles).cohort.weight.tolist() == [1, 10]
    assert "row 2" in refusal(rows.format(""), **roles)
    assert "row 2" in refusal(rows.format(0), **roles)
    assert "same for everyone" in refusal(rows.format(10), **roles)


@pytest.mark.parametrize(
    "roles",
    [
        {"fixed": ["status"]},
        {"markers": ["end"]},
        {"fixed": ["x"]},
        {"log": ["z"]},
        {"competing_codes": [1]},
        {"event_codes": []},
        {"layout": "wide"},
    ],
)
def test_settings_that_cannot_go_together(roles):
    with pytest.raises(ValidationError):
        CohortSpec(**ROLES | roles)


def test_mismatched_time_units_are_refused():
    assert "(time_unit)" in refusal(HEAD + "1,0,4000,1,1")
    rows = " | ".join(f"{i},{t},5,1,1" for i in range(30) for t in (0, 12, 24))
    assert "share their unit" in refusal(HEAD + rows)


def cautions(**columns):
    rng = np.random.default_rng(1)
    people = {"end": rng.uniform(1, 9, 400), "status": rng.binomial(1, 0.3, 400), "t": 0}
    frame = pd.DataFrame(people).assign(id=range(400), x=rng.normal(130, 15, 400)).assign(**columns)
    markers = ["x", "z"] if "z" in columns else ["x"]
    spec = CohortSpec(**ROLES | {"markers": markers, "time_unit": "years"})
    return " ".join(from_frames(spec, frame).notes)


def test_an_assumed_time_unit_is_stated():
    assert any("read as years" in note for note in read(B, **INTERVALS).notes)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"x": lambda d: d.x.mask(d.id < 2, 13682)}, "2 implausibly far"),
        ({"x": lambda d: d.x.mask(d.id < 40, 999)}, "999 in 40 places"),
        ({"z": lambda d: d.x}, "identical"),
        ({"z": lambda d: d.end**2}, "reveals the outcome"),
        ({"z": lambda d: d.status | (d.id < 100)}, "reveals the outcome"),
        ({"t": lambda d: 40 + d.id / 20, "end": lambda d: d.end + 60}, "immortal"),
    ],
)
def test_cautions(columns, words):
    assert cautions() == ""
    assert words in cautions(**columns)


@pytest.mark.parametrize(
    ("planned", "jitter"),
    [
        ([0, 5, 10, 15, 25], 0.3),
        ([0, 0.25, 0.5, 1, 2], 0.02),
        ([0, 1 / 12, 0.5], 0),
        ([0, 4], 0.5),
        (np.array([0, 4, 8, 12, 24]) * 7 / 365.25, 0.004),
    ],
)
def test_waves_are_found_behind_jittered_visits(planned, jitter):
    time = np.random.default_rng(2).normal(planned, jitter, (500, len(planned)))
    time[:, 0] = 0
    assert_allclose(find_waves(np.arange(500).repeat(len(planned)), time.ravel()), planned)


def test_day_730_is_the_wave_at_two_years():
    time = np.tile([0, 365, 730], 5) / 365.25
    assert find_waves(np.arange(5).repeat(3), time).tolist() == [0, 1, 2]


def test_unplanned_visits_get_an_even_grid():
    time = np.random.default_rng(3).exponential(1.4, (2000, 6)).cumsum(axis=1)
    waves = find_waves(np.arange(2000).repeat(6), (time - time[:, :1]).ravel())
    assert_allclose(np.diff(waves), 1)
    assert 10 < waves[-1] < 20

"""The cohort that results is judged, whatever its columns are called."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import riskcore
from riskcore.errors import CohortError
from riskcore.io import CohortSpec, from_files, from_frames
from riskcore.io.doubts import Fixable
from tests.cohort_files import as_files, assert_same, assert_sound, change, read, refusal
from tests.exports import world

ROLES = {
    "id": "a",
    "visit_time": "b",
    "end_time": "c",
    "time_unit": "days",
    "status": "d",
    "event_codes": [1],
    "age": "e",
    "markers": ["f"],
}
DATES = {"time_unit": "date", "visit_time": "date", "end_time": "end"}


def frame(seed=3, **changes):
    rows = world(seed=seed).visits.merge(world(seed=seed).people)
    days = {
        name: (rows[own] - rows.start).dt.days for name, own in {"b": "date", "c": "end"}.items()
    }
    rows = rows.assign(
        a=rows.key.map("P{}".format), **days, d=rows.died * 1, e=rows.age, f=rows.sbp
    )
    return rows.assign(**changes)


def loaded(rows, **roles):
    return from_frames(CohortSpec(**ROLES | roles), rows)


def relapse_days(rows):
    return (rows.relapse - rows.start).dt.days


def on_some_rows(name, value, every=40):
    return lambda rows: rows[name].mask((rows.index % every == 1) & (rows.wave > 0), value)


@pytest.mark.parametrize("seed", range(6))
def test_a_sound_cohort_raises_no_doubt(seed):
    rows = frame(
        seed, g=relapse_days, h=lambda d: d.relapsed * 1, crp=lambda d: np.exp(2 * d.chol - 9)
    )
    for roles in ({}, DATES, {"end_time": "g", "status": "h"}):
        assert loaded(rows, markers=["f", "chol", "crp"], fixed=["male"], **roles).doubts == ()


def test_early_visits_alone_are_no_sign_of_another_unit():
    rows = (
        frame()
        .query("wave == 0")
        .drop(columns="b")
        .merge(pd.DataFrame({"b": [0, 120, 360]}), how="cross")
    )
    rows = rows.query("b < c")
    assert loaded(rows).doubts == ()


DOUBTFUL = {
    "everyone died": ({"d": 1}, {}, "nobody_censored"),
    "months beside days": ({"b": lambda d: d.b / 30.4}, {}, "time_scales"),
    "weeks beside days": ({"b": lambda d: d.b / 7}, {}, "time_scales"),
    "months beside weeks": (
        {"b": lambda d: d.b / 30.4, "c": lambda d: d.c / 7},
        {"time_unit": "weeks"},
        "time_scales",
    ),
    "follow-up": (
        {"c": lambda d: d.c.mask(d.key == 7002, 31_000)},
        {"age": None},
        "long_follow_up",
    ),
    "a code for the end": ({"c": lambda d: d.c.mask(d.key < 7005, 9999)}, {}, "code_for_end"),
    "a code for age": ({"e": lambda d: d.e.mask(d.key < 7004, 999)}, {}, "ages"),
    "a negative age": ({"e": lambda d: d.e.mask(d.key < 7004, -1)}, {}, "ages"),
    "never dying": ({"e": lambda d: d.e.mask(d.key < 7009, 108)}, {}, "ages_at_end"),
    "the future": (
        {"end": lambda d: d.end.mask(d.key == 7002, "2090-05-05")},
        DATES | {"age": None, "lookback": 1},
        "future_dates:end",
    ),
    "a slip of a century": (
        {"date": on_some_rows("date", "1911-03-04", 400)},
        DATES | {"entry": "start"},
        "stray_dates:date",
    ),
    "two scales": ({"f": lambda d: d.chol.mask(d.key % 9 == 0, d.chol * 38.7)}, {}, "two_scales:f"),
    "two tests": (
        {"f": lambda d: d.f.mask(d.index % 2 == 0, np.exp(d.chol - 5))},
        {},
        "two_scales:f",
    ),
    "another outcome's time": ({"g": relapse_days}, {"fixed": ["g"]}, "hindsight:g"),
    "that time, logged": (
        {"g": lambda d: relapse_days(d) / 7},
        {"fixed": ["g"], "log": ["g"]},
        "hindsight:g",
    ),
    "the age at the end": ({"g": lambda d: d.e + d.c / 365.25}, {"fixed": ["g"]}, "hindsight:g"),
    "an early status with a late time": (
        {"g": relapse_days, "h": lambda d: d.relapsed * 1},
        {"status": "h"},
        "status_and_time",
    ),
    "a late status with an early time": (
        {"g": relapse_days, "h": lambda d: d.relapsed * 1},
        {"end_time": "g"},
        "status_and_time",
    ),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_what_is_doubtful_is_named(case):
    columns, roles, name = DOUBTFUL[case]
    data = loaded(frame(**columns), **roles)
    [doubt] = [doubt for doubt in data.doubts if doubt.name == name]
    assert doubt.text in data.notes and name in data.summary()["to_confirm"]
    assert "P7" not in doubt.text


MENDED = {
    "negative codes": (
        {"f": lambda d: on_some_rows("f", -3)(d.assign(f=d.f // 12)).mask(d.index % 50 == 2, -1)},
        {"f": lambda d: on_some_rows("f", np.nan)(d.assign(f=d.f // 12)).mask(d.index % 50 == 2)},
        {},
    ),
    "999": ({"f": on_some_rows("f", 999)}, {"f": on_some_rows("f", np.nan)}, {}),
    "ids": ({"a": lambda d: d.a.mask((d.key < 7009) & (d.wave > 0), d.a.str.lower())}, {}, {}),
    "levels": (
        {"g": lambda d: np.where(d.male, "Male", np.where(d.key % 2, "Female", "female"))},
        {"g": lambda d: np.where(d.male, "Male", "Female")},
        {"fixed": ["g"]},
    ),
    "strata": (
        {"g": lambda d: np.where(d.male, "Oulu", np.where(d.key % 2, "Pori", "PORI"))},
        {"g": lambda d: np.where(d.male, "Oulu", "Pori")},
        {"strata": ["g"]},
    ),
    "placeholder": (
        {"date": on_some_rows("date", "1900-01-01")},
        {"date": on_some_rows("date", pd.NaT)},
        DATES,
    ),
}


@pytest.mark.parametrize("case", MENDED)
def test_one_click_gives_the_clean_cohort(case):
    faulty, clean, roles = MENDED[case]
    files = as_files(a_csv=frame(**faulty).to_csv(index=False, date_format="%d.%m.%Y"))
    try:
        [doubt] = from_files(CohortSpec(**ROLES | roles), files).doubts
    except Fixable as refused:
        doubt = refused
    assert isinstance(doubt, Fixable) == (case == "placeholder")
    mended = from_files(CohortSpec(**ROLES | roles | doubt.fix.applied(roles)), files)
    assert mended.doubts == ()
    assert_same(mended.cohort, loaded(frame(**clean), **roles).cohort)


@pytest.mark.parametrize(
    ("columns", "roles", "words"),
    [
        ({"g": lambda d: d.c / 7}, {"fixed": ["g"]}, "is the length of follow-up"),
        (
            {"b": lambda d: d.b / 52, "c": lambda d: d.c / 52},
            {"time_unit": "years"},
            "past the age",
        ),
        ({"g": 2015}, DATES | {"age": None, "birth_date": "g"}, "before their birth"),
    ],
)
def test_what_is_surely_wrong_is_refused_even_if_confirmed(columns, roles, words):
    with pytest.raises(CohortError, match=words):
        loaded(frame(**columns), confirmed=["hindsight:g", "ages", "ages_at_end"], **roles)


def test_a_table_of_deaths_is_not_a_table_of_people():
    rows = frame()
    deaths = rows[rows.died].drop_duplicates("a")[["a", "c", "d", "e"]]
    data = from_frames(CohortSpec(**ROLES), deaths, rows[["a", "b", "f"]])
    assert [doubt.name for doubt in data.doubts] == ["unmatched_ids:visits", "nobody_censored"]
    assert data.doubts[0].finding.startswith(f"{240 - len(deaths)} of the 240 ids")


def test_a_doubt_holds_up_the_analysis_until_confirmed_and_is_then_in_the_report(tmp_path):
    study, rows = {"analysis": "trajectories"}, frame(d=1)
    with pytest.raises(CohortError, match=r'(?s)All 240 people.*confirmed = \["nobody_censored"\]'):
        riskcore.run(study, loaded(rows))
    riskcore.save(riskcore.run(study, loaded(rows, confirmed=["nobody_censored"])), tmp_path)
    assert "Confirmed as right: All 240 people had" in (tmp_path / "report.html").read_text()
    assert "nobody_censored" in (tmp_path / "study.toml").read_text()


def test_people_whom_the_filter_leaves_out_are_counted_and_are_no_strangers():
    rows = frame()
    people = rows.drop_duplicates("a")[["a", "c", "d", "e", "male"]]
    spec = CohortSpec(**ROLES, keep_rows={"male": [1]})
    data = from_frames(spec, people, rows[["a", "b", "f"]])
    assert_sound(data)
    assert data.doubts == () and change(data, "to keep")[0] == -(people.male == 0).sum()
    assert_same(data.cohort, loaded(rows[rows.male == 1]).cohort)
    assert_same(data.cohort, from_frames(spec, rows).cohort)
    with pytest.raises(CohortError, match="no value '2'"):
        loaded(rows, keep_rows={"male": [1, 2]})


def test_a_scale_may_be_told_by_a_column_of_the_visits_or_of_the_people():
    rows = frame(g=lambda d: np.where(d.key % 3, "mmol/L", "mg/dl"))
    rows["f"] = rows.chol.mask(rows.key % 3 == 0, rows.chol * 40)
    roles = {"unit_columns": {"f": "g"}, "unit_factors": {"f": {"MG/DL": 0.025, "mmol/l": 1}}}
    people = rows.drop_duplicates("a")[["a", "c", "d", "e", "g"]]
    for frames in ([rows], [people, rows[["a", "b", "f"]]]):
        assert_allclose(
            from_frames(CohortSpec(**ROLES | roles), *frames).cohort.markers["f"], rows.chol
        )


def test_readings_are_averaged_over_those_that_are_present():
    rows = "id,t,end,status,p,q | 1,0,5,1,140,150 | 1,2,5,1,-1,130 | 2,0,6,0,120,"
    data = read(rows, readings={"x": ["p", "q"]}, missing_in={"p": [-1]})
    assert data.cohort.markers["x"].tolist() == [145, 130, 120]
    assert "no column 'r'" in refusal(rows, readings={"x": ["p", "r"]})
    wide = {"layout": "wide", "visit_time": None, "marker_columns": {"x": ["p", "q"]}}
    twice = read("id,end,status,p,q | 1,5,1,140,150", visit_times=[0, 0], duplicates="mean", **wide)
    assert twice.cohort.markers["x"].tolist() == [145]


def test_the_censored_are_counted_once_by_their_last_code():
    rows = "id,t,status,x | 1,3,ill,1 | 1,0,well,1 | 2,0,well,1 | 2,1,ill,1 | 2,2,dead,1"
    data = read(
        rows + " | 3,0,ill,1 | 3,4,well,1 | 4,0,well,1 | 4,1,well,1",
        end_time="t",
        event_codes=["dead"],
    )
    assert any("ill (1), well (2)" in note for note in data.notes)

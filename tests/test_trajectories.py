import numpy as np
import pandas as pd
import pytest

import riskcore
from riskcore.analyses.outputs import outputs
from riskcore.analyses.trajectories.paths import sample_paths
from riskcore.errors import SpecError
from riskcore.io import CohortSpec, from_frames
from tests.support import dataset, reference, shared

PBC = {"id": "id", "visit_time": "day", "time_unit": "days", "markers": ["bili"], "log": ["bili"]}


def analyse(frame, cohort, **model):
    data = from_frames(CohortSpec(**cohort), frame)
    return riskcore.run({"analysis": "trajectories", "model": model}, data), data


def pbc(**model):
    cohort = PBC | {"age": "age", "fixed": ["sex"], "markers": ["bili", "chol"]}
    return analyse(dataset("survival", "pbcseq"), cohort, **model)


def test_the_pbc_study_file_gives_nlmes_fit():
    result = riskcore.run(shared("studies/trajectories_pbc.toml"))
    want, got = reference("longitudinal")["lmm_pbcseq"], result["coefficients"]
    assert got.term.tolist() == ["intercept", "time"]
    assert got.estimate.tolist() == pytest.approx(want["fixed"], rel=1e-3)
    assert got.se.tolist() == pytest.approx(want["fixed_se"], rel=1e-3)
    assert "+0.178" in result.answer


def test_groups_covariates_and_curvature_match_nlme_though_another_marker_has_gaps():
    result, _ = pbc(group="sex", covariates=["age"])
    got = (
        result["coefficients"]
        .set_index("term")
        .loc[["intercept", "time", "sex=m", "age", "sex=m:time"]]
    )
    # nlme 3.1-162: lme(log(bili) ~ t * sex + age, random = ~ t | id), then with + I(t^2) * sex
    estimates = [0.508503468, 0.168115984, 0.279815816, -0.000892493, 0.071890859]
    errors = [0.276997412, 0.013175362, 0.185605880, 0.005489041, 0.038526448]
    assert got.estimate.tolist() == pytest.approx(estimates, rel=1e-3)
    assert got.se.tolist() == pytest.approx(errors, rel=1e-3)
    tests = result["tests"].set_index("test")
    assert tests.chi_square["The mean is curved"] == pytest.approx(11.60764, rel=1e-3)
    assert tests.chi_square["Groups change differently"] == pytest.approx(1.8660132**2, rel=1e-3)


def test_variance_intervals_match_nlme():
    limits = pbc()[0]["variance"].iloc[[0, 2, 3]][["lower", "upper"]].to_numpy() ** 0.5
    # nlme 3.1-162: intervals(fit, which = "var-cov"), whose Hessian is a rough numerical one
    want = [[0.919117, 1.085901], [0.149972, 0.196648], [0.335960, 0.362463]]
    assert limits == pytest.approx(np.array(want), rel=1e-3)


def test_the_lead_trial_gives_the_primers_week_6_contrast():
    wide = pd.read_csv(shared("reference/tlc.csv"))
    long = pd.wide_to_long(wide, "week", "id", "at").rename(columns={"week": "lead"}).reset_index()
    cohort = {
        "id": "id",
        "visit_time": "at",
        "time_unit": "weeks",
        "markers": ["lead"],
        "fixed": ["group"],
    }
    result, _ = analyse(long, cohort, kind="profiles", group="group")
    last = result["changes"].iloc[-1]
    assert last.group == "succimer minus placebo"
    assert (round(last.estimate, 2), round(last.se, 2)) == (-3.15, 1.26)
    tests = result["tests"].set_index("test")
    assert tests.chi_square["Groups change differently"] == pytest.approx(107.787, rel=1e-4)
    # With complete data the main effects are a t-test of people's means, and Hotelling's test.
    values = [part.filter(like="week").to_numpy() for _, part in wide.groupby("group")]
    a, b = (part.mean(axis=1) for part in values)
    t_squared = (a.mean() - b.mean()) ** 2 / ((a.var(ddof=1) + b.var(ddof=1)) / 50)
    assert tests.chi_square["Groups differ on average"] == pytest.approx(t_squared, rel=1e-5)
    changes = [np.diff(part) for part in values]
    mean, pooled = np.vstack(changes).mean(axis=0), sum(np.cov(c.T) for c in changes) / 2
    hotelling = 100 * mean @ np.linalg.solve(pooled, mean)
    assert tests.chi_square["The mean changes over time"] == pytest.approx(hotelling, rel=1e-5)


def test_correlation_and_dilution_use_the_visit_nearest_each_wave():
    result, data = pbc()
    visits = data.with_everyone().cohort.visits.assign(off=lambda v: (v.time - v.wave).abs())
    wide = visits.sort_values("off").groupby(["id", "wave"]).bili.first().unstack()
    both = wide[[0, 3]].dropna()
    row = result["correlations"].query("earlier == 0 and later == 3").iloc[0]
    assert row.people == len(both)
    assert row.correlation == pytest.approx(both[0].corr(both[3]))
    assert row.dilution == pytest.approx(np.polyfit(both[0], both[3], 1)[0])


def test_who_drops_out_on_a_case_worked_by_hand():
    # Five each: always there; skip year 1; never return; die at 0.5; censored at 1.5.
    kinds = [([0, 1, 2], 3, 0), ([0, 2], 3, 0), ([0], 3, 0), ([0], 0.5, 1), ([0, 1], 1.5, 0)]
    rows = [
        (5 * k + i, t, end, status, 10 * k + i + t * np.sin(i + k + t))
        for k, (times, end, status) in enumerate(kinds)
        for i in range(5)
        for t in times
    ]
    frame = pd.DataFrame(rows, columns=["id", "t", "end", "status", "x"])
    cohort = {"id": "id", "visit_time": "t", "end_time": "end", "status": "status"}
    result, _ = analyse(frame, cohort | {"event_codes": [1], "markers": ["x"]})
    counts = result["attendance"].drop(columns=["group", "wave"]).to_numpy().tolist()
    assert counts == [[25, 0, 0, 0, 0], [10, 5, 5, 5, 0], [10, 0, 5, 5, 5]]
    at_entry = result["leavers"].query("wave == 0").set_index("next").estimate.dropna().to_dict()
    assert at_entry == pytest.approx({"came back": 22, "stayed away": 17, "had an event": 32})


def test_fitted_individual_lines_are_nlmes():
    result, data = pbc()
    paths, want = (
        sample_paths(result.spec, data.with_everyone().cohort, 312),
        reference("longitudinal"),
    )
    want = want["lmm_pbcseq"]
    own = paths[paths.person == data.everyone.ids.astype(str).tolist().index("2")]
    intercept, slope = np.add(want["fixed"], [want["blup_intercept"][1], want["blup_slope"][1]])
    assert own.fitted.to_numpy() == pytest.approx(intercept + slope * own.time.to_numpy(), abs=1e-3)


@pytest.mark.parametrize("kind", ["mixed", "profiles"])
def test_reports_are_made_and_no_mean_stands_for_under_five_people(kind):
    result, _ = pbc(kind=kind, group="sex")
    assert b"Who drops out" in outputs(result)["report.html"]
    thin = result["means"].query("0 < people < 5")
    assert len(thin) and thin.estimate.isna().all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"marker": "sbp"}, "Choose among: bili, chol"),
        ({"group": "age"}, "Choose among: sex"),
        ({"covariates": ["bili"]}, "model.covariates names 'bili'"),
        ({"kind": "profiles", "waves": [0, 1.5]}, "year 1.5"),
        ({"kind": "profiles", "covariates": ["age"]}, "no covariates"),
    ],
)
def test_wrong_settings_say_what_to_choose(model, message):
    with pytest.raises(SpecError, match=message):
        pbc(**model)


def test_paths_belong_to_their_people_when_some_are_left_out():
    result, data = pbc(marker="chol")
    cohort = data.with_everyone().cohort
    paths = sample_paths(result.spec, cohort, 312)
    assert paths.person.nunique() == result.summary["people"] < 312
    assert paths.value.tolist() == cohort.visits.chol.dropna().tolist()


def test_studies_at_different_levels_do_not_pass_for_a_trend():
    frame = dataset("survival", "pbcseq")
    frame = frame.assign(study=frame.id % 2).query("study == 0 or day < 800")
    shifted = frame.assign(bili=frame.bili * np.exp(3 * frame.study))
    level, moved = (analyse(f, PBC | {"strata": ["study"]})[0] for f in (frame, shifted))
    assert moved.answer == level.answer
    got = [own["coefficients"].set_index("term").estimate for own in (level, moved)]
    assert (got[1] - got[0]).tolist() == pytest.approx([0, 0, 3], abs=1e-4)
    profiles, _ = analyse(shifted, PBC | {"strata": ["study"]}, kind="profiles")
    assert "not adjusted for the strata" in profiles.answer
    grouped, _ = analyse(frame, PBC | {"strata": ["sex"], "fixed": ["sex"]}, group="sex")
    assert len(grouped["coefficients"]) == 4


def test_a_predictor_that_decides_the_follow_up_is_pointed_out():
    frame = dataset("survival", "pbcseq").assign(study=lambda d: d.id % 2)
    frame["end"] = frame.futime.clip(upper=np.where(frame.study, 800, 9999))
    frame["died"] = 1 * ((frame.status == 2) & (frame.end == frame.futime))
    roles = PBC | {"end_time": "end", "status": "died", "event_codes": [1], "fixed": ["study"]}
    assert "depends on study" in analyse(frame, roles)[0].answer
    assert "depends on" not in analyse(frame, roles, covariates=["study"])[0].answer

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import riskcore
from riskcore.analyses import study_text
from riskcore.analyses.compare.sensitivity import NOISE_CONTROL, shuffle_later_visits
from riskcore.analyses.outputs import report_html
from riskcore.core.result import finish
from riskcore.errors import SpecError
from riskcore.evaluation.comparison import comparing, resampled_share
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.io import CohortSpec
from riskcore.models import fit_cox
from riskcore.models.cox.risk_sets import RiskSets
from riskcore.models.cox.smoothing import bend, choose_df, fit_smooth, straight
from riskcore.models.splines import PSpline
from riskcore.schedules.planned import Planned
from riskcore.schedules.schedule import make_schedule
from tests.support import dataset, pbc_intervals, reference, shared, toy_cohort

ROLES = {
    "id": "id", "visit_time": "day", "end_time": "futime", "time_unit": "days", "status": "status",
    "event_codes": (2,), "age": "age", "markers": ("bili", "albumin", "protime"),
    "log": ("bili", "protime"), "waves": (0, 0.5, *range(1, 15)),
}  # fmt: skip


def compare(frame=None, roles=None, **settings):
    frame = dataset("survival", "pbcseq") if frame is None else frame
    data = riskcore.from_frames(CohortSpec(**ROLES | (roles or {})), frame)
    return riskcore.run({"analysis": "compare", "resamples": 0} | settings, data)


def pick(table, **keys):
    return table[(table[list(keys)] == pd.Series(keys)).all(axis=1)]


@pytest.fixture(scope="module")
def default():
    return compare(roles={"competing_codes": (1,)}, resamples=20, sensitivity=True)


def test_the_papers_study_file_runs_as_written():
    result = riskcore.run(shared("studies/compare_pbc.toml"))
    assert len(pick(result["metrics"], metric="auc").dropna(subset="estimate")) == 4 * 5
    assert any("fitted to" in note for note in result.notes)


def test_from_the_file_to_coefficients_and_intervals_as_in_r():
    r, frame = reference("section4_pbcseq")["analysis"], dataset("survival", "pbcseq")
    mark = r["landmarks"][1]
    result = compare(
        frame.assign(age=np.round(frame.age * 365.25) / 365.25),
        model={"kind": "time_dependent_cox", "time_scale": "age", "features": ["mean", "change"]},
        evaluation={
            "landmarks": [f"{mark['landmark']} days"],
            "horizon": "1095 days",
            "validation": "apparent",
        },
    )
    fitted = pick(result["coefficients"], schedule="every_other").set_index("term")
    for name, value in r["models"]["other_by_wave"]["coef"].items():
        row = fitted.loc[name.removeprefix("log").replace("_", ":")]
        assert_allclose(
            [row.estimate, row.se], [value, r["models"]["other_by_wave"]["se"][name]], rtol=1e-5
        )
    assert fitted.landmark.isna().all()
    want = next(p for p in mark["comparisons"] if (p["new"], p["old"]) == ("all", "baseline"))
    got = pick(result["metrics"], schedule="all", reference="baseline", metric="delta_auc").iloc[0]
    assert got.estimate == pytest.approx(want["auc_difference"], abs=1e-6)
    assert (got.upper - got.estimate) / 1.96 == pytest.approx(want["auc_difference_se"], rel=1e-2)
    counts = result["landmarks"].iloc[0]
    assert [counts.at_risk, counts.events, counts.censored] == [
        mark[k] for k in ("n_at_risk", "n_events", "n_censored")
    ]
    assert counts.observed_risk == pytest.approx(mark["km_risk"], abs=1e-9)


def test_stacked_landmarks_get_standard_errors_clustered_by_person():
    d, rows = pbc_intervals(), []
    for landmark in (1, 1.5):
        now = d[(d.day <= landmark * 365.25) & (d.futime > landmark * 365.25)].groupby("id").tail(1)
        rows.append(now.assign(landmark=landmark, left=now.futime / 365.25 - landmark))
    s = pd.concat(rows)
    X, event = s[["logbili", "albumin", "logprotime", "age"]], (s.status == 2) & (s.left <= 4)
    fit = fit_cox(X, 0, s.left.clip(upper=4), event, strata=s.landmark, cluster=s.id)
    result = compare(
        model={"features": ["latest"]}, evaluation={"landmarks": [1, 1.5], "horizon": 4}
    )
    got = pick(result["coefficients"], schedule="all")
    assert_allclose([got.estimate, got.se], [fit.coef, fit.se], rtol=1e-4)


@pytest.mark.parametrize("role", ["strata", "fixed"])
def test_pooled_studies_that_end_at_different_times_are_scored_as_if_uncensored(role):
    rng, people = np.random.default_rng(1), 12_000
    short, x = np.arange(people) % 2 == 0, rng.integers(2, size=people)
    rate = np.where(short, 0.08, 0.01) * 2.0**x
    onset, closing = rng.exponential(1 / rate), np.where(short, rng.uniform(2, 7, people), 15)
    columns = {"x": x, "end": np.minimum(onset, closing), "died": onset < closing}
    frame = pd.DataFrame(columns).assign(study=np.where(short, "short", "long"))
    roles = CohortSpec(
        end_time="end", time_unit="years", status="died", event_codes=("true",), markers=("x",),
        **{role: ("study",)},
    )  # fmt: skip
    study = {"analysis": "compare", "evaluation": {"landmarks": [0, 4], "horizon": 5}}
    result = riskcore.run(study, riskcore.from_frames(roles, frame))

    risk = -np.expm1(-5 * np.array([0.01, 0.02, 0.08, 0.16]))  # of four equally large groups
    ranked = np.tri(4, k=-1) + np.eye(4) / 2
    auc = risk @ ranked @ (1 - risk) / risk.sum() / (1 - risk).sum()
    got = pick(result["metrics"], schedule="baseline", landmark=0).set_index("metric").estimate
    assert got["auc"] == pytest.approx(auc, abs=0.015)
    assert got["oe_ratio"] == pytest.approx(1, abs=0.02)
    assert result["landmarks"].at_risk.tolist() == [people, (~short & (onset > 4)).sum()]
    assert any("at 4 years leave out" in note and "short'" in note for note in result.notes)
    assert len(pick(result["calibration"], landmark=4).query("not people > 0")) == 0


def two_visits(second, cut, **settings):
    """The marker is drawn afresh at year 4, and measured then or up to `second` years later."""
    rng, people = np.random.default_rng(2), 4000
    x = rng.normal(size=(2, people))
    wait = rng.exponential(20 * np.exp(-x))
    onset = np.where(wait[0] < 4, wait[0], 4 + wait[1])
    known = {"id": range(people), "end": np.minimum(onset, cut), "died": 1 * (onset < cut)}
    times = 0, 4 + rng.uniform(0, second, people)
    frame = pd.concat(pd.DataFrame(known | {"t": times[k], "x": x[k]}) for k in (0, 1))
    roles = {"id": "id", "visit_time": "t", "end_time": "end", "status": "died", "markers": ("x",)}
    data = riskcore.from_frames(CohortSpec(**roles, event_codes=(1,), waves=(0, 4)), frame)
    return riskcore.run({"analysis": "compare", "resamples": 0} | settings, data), onset


@pytest.mark.parametrize("cut", [6.6, 8])
def test_a_late_wave_with_scattered_visits_is_not_called_useless(cut):
    result, _ = two_visits(0.5, cut)
    assert result.summary["judged_landmarks"][-1] > 4.25
    assert result.summary["recommended"] == "all"


def test_schedules_that_part_early_do_not_hide_a_late_loss():
    cohort = toy_cohort(6000, 3, persistence=0.0)
    roles = {"id": "id", "visit_time": "time", "end_time": "end", "status": "status"}
    roles = CohortSpec(**roles, event_codes=(1,), markers=("x",))
    data = riskcore.from_frames(roles, cohort.people.merge(cohort.visits, on="id"))
    evaluation = {"landmarks": [0, 2, 4, 6, 8], "horizon": 1.9, "margin": 0.05}
    study = {"analysis": "compare", "resamples": 0, "evaluation": evaluation}
    for early in ({}, {"baseline": [0]}):
        schedules = {"short": [0, 2, 4, 6], "all": "all"} | early
        result = riskcore.run(study | {"schedules": schedules}, data)
        short = pick(result["losses"], schedule="short").iloc[0]
        assert short.upper < 0.05 < short.worst_half_loss
        assert result.summary["recommended"] == "all"


def test_markers_dated_apart_in_one_wave_share_a_visit():
    frame = dataset("survival", "pbcseq")
    later = frame.assign(reported=frame.day + 1 * (frame.day > 0))
    later = later[(later.reported < later.futime) & (abs(later.day % 365.25 - 182) > 100)]
    roles = {"waves": tuple(range(15))}
    one = compare(later, roles)["losses"].visits
    two = compare(later, roles | {"marker_times": {"albumin": "reported"}})["losses"].visits
    assert_allclose(two, one)


def test_a_wave_after_the_last_prediction_is_named_as_the_cause():
    result, _ = two_visits(0.5, 6)
    assert result.summary["recommended"] is None and "after the last prediction" in result.answer


@pytest.mark.parametrize("cut", [9, 9 * 365 / 365.25])
def test_those_cut_off_at_the_horizon_are_controls(cut):
    result, onset = two_visits(0, cut, evaluation={"landmarks": [4], "horizon": 5})
    counts = result["landmarks"].iloc[0]
    assert counts.censored == 0
    assert counts.observed_risk == pytest.approx(np.mean(onset[onset > 4] < cut))


def test_pbc_cannot_tell_and_every_difference_has_an_interval(default):
    assert default.answer.startswith("This cohort cannot tell whether “Every other visit”")
    assert (default.summary["recommended"], default.summary["conclusive"]) == (None, False)
    paired = default["metrics"].dropna(subset="reference")
    assert {"delta_auc", "delta_brier", "nri", "nri_events", "nri_categorical", "idi"} <= set(
        paired.metric
    )
    for rows in (
        paired,
        default["overall"].dropna(subset="reference"),
        default["net_benefit_difference"],
    ):
        assert ((rows.lower <= rows.estimate) & (rows.estimate <= rows.upper)).all()


def test_the_saved_study_gives_the_same_numbers(default):
    saved = tomllib.loads(study_text(default.spec)) | {"sensitivity": False}
    again = compare(roles={"competing_codes": (1,)}, **saved)
    pd.testing.assert_frame_equal(again["metrics"], default["metrics"])


def test_table_1_and_incidence_agree_with_pandas_and_lifelines(default):
    from lifelines import AalenJohansenFitter

    d = pbc_intervals()
    d["off"] = (d.day / 365.25 - 3).abs()
    third = d[d.off < 0.5].sort_values("off").groupby("id").first()
    second = d[(d.day / 365.25 - 2).abs() < 0.5].assign(off=lambda x: (x.day / 365.25 - 2).abs())
    second = second.sort_values("off").groupby("id").first()
    people = d.groupby("id").first()
    alive = people[(people.futime > 3 * 365.25) | people.index.isin(third.index)]
    row = pick(default["waves"], wave=3).iloc[0]
    assert_allclose(
        row[["alive", "participation", "mean_age", "correlation: albumin"]],
        [
            len(alive),
            len(third) / len(alive),
            alive.age.mean() + 3,
            third.albumin.corr(second.albumin),
        ],
    )
    ours = pick(default["survival"], curve="event").iloc[10]
    fit = AalenJohansenFitter(seed=1, calculate_variance=False).fit(
        people.futime / 365.25, people.status, 2
    )
    assert ours.estimate == pytest.approx(
        fit.cumulative_density_.loc[: ours.time].iloc[-1, 0], abs=1e-4
    )


def test_other_choices_are_tried_and_noise_gains_nothing(default):
    rows = default["sensitivity"].set_index("variation")
    assert {"Horizon of 6 years", "Time-dependent Cox model", "Age as the time scale"} <= set(
        rows.index
    )
    assert rows.gain.nunique() == len(rows)
    assert rows.lower["As chosen"] > 0 > rows.lower[NOISE_CONTROL]


def test_shuffling_keeps_baselines_and_each_waves_values():
    cohort = toy_cohort(300, 1)
    before, after = cohort.visits, shuffle_later_visits(cohort, np.random.default_rng(1)).visits
    assert before.x[before.time == 0].equals(after.x[after.time == 0])
    assert before.groupby("wave").x.agg(sorted).equals(after.groupby("wave").x.agg(sorted))
    assert abs(before.x[before.time > 0].corr(after.x)) < 0.1


def test_a_grid_schedule_is_counted_and_priced():
    frame = dataset("survival", "pbcseq")
    result = compare(
        schedules={"cheap": {"bili": "all", "albumin": [0]}, "all": "all"},
        cost_per_visit=10,
        cost_per_marker={"albumin": 5, "protime": 100},
    )
    visits = len(frame) / 312
    assert_allclose(result["losses"].measurements, [visits + 1, 3 * visits])
    assert_allclose(result["losses"].cost, [10 * visits + 5, 115 * visits])
    assert not pick(result["coefficients"], schedule="cheap").term.str.contains("protime").any()


def test_the_age_of_a_baseline_value_is_the_landmark(default):
    rows = pick(default["age_of_measurements"], schedule="baseline")
    assert_allclose(rows.estimate, rows.landmark, atol=1e-12)


def test_copied_and_constant_columns_are_named_and_change_nothing():
    frame = dataset("survival", "pbcseq").eval("copy = albumin\nflat = 1.5")
    plain = compare()
    padded = compare(frame, {"markers": (*ROLES["markers"], "copy"), "fixed": ("flat",)})
    for column in ("copy", "flat"):
        assert any(note.startswith(f"'{column}' is constant, or repeats") for note in padded.notes)
    assert_allclose(
        *(pick(r["metrics"], metric="auc").estimate for r in (plain, padded)), atol=1e-3
    )


def test_a_thin_landmark_is_blank_with_its_reason_and_the_rest_stand():
    result = compare(evaluation={"landmarks": [2, 11.5, 30], "horizon": 2})
    assert pick(result["metrics"], metric="auc", schedule="all").estimate.notna().tolist() == [
        True,
        False,
        False,
    ]
    assert any("at 30 years are blank. Nobody is still" in note for note in result.notes)
    assert "Why blank" in report_html(result)
    with pytest.raises(SpecError, match="time unit"):
        compare(evaluation={"landmarks": [0], "horizon": "1 day"})


def test_imputation_keeps_people_without_a_baseline_value():
    roles = {"markers": ("bili", "chol"), "log": ("bili",)}
    kept = [compare(roles=roles, missing=how).summary["people"] for how in ("leave_out", "impute")]
    assert kept == [284, 312]


def test_a_weighted_case_cohort_sample_gives_the_whole_cohorts_risks():
    cohort, rng = toy_cohort(20_000, 2), np.random.default_rng(2)
    sample = replace(cohort, weight=np.where(cohort.status == 1, 1.0, 10.0))
    sample = sample.subset((cohort.status == 1) | (rng.random(20_000) < 0.1))
    evaluation, schedule = (
        EvaluationSpec(landmarks=(2,), horizon=4).resolved(10, "cross_validation"),
        make_schedule("all", "all", cohort.waves, ["x"]),
    )

    def summary(people):
        evaluator = LandmarkEvaluator(people, ModelSpec(), evaluation, rng)
        scores = evaluator.score([evaluator.predict(schedule)])
        return (
            evaluator.at_landmarks[0].outcomes.observed_risk,
            scores.metrics["auc"][0, 0],
            scores.metrics["oe_ratio"][0, 0],
        )

    assert_allclose(summary(sample), summary(cohort), atol=0.015)
    assert summary(replace(sample, weight=None))[0] > 2 * summary(cohort)[0]


def test_strata_get_their_own_baseline_hazard():
    d = pbc_intervals()
    fit = fit_cox(
        d[["logbili", "albumin", "logprotime", "age"]], d.start, d.stop, d.event, strata=d.sex
    )
    result = compare(
        roles={"strata": ("sex",)}, model={"kind": "time_dependent_cox", "features": ["latest"]}
    )
    assert_allclose(pick(result["coefficients"], schedule="all").estimate, fit.coef, rtol=1e-5)


def test_a_resample_equals_a_refit_from_scratch():
    cohort, rng = toy_cohort(1500, 3), np.random.default_rng(3)
    counts = rng.poisson(1, 1500).astype(float)
    evaluation = EvaluationSpec(landmarks=(2,), horizon=4).resolved(10, "cross_validation")
    schedule = make_schedule("all", "all", cohort.waves, ["x"])
    evaluator, anew = (
        LandmarkEvaluator(c, ModelSpec(shape="linear"), evaluation, np.random.default_rng(1))
        for c in (cohort, replace(cohort, weight=counts))
    )
    prediction, want = evaluator.predict(schedule, refittable=True), anew.predict(schedule).risks[0]
    assert_allclose(evaluator.refitted(prediction, counts)[0], want, atol=0.01)
    assert np.abs(prediction.risks[0] - want).max() > 0.03


def test_a_large_cohort_resampled_in_part_gets_the_width_of_the_whole(monkeypatch):
    cohort = toy_cohort(4000, 4)
    schedules = [make_schedule(n, t, cohort.waves, ["x"]) for n, t in (("a", (0,)), ("b", "all"))]
    evaluation = EvaluationSpec(landmarks=(4,), horizon=4, metrics=("idi",))
    planned = Planned.of(schedules, cohort.waves, ["x"], None)
    found = finish(comparing(cohort, planned, ModelSpec(), evaluation.resolved_for(cohort), 1))

    def width():
        return list(found.resample(60, 1))[-1][1].overall["idi"][1, 0]

    whole = width()
    monkeypatch.setattr("riskcore.evaluation.comparison.RESAMPLED_PEOPLE", 1000)
    monkeypatch.setattr("riskcore.evaluation.comparison.RESAMPLED_EVENTS", 1)
    assert resampled_share(cohort) == 0.25 and width() == pytest.approx(whole, rel=0.35)


def test_the_papers_protocol_draws_splines_and_tests_proportionality():
    result = compare(protocol="paper")
    assert result.spec.model.shape == "pspline" and result.spec.evaluation.validation == "apparent"
    assert 1 < result.spec.evaluation.landmarks[2] < 1.5  # just after the visits at one year
    assert set(result["shapes"].df) <= {2, 3, 4, 5} and len(result["shapes"])
    assert len(pick(result["proportional_hazards"], schedule="all")) == 7
    assert "Shape of the effect" in report_html(result)


def pbc_rows():
    d = pbc_intervals()
    X = np.ascontiguousarray(d[["logbili", "albumin", "age"]] - [0, 3.5, 50])
    sets = RiskSets(d.start.to_numpy(float), d.stop.to_numpy(float), d.event.to_numpy())
    return X, sets, np.ones(len(d)), fit_cox(X, d.start, d.stop, d.event).coef


@pytest.mark.parametrize("df", [2, 3, 4, 5])
def test_solving_for_a_splines_df_matches_r(df):
    r, (X, sets, weight, coef) = reference("splines")[f"pspline_df{df}"], pbc_rows()
    df = r["effective_df"]["logbili"]  # where R stopped: at 2.097, loglik is 0.4 above that at 2
    terms, spline = straight(X, coef), PSpline(*r["boundary"], df)
    terms[0] = bend(terms[0], spline, X[:, 0], 140)
    fit = fit_smooth(sets, weight, terms)
    curve = spline(np.array(r["grid"], float)) @ fit.terms[0].coef
    assert_allclose(curve - curve[1], r["term"], atol=0.05)
    assert_allclose([fit.loglik, *fit.df], [r["loglik"], *r["effective_df"].values()], atol=0.3)
    assert fit.df[0] == pytest.approx(df, abs=0.05)


def test_aic_picks_the_df_that_is_lowest_in_r():
    r, (X, sets, weight, coef) = reference("splines"), pbc_rows()
    best = choose_df(X, sets, weight, coef, {0: r["pspline_df2"]["boundary"]}, 1.0)
    assert best.terms[0].spline.df == min(range(2, 6), key=lambda df: r[f"pspline_df{df}"]["aic"])


def toy(change=lambda frame: frame, fixed=(), **settings):
    cohort = toy_cohort(900, 1)
    frame = change(cohort.visits.merge(cohort.people))
    roles = {"id": "id", "visit_time": "time", "end_time": "end", "status": "status"}
    source = CohortSpec(**roles, event_codes=(1,), markers=("x",), fixed=fixed)
    return riskcore.run(
        {"analysis": "compare", "resamples": 0} | settings, riskcore.from_frames(source, frame)
    )


@pytest.mark.parametrize(("last", "untested"), [(6, True), (8, False)])
def test_the_answer_does_not_vouch_for_skipping_visits_that_no_prediction_used(last, untested):
    result = toy(
        schedules={"early": [0, 2, 6], "all": "all"},
        evaluation={"landmarks": [2, 4, last], "horizon": 1.9, "margin": 0.2},
    )
    assert result.summary["recommended"] == "early"
    assert result.summary["judged_landmarks"][-1] == last
    assert ("no evidence for skipping visits from 8 years on" in result.answer) == untested


def test_a_cohort_measured_once_says_nothing_about_repeat_measurements():
    assert "nothing about repeat visits" in toy(lambda frame: frame[frame.time == 0]).answer


def test_a_rare_yes_or_no_predictor_gets_the_hazard_ratio_of_yes_against_no():
    result = toy(lambda frame: frame.assign(rare=1 * (frame.id % 61 == 0)), ("rare",))
    ratio, coef = (
        pick(result[table], schedule="none", term="rare").estimate.item()
        for table in ("hazard_ratios", "coefficients")
    )
    assert ratio == pytest.approx(np.exp(coef))


def test_checks_that_could_not_be_made_are_not_reported_as_passed():
    page = report_html(toy(lambda frame: frame[frame.id < 40], sensitivity=True))
    assert "Does the answer hold?" in page
    assert "no sure gain remains" not in page and "0 of 0" not in page

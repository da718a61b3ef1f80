"""The simulate analysis: the paper's numbers, the verdict, and what it refuses."""

import numpy as np
import pandas as pd
import pytest

import riskcore
from riskcore import api
from riskcore.analyses import parse_study, study_text
from riskcore.analyses.outputs import outputs
from riskcore.analyses.simulate import SPEC, figure_1, report
from riskcore.analyses.simulate.results import result_of
from riskcore.analyses.simulate.studies import Plan, run_study
from riskcore.analyses.simulate.tally import Tally
from riskcore.errors import FitError, SpecError
from riskcore.evaluation.draws import summarise
from riskcore.runtime.replicates import generator
from riskcore.simulate.power import Spread
from tests.support import reference, shared


def study(marker=(), scenario=(), evaluation=(), **settings):
    return {
        "analysis": "simulate",
        "replicates": 30,
        "scenario": {"people": 1500, "entry_age": 60, "follow_up": 10}
        | {"markers": [{"name": "x", "hazard_ratio": 1.8, "correlation": 0.4} | dict(marker)]}
        | dict(scenario),
        "schedules": {"baseline": [0], "twice": [0, 5], "often": [0, 2, 4, 5]},
        "evaluation": {"landmarks": [5], "horizon": 5} | dict(evaluation),
    } | settings


def overall(result, metric):
    return result["overall"].query("metric == @metric").iloc[-1]


def test_figure_1_agrees_with_numerical_integration():
    *_, last = figure_1.steps(figure_1.Figure1Spec(replicates=60))
    table, limit = last.result["figure_1"], reference("figure_1")
    expected = [
        limit[str(row.beta)][row.metric][round(row.correlation / 0.2)] for row in table.itertuples()
    ]
    errors = (table.estimate - expected) / table.mc_se
    assert len(errors) == 30 and errors.abs().max() < 3.5
    assert (table.estimate / expected).mean() == pytest.approx(1, abs=0.05)
    assert len(report.figure_1(last.result).figure.data) == 6


def test_the_papers_study_file_runs_as_written():
    result = riskcore.run(shared("studies/simulate_paper.toml"))
    for metric, limit in {"delta_auc": 0.0374, "nri": 0.0967, "idi": 0.00462}.items():
        row = overall(result, metric)
        assert abs(row.estimate - limit) < 3 * row.mc_se
    assert result["coefficients"].estimate.to_numpy() == pytest.approx(0.2, abs=0.003)
    assert result.summary["recommended"] == "remeasured" and result.summary["conclusive"]
    # The second measurement is the truth itself, and it holds for the whole horizon.
    assert result["schedules"].share_of_attainable[1] == pytest.approx(1)


def test_the_noisy_marker_study_file_runs_as_written():
    result = riskcore.run(shared("studies/simulate_noisy_marker.toml"))
    auc = result["schedules"].set_index("schedule").auc
    assert auc.baseline + 0.015 < auc.five_yearly < result["ceiling"].estimate[0]
    assert result.summary["recommended"] == "five_yearly"
    assert result["net_benefit"].groupby("schedule").threshold.nunique().eq(99).all()


def test_a_marker_that_never_changes_gains_nothing():
    result = riskcore.run(study({"correlation": 1}))
    assert result["schedules"].gain.abs().max() < 1e-9
    assert result["schedules"].chance_of_showing.max() == 0
    assert result.summary["recommended"] == "baseline" and result.summary["conclusive"]


def test_the_verdict_follows_the_margin_and_says_when_it_cannot_tell():
    result = riskcore.run(study())
    loss = result["schedules"].loss[0]
    assert result.summary["recommended"] == "twice"
    wide = riskcore.run(study(evaluation={"margin": 2 * loss}))
    assert wide.summary["recommended"] == "baseline"
    close = riskcore.run(study(evaluation={"margin": loss}))
    assert not close.summary["conclusive"] and "cannot tell" in close.answer


def test_cohort_size_moves_the_band_and_the_chance_but_hardly_the_gain():
    small, large = (
        riskcore.run(study({"hazard_ratio": 1.4}, {"people": n}, replicates=100))["schedules"].loc[
            1
        ]
        for n in (1250, 5000)
    )
    width = (small.gain_upper - small.gain_lower) / (large.gain_upper - large.gain_lower)
    assert width == pytest.approx(2, rel=0.3)
    assert abs(small.gain - large.gain) < 3 * small.gain_mc_se
    assert small.chance_of_showing < 0.65 < 0.85 < large.chance_of_showing


@pytest.mark.parametrize("studies", [8, 100])
def test_the_band_holds_95_percent_of_new_studies(studies):
    from scipy.special import ndtr

    columns = summarise(np.random.default_rng(1).standard_normal((studies, 4000)))
    assert np.mean(ndtr(columns["upper"]) - ndtr(columns["lower"])) == pytest.approx(
        0.95, abs=0.003
    )


@pytest.mark.parametrize("z_sd", [0.6, 1])
def test_power_is_the_share_of_studies_whose_interval_lies_above_zero(z_sd):
    z = 2.5 + z_sd * np.random.default_rng(1).standard_normal(50_000)
    studies = np.array([z, np.ones(len(z))]).T[:, :, None] * 0.01
    assert Spread.of(studies, 0.025, 1).power(0.025) == pytest.approx(np.mean(z > 1.96), abs=0.005)
    assert Spread.of(studies, 0.025, 1 / 4).error == pytest.approx(0.005)
    studies[::2] = np.nan  # a study with too few events to judge shows nothing
    assert Spread.of(studies, 0.025, 1).power(0.025) == pytest.approx(
        np.mean(z > 1.96) / 2, abs=0.005
    )


def test_a_cell_that_most_studies_leave_blank_stays_blank():
    values = np.array([[1, 1], [3, np.nan], [np.nan, np.nan]])
    assert summarise(values)["estimate"] == pytest.approx([2, np.nan], nan_ok=True)


def test_workers_and_the_saved_study_file_give_the_numbers_of_a_plain_loop():
    spec = parse_study(study_text(riskcore.run(study()).spec).encode())
    plan = Plan.of(spec)
    tally = Tally(plan).add(run_study(plan, generator(spec.seed, i)) for i in range(30))
    result = riskcore.run(spec)
    result["schedules"]["chance_of_showing"] = np.nan  # it has studies of its own
    for name, table in result_of(tally, spec, "finished").tables.items():
        pd.testing.assert_frame_equal(result[name], table)


def test_the_first_result_is_a_labelled_sketch_without_a_verdict():
    first = next(api.start({"analysis": "simulate", "scenario": {"people": 500_000}})).result
    assert first.summary["people"] < 5000 and first.summary["recommended"] is None
    assert "sketch" in first.answer and "sketch" in report.auc_over_time(first).caption


def test_a_few_replicates_give_no_verdict():
    result = riskcore.run(study(replicates=3))
    assert result.summary["recommended"] is None and result.answer.startswith("No verdict")


def test_failed_replicates_are_counted_and_withhold_the_verdict():
    result = riskcore.run(study(scenario={"people": 40, "ten_year_risk": 0.08}))
    failed = result.summary["failed_replicates"]
    assert 3 < failed < 30 and result.summary["recommended"] is None
    assert any(note.startswith(f"{failed} of 30") for note in result.notes)
    assert b"could not be fitted" in outputs(result)["report.html"]
    with pytest.raises(FitError, match="in any simulated study"):
        riskcore.run(study(scenario={"people": 20, "ten_year_risk": 0.0001}))


def test_the_map_and_the_flips_find_where_the_answer_turns():
    settings = study({"hazard_ratio": 1.5}, evaluation={"margin": 0.04}, sensitivity="x")
    result = riskcore.run(settings | {"schedules": {"baseline": [0], "twice": [0, 5]}})
    gain = result["map"].pivot(index="hazard_ratio", columns="correlation", values="gain")
    assert (gain.diff().iloc[1:, :4] > 0).all().all()  # stronger markers gain more
    assert (gain[0.9] < gain[0.5]).all()
    flips = result["flips"].set_index(["assumption", "tried"])
    assert result.summary["recommended"] == "twice"
    assert flips.flips["Entry age", "40 to 80"] and not flips.flips["Hazard ratio", "1.84"]
    assert "Baseline only" in result.summary["flips"]
    assert b"Gain by correlation and hazard ratio" in outputs(result)["report.html"]


def test_every_form_of_schedule_runs_and_is_described():
    schedules = {
        "half": {"whom": "random", "share": 0.5, "times": [0, 5]},
        "none": [],
        "baseline": [0],
        "everyone": {"x": [0, 5]},
    }
    result = riskcore.run(study(schedules=schedules, evaluation={"metrics": ["auc"]}))
    rows = result["schedules"].set_index("schedule")
    assert result.summary["reference"] == "baseline" and rows.auc["none"] == 0.5
    assert rows.gain.half == pytest.approx(rows.gain.everyone / 2, rel=0.3)
    assert b"remeasuring a random 50%" in outputs(result)["report.html"]


def test_default_landmarks_lie_between_the_visits_of_a_long_study():
    spec = SPEC(scenario={"follow_up": 30}, evaluation={"horizon": 5}).resolved()
    assert spec.evaluation.landmarks == tuple(np.arange(0.5, 25))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (study(evaluation={"landmarks": [6]}), "runs past the follow-up"),
        (study(schedules={"late": [0, 12]}), "after the follow-up"),
        (study(schedules={"no_start": [5]}), "none at year 0"),
        (study(schedules={"baseline": [0], "all": "all"}), "Give the years"),
        (study(sensitivity="y"), "must name a marker"),
        (study(scenario={"people": 10**6}, replicates=10_000), "limit is 3,333 replicates"),
    ],
)
def test_settings_that_cannot_go_together_are_refused(settings, message):
    with pytest.raises(SpecError, match=message):
        riskcore.run(settings)


def test_visits_closer_than_a_year_gain_unless_a_typed_step_holds_the_true_values_still():
    def gain(**scenario):
        schedules = {"yearly": [0, 1, 2, 3, 4], "half_yearly": [k / 2 for k in range(10)]}
        when = {"landmarks": [2.5, 4.5], "horizon": 1, "reference": "yearly", "metrics": ["auc"]}
        marker, world = {"correlation": 0.1}, {"people": 6000} | scenario
        result = riskcore.run(study(marker, world, when, schedules=schedules))
        return result["schedules"].gain[1], " ".join(result.notes)

    (moving, _), (still, notes) = gain(), gain(step=1)
    assert abs(still) < 0.003 < 0.01 < moving
    assert "move only at intervals of 1 year" in notes

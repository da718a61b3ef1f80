"""The default answer, in worlds whose truth is known and that a plain model would misjudge."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import skew

import riskcore
from riskcore.analyses.compare.report import methods
from riskcore.evaluation.risk_models.scales import log_scale
from tests.support import dataset
from tests.worlds import SCHEDULES, World

PLAIN = {"features": ["latest", "mean"]}
PBC = {
    "id": "id", "visit_time": "day", "end_time": "futime", "time_unit": "days", "status": "status",
    "event_codes": (2,), "age": "age", "markers": ("bili", "albumin", "protime"),
    "log": ("bili", "protime"),
}  # fmt: skip


def compare(roles, frame, **settings):
    study = {"analysis": "compare", "resamples": 0, "evaluation": {"metrics": ["auc"]}}
    return riskcore.run(study | settings, riskcore.from_frames(riskcore.CohortSpec(**roles), frame))


def in_world(world, people, seed=1, **settings):
    drawn = world.draw(people, np.random.default_rng(seed))
    return compare(drawn.roles(), drawn.table(), **settings)


def pbc(roles=None, **settings):
    return compare(PBC | (roles or {}), dataset("survival", "pbcseq"), **settings)


@pytest.mark.parametrize(
    "world",
    [
        World("curve", stable=0.6),
        World("skew", strength=0.5, zeros=0.05, noise=0.6),
        World("variability", absent=0.1),
        World("slope", jitter=0.3, lost=0.2),
    ],
    ids=lambda world: world.link,
)
def test_each_schedule_loses_about_what_it_truly_loses(world):
    result = in_world(world, 12_000)
    evaluation, found = result.spec.evaluation, result["losses"].set_index("schedule")
    population = world.draw(20_000, np.random.default_rng(2))
    true = population.losses(evaluation.window, evaluation.horizon)[0]
    assert (np.abs(found.loss - true) <= 1.5 * (found.upper - found.loss) + 0.001).all()
    assert true[0] > 0.03
    assert true[SCHEDULES.index(result.summary["recommended"] or "all")] < 0.01


def test_a_typed_model_is_used_as_typed():
    typed = in_world(World("curve", stable=0.6), 4000, model=PLAIN)
    assert set(typed["coefficients"].term) == {"x:latest", "x:mean", "age"}
    automatic = in_world(World("curve", stable=0.6), 4000)
    assert typed["losses"].loss[0] < 0.01 < 0.05 < automatic["losses"].loss[0]


def test_where_straight_lines_are_right_the_automatic_model_costs_next_to_nothing():
    def auc(seed, **settings):
        evaluation = {"metrics": ["auc"], "repeats": 1}
        return in_world(World(), 400, seed, evaluation=evaluation, **settings)["losses"].auc[3]

    assert np.mean([auc(seed) - auc(seed, model=PLAIN) for seed in range(20)]) > -0.002


def test_a_small_cohort_whose_model_learned_nothing_does_not_call_measuring_useless():
    weak = World("curve", waves=(0, 5, 10), strength=0.4, events=0.12)
    assert not any(in_world(weak, 300, seed).summary["recommended"] for seed in range(12))


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (np.exp, "log(x)"),
        (lambda z: np.maximum(np.exp(z) - 0.2, 0), "log(x + 0.08)"),
        (lambda z: 100 - np.exp(z), "log(100 - x)"),
        (lambda z: z, None),
        (lambda z: 1.0 * (z > 2), None),
    ],
)
def test_a_skewed_marker_gets_a_scale_on_which_it_is_symmetric(values, name):
    measured = values(np.random.default_rng(1).standard_normal(5000))
    scale = log_scale(measured)
    assert (scale and scale.name("x")) == name
    if scale:
        assert abs(skew(scale(measured))) < 0.3
        assert np.isfinite(scale(np.array([-1e9, 1e9]))).all()


def test_the_seed_hardly_matters_in_a_small_cohort():
    results = [pbc(seed=seed) for seed in range(6)]
    assert len({(r.summary["recommended"], r.answer[:55]) for r in results}) == 1
    assert np.std([r["losses"].loss[1] for r in results], ddof=1) < 0.005


def test_baseline_only_is_the_value_at_entry_and_a_wave_gives_one_value():
    schedules = {"baseline": [0], "twice": [0, 2], "all": "all"}
    rows = pbc({"waves": (0, 2, 5)}, schedules=schedules)["losses"].set_index("schedule")
    assert rows.measurements.baseline == pytest.approx(3)
    assert 4.5 < rows.measurements.twice <= 6
    assert rows.measurements["all"] == pytest.approx(3 * 1945 / 312)


def test_the_sentence_has_the_figures_of_the_table():
    result = in_world(World(memory=0.9, stable=0.6, noise=0.1), 6000)
    row = result["losses"].query("recommended").iloc[0]
    assert f"loses {row.loss:.3f} in AUC on average" in result.answer
    assert f"(at most {row.upper:.3f})" in result.answer


def test_a_mixed_model_that_cannot_be_fitted_is_named_in_the_methods():
    drawn = replace(World(), waves=(0, 5)).draw(500, np.random.default_rng(1))
    frame = drawn.table()
    frame["x"] = frame.groupby("id").x.transform("first")  # no variation within a person
    result = compare(drawn.roles(), frame, model={"features": ["level", "slope"]})
    assert "No mixed model could be fitted to" in methods(result)["Methods"]


def test_the_papers_protocol_takes_only_the_mean_of_a_yes_or_no_marker():
    result = pbc({"markers": ("bili", "hepato"), "log": ("bili",)}, protocol="paper")
    terms = set(result["coefficients"].term)
    assert "hepato:mean" in terms and "hepato:change" not in terms

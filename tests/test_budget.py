"""The budget search: costs, scores, choices and sizes, each against something independent."""

import io
import tomllib
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from riskcore.analyses import make_study, parse_study, steps
from riskcore.analyses.budget.riley import Riley
from riskcore.analyses.budget.scoring import AUC, CAUGHT, FAILED, FINAL, OBJECTIVE, Scoreboard
from riskcore.analyses.budget.search import Search
from riskcore.analyses.budget.size import Precision
from riskcore.analyses.budget.space import Design, Space, keys
from riskcore.analyses.budget.subcohort import pooled_correlation, subcohort_table
from riskcore.analyses.outputs import outputs
from riskcore.errors import SpecError
from riskcore.evaluation.evaluator import evaluate
from riskcore.runtime.workers import work
from riskcore.simulate import draw
from riskcore.simulate.power import Spread
from tests.support import reference, shared

# 5 events in 100 years. True values move yearly, so that closed forms hold.
FLAT = {"hazard_by_age": [[0, 0.05]], "entry_age": 50, "follow_up": 5, "step": 1}
X = {"name": "x", "hazard_ratio": 2, "correlation": 0.2}


def study(markers=(X,), scenario=None, evaluation=None, **budget):
    return make_study(
        {
            "analysis": "budget",
            "replicates": 6,
            "scenario": FLAT | {"people": 1000, "markers": markers} | (scenario or {}),
            "budget": {"cost_per_person": 10, "cost_per_visit": 10} | budget,
            "model": {"features": ["latest"]},
            "evaluation": evaluation or {"landmarks": [1, 2, 4], "horizon": 1},
        }
    )


def results(spec):
    """In this thread, which spares a small test the start of the workers."""
    return work(lambda: [step.result for step in steps(spec)])


def chosen(spec):
    search = Search(Space.of(spec))
    work(lambda: list(search.run()))
    return search


def design(space, *years, people=None):
    return Design.of(space.at(np.isin(space.waves, [0, *years])), people or space.people)


def scored(space, designs, draws):
    board = Scoreboard(space, FINAL, max(d.people for d in designs))
    work(lambda: list(board.fill(designs, draws)))
    return board.table(designs).mean(axis=1)


@cache
def usual():
    return results(study(total=30_000, target_gain=0.03))


def test_cost_by_hand():
    markers = [X | {"hazard_ratio": 1}, {"name": "y", "hazard_ratio": 1}]
    prices = {"cost_per_marker": {"x": 2, "y": 30}, "cost_per_wave": 500, "discount_rate": 0.1}
    space = Space.of(study(markers, {"missed_visits": 0.2}, **prices))
    both_then_x = Design(
        ((True, False, False, True, False), (True, False, False, False, False)), 100
    )
    comes = 0.8 * np.exp(-0.05 * 3)
    by_hand = 100 * (10 + 10 + 32) + 500 + (100 * comes * 12 + 500) / 1.1**3
    assert space.cost(both_then_x) == pytest.approx(by_hand, rel=1e-3)
    assert space.affordable(both_then_x.pattern, by_hand * 1.005) == 100


@pytest.mark.parametrize(("objective", "count"), [("auc", 80), ("se", 72)])
def test_neighbours_lead_to_every_pattern_and_to_no_other(objective, count):
    spec = study(
        [X, {"name": "y"}], cost_per_marker=1, candidate_times=[1, 2, 3], objective=objective
    )
    space = Space.of(spec)
    every = space.every_pattern()
    assert space.count == len(set(keys(every))) == len(every) == count
    reached = space.baseline.pattern[None]
    for _ in range(5):
        reached = np.concatenate([*map(space.neighbours, reached)])
        reached = reached[np.unique(keys(reached), return_index=True)[1]]
    assert set(keys(reached)) == set(keys(every))


def test_scoring_against_true_chances_has_the_mean_of_scoring_against_outcomes():
    others = {"competing": {"hazard_by_age": [[0, 0.05]]}, "loss_to_follow_up": 0.05}
    spec = study(scenario=others, evaluation={"landmarks": [1, 3], "horizon": 2}, threshold=0.1)
    space, rng = Space.of(spec), np.random.default_rng(5)
    plan, drawn = design(space, 2), []
    for _ in range(25):
        cohort, fresh = (
            draw(spec.scenario.changed(people=n), space.waves, rng) for n in (1000, 8000)
        )
        scores = evaluate(
            cohort, [space.schedule(plan)], spec.model, space.spec.evaluation, rng, fresh
        )
        benefit = scores.net_benefit[0, :, 9]
        caught = benefit @ scores.at_risk / 8000
        drawn.append(
            [scores.metrics["auc"].mean(), benefit.mean(), scores.metrics["brier"].mean(), caught]
        )
    mean, error = np.mean(drawn, axis=0), np.std(drawn, axis=0) / 5
    for at, objective in enumerate(["auc", "net_benefit", "brier"]):
        budget = spec.budget.model_copy(update={"objective": objective})
        ours = scored(Space.of(spec.model_copy(update={"budget": budget})), [plan], 25)[0]
        assert ours[OBJECTIVE] == pytest.approx(mean[at], abs=4 * error[at])
    assert ours[CAUGHT] == pytest.approx(mean[3], abs=4 * error[3])


def test_auc_of_a_rare_event_is_the_closed_form_and_a_small_cohort_pays_for_its_noise():
    rare = {"hazard_by_age": [[0, 0.004]], "people": 10_000}
    space = Space.of(study([X, *({"name": n, "hazard_ratio": 1} for n in "abc")], rare))
    sizes = [design(space, 1, 2, 4, people=people) for people in (40_000, 500, 20)]
    large, small, tiny = scored(space, sizes, 8)
    assert large[AUC] == pytest.approx(ndtr(np.log(2) / np.sqrt(2)), abs=0.004)
    assert small[AUC] < large[AUC] - 0.01
    assert tiny[FAILED] > 0.5
    assert tiny[AUC] < 0.55


def test_standard_error_is_one_over_root_events_and_grows_with_dilution():
    marker = X | {"hazard_ratio": 1, "correlation": 0.5, "reliability": 0.64, "sd": 15}
    space = Space.of(study([marker], {"people": 8000}, objective="se"))
    yearly, once, huge = scored(
        space,
        [design(space, 1, 2, 3, 4), space.baseline, design(space, 1, 2, 3, 4, people=800_000)],
        6,
    )[:, OBJECTIVE]
    exact = 1 / np.sqrt(8000 * -np.expm1(-0.25))
    assert yearly == pytest.approx(exact / 0.8, rel=0.02)
    carried = np.average((0.5 / 0.64) ** (np.arange(5) / 5), weights=np.exp(-0.05 * np.arange(5)))
    assert once == pytest.approx(exact / 0.8 / carried, rel=0.02)
    assert huge == pytest.approx(exact / 0.8 / 10, rel=0.02)


@pytest.mark.parametrize("listed", [True, False], ids=["all ranked", "climbed"])
def test_the_pick_is_within_a_thousandth_of_the_true_best(listed, monkeypatch):
    monkeypatch.setattr("riskcore.analyses.budget.surrogate.LISTED", 1000 * listed)
    long, when = {"follow_up": 9}, {"landmarks": [1, 3, 4, 8], "horizon": 1}
    search = chosen(study(scenario=long, evaluation=when, total=36_500))
    space = search.space
    assert len(search.board.scores) < space.count / 2
    every = [design(space, *years) for k in (1, 2) for years in combinations(range(1, 9), k)]
    every = [d for d in every if space.cost(d) <= 36_500]
    true = dict(zip(every, scored(space, every, 12)[:, AUC], strict=True))
    assert true[search.choice.recommended] > max(true.values()) - 0.001


@pytest.mark.parametrize("vary_people", [False, True])
def test_a_marker_that_never_changes_and_has_no_error_gets_baseline_only(vary_people):
    spec = study([X | {"correlation": 1}], total=60_000, vary_people=vary_people)
    spec = spec.model_copy(update={"model": type(spec.model)()})
    assert chosen(spec).choice.recommended.visits == 0


def test_a_dear_marker_that_never_changes_is_taken_once_and_a_useless_one_never():
    markers = [X, X | {"name": "fixed", "correlation": 1}, X | {"name": "noise", "hazard_ratio": 1}]
    pick = chosen(study(markers, cost_per_marker=20, candidate_times=[2])).choice.recommended
    assert pick.taken == ((True, True), (True, False), (False, False))


def test_people_are_traded_for_a_visit_that_matters():
    search = chosen(study(total=20_000, vary_people=True, candidate_times=[2]))
    pick = search.choice.recommended
    assert pick.visits == 1
    assert pick.people < 1000
    assert search.space.cost(pick) <= 20_000


def test_the_reported_figure_owes_nothing_to_the_luck_that_chose_the_design(monkeypatch):
    """Every design is as good as every other, and its score is noise of SD 0.01 per draw."""

    def noise(space, largest, job):
        seeds = ([space.spec.seed, job[0], *np.ravel(d.taken).astype(int)] for d in job[1])
        others = 0.7, 0, 0, 0.7, 0.7, 0.7, 0.7
        return [np.array([np.random.default_rng(s).normal(0.7, 0.01), *others]) for s in seeds]

    monkeypatch.setattr("riskcore.analyses.budget.scoring.score_job", noise)
    space, lucky, reported = Space.of(study(cost_per_visit=0)), [], []
    for seed in range(40):
        monkeypatch.setattr(
            Space, "of", lambda spec: Space(spec, space.waves, space.attending, 0.2)
        )
        spec = space.spec.model_copy(update={"seed": seed})
        search = chosen(spec)
        lucky.append(search.board.merits([search.choice.best]).mean())
        monkeypatch.setattr("riskcore.analyses.budget._sketch", lambda space: None)
        every = (step.result for step in steps(spec) if step.result)
        designs = work(lambda e=every: next(r for r in e if r.summary["state"] == "scored"))[
            "designs"
        ]
        best = " ".join(f"{year:g}" for year in space.times(search.choice.best))
        reported.append(designs.set_index("schedule").estimate[best])
    assert np.mean(lucky) > 0.702
    assert np.mean(reported) == pytest.approx(0.7, abs=3 * 0.01 / np.sqrt(6 * 40))


def test_the_tables_tell_one_story():
    first, *_, result = usual()
    designs, visits = result["designs"], result["visits"]
    assert first.summary["state"] == "searching"
    assert len(first["designs"]) > 2
    (pick,) = designs[designs.recommended].itertuples()
    # A visit at 2 or at 4 leaves values equally stale at 1, 2 and 4, and fewer live to come at 4.
    assert pick.schedule == result.summary["recommended"] == "0 4"
    assert "0 2" in set(designs.schedule[designs.tied])
    assert pick.estimate > designs.estimate[designs.cost <= 30_000].max() - 0.001
    assert (designs.cost[designs.tied] >= pick.cost).all()
    (cheapest,) = designs[designs.cheapest_for_target].itertuples()
    assert cheapest.gain > 0.03 > designs.gain[designs.cost < cheapest.cost].max()
    # No prediction is made at year 3, so a visit then adds nothing to those at 1, 2 and 4.
    assert list(visits.schedule[2:]) == ["0 1 2 4", "0 1 2 3 4"]
    assert visits.gain[3] == 0
    assert np.isnan(visits.cost_per_true_positive[3])
    assert visits.gain.sum() == pytest.approx(designs.gain.iloc[-1])
    assert visits.cost_per_true_positive[0] * visits.true_positives[0] == pytest.approx(
        designs.cost[designs.schedule == visits.schedule[0]].item() - 20_000
    )


def test_rules_are_compared_at_equal_cost():
    whom = usual()[-1]["whom"].set_index("whom")
    assert len(whom) == 6
    assert whom.cost.to_numpy() == pytest.approx(whom.cost["everyone"], rel=0.005)
    assert whom.advantage.to_numpy() == pytest.approx(whom.gain - whom.gain["everyone"])


def test_the_saved_study_gives_the_same_numbers_on_the_workers():
    files = outputs(usual()[-1])
    *_, again = steps(parse_study(files["study.toml"]))
    assert {k: v for k, v in outputs(again.result).items() if k.endswith(".csv")} == {
        k: v for k, v in files.items() if k.endswith(".csv")
    }
    columns = pd.read_csv(io.BytesIO(files["designs.csv"])).columns
    assert list(columns[:5]) == ["schedule", "people", "cost", "estimate", "recommended"]


def test_what_cannot_be_had_is_said_with_the_nearest_figure():
    result = results(study(total=5000, target=0.99, candidate_times=[2]))[-1]
    assert (
        "buys no study: the cheapest, 1,000 people at baseline only, costs 20,000" in result.answer
    )
    assert "would cover about 250 people" in result.answer
    assert "No design reaches the target AUC of 0.99" in result.answer
    assert f"an AUC of {result['designs'].estimate.max():.3f}" in result.answer
    assert (result.summary["recommended"], result.summary["conclusive"]) == (None, False)
    assert b"The cheapest design" in outputs(result)["report.html"]


@pytest.mark.parametrize("case", reference("development")["sample_size"]["examples"])
def test_rileys_minimum_matches_pmsampsize(case):
    riley = Riley(case["r2_cs"], case["parameters"], case["rate"], case["mean_followup"])
    assert (riley.for_shrinkage(0.9), riley.people) == (case["n1"], case["n"])
    assert riley.max_r2 == pytest.approx(case["max_r2"], abs=1e-12)


def test_chance_and_width_follow_the_normal_formulas():
    precision = Precision(np.array([1000.0]), np.array([0.01]), Spread(*np.c_[[0.01, 1, 1]]), True)
    people = np.array([1000 * (1.959964 + 0.841621) ** 2])
    assert precision.chance(people) == pytest.approx(0.8, abs=1e-6)
    assert precision.width(np.array([4000.0])) == pytest.approx(0.0196, abs=1e-6)


def test_the_spread_of_a_correlation_is_the_textbook_one():
    x, e = np.random.default_rng(1).normal(size=(2, 100_000, 1))
    y = 0.6 * x + 0.8 * e
    assert pooled_correlation(x, y) == pytest.approx((0.6, 1 - 0.36), abs=0.01)
    assert pooled_correlation(np.tile(x, 3), np.tile(y, 3)) == pytest.approx(
        pooled_correlation(x, y)
    )
    y[::2] = np.nan
    assert pooled_correlation(x, y)[1] == pytest.approx(0.64 * np.sqrt(2), abs=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cost_per_person": 0, "cost_per_visit": 0}, "nothing has a price"),
        ({"cost_per_marker": {"z": 1}}, "'z', which is not a marker"),
        ({"markers": [X, {"name": "y"}], "cost_per_marker": {"x": 1}}, "no price for 'y'"),
        ({"candidate_times": [2, 5]}, "not within the follow-up"),
        ({"candidate_times": [4.5]}, "No possible visit comes before the last prediction"),
        ({"candidate_times": [0]}, "times after baseline"),
        ({"evaluation": {"landmarks": [4], "horizon": 3}}, "past the follow-up"),
        ({"evaluation": {"validation": "apparent"}}, "fresh people"),
        ({"evaluation": {"landmark_rule": "after_waves"}}, "for real cohorts"),
        ({"target": 0.7, "target_gain": 0.01}, "either target or target_gain"),
        ({"scenario": {"hazard_by_age": [[0, 3]]}}, "Hardly anybody"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(SpecError, match=message):
        Space.of(study(**settings))


def test_the_shared_study_file_runs_as_written():
    spec = make_study(tomllib.loads(shared("studies/budget.toml").read_text()))
    *_, last = steps(spec)
    (pick,) = last.result["designs"].query("recommended").itertuples()
    assert pick.later_visits == 3
    assert pick.cost <= 1_700_000


def test_a_marker_that_rises_in_everyone_keeps_its_correlation_in_a_subcohort():
    marker = X | {"hazard_ratio": 1, "progression": 0.4}
    scenario = {"follow_up": 12, "entry_age": [40, 70]}
    space = Space.of(study([marker], scenario, {"landmarks": [10], "horizon": 2}))
    table = subcohort_table(space, space.baseline)
    assert table.schedule.nunique() == 2
    assert table.estimate.tolist() == pytest.approx([0.2] * len(table), abs=0.03)


def test_the_cheapest_design_within_the_margin_is_named():
    loose = {"landmarks": [1, 2, 4], "horizon": 1, "margin": 0.06}
    result = results(study(evaluation=loose))[-1]
    designs = result["designs"]
    (cheapest,) = designs[designs.cheapest_enough].itertuples()
    assert 0 < cheapest.later_visits < designs.later_visits[designs.recommended].item()
    assert cheapest.loss == pytest.approx(designs.estimate.max() - cheapest.estimate)
    leaner = designs[designs.later_visits < cheapest.later_visits]
    assert (np.fmax(leaner.loss_upper, leaner.worst_half_loss) >= 0.06).all()
    assert (
        "within your margin (0.06 in AUC) of the best measures 1,000 people at 0" in result.answer
    )


@pytest.mark.parametrize(("people", "underpowered"), [(200, True), (4000, False)])
def test_an_underpowered_study_is_called_so(people, underpowered):
    result = results(study(scenario={"people": people}, candidate_times=[2]))[-1]
    assert result.summary["recommended"] == "0 2"
    assert ("study is underpowered" in result.answer) == underpowered

"""The verdict's rule and its sentences, on evidence that is written down by hand."""

from dataclasses import replace

import numpy as np
import pytest

from riskcore.evaluation.conclusion import conclude
from riskcore.evaluation.evidence import Estimates, Evidence
from riskcore.evaluation.spec import EvaluationSpec
from riskcore.evaluation.window import MAX_LANDMARKS, place_landmarks
from riskcore.schedules.planned import Planned
from riskcore.schedules.schedule import make_schedule

WAVES = np.array([0.0, 2, 4, 6])
ABC = {"a": (0,), "b": (0, 4), "c": (0, 2, 4, 6)}


def evidence(auc, se=0.001, schedules=ABC, halves=None, landmarks=None, **planning):
    listed = [make_schedule(name, times, WAVES, ["x"]) for name, times in schedules.items()]
    planned = replace(Planned.of(listed, WAVES, ["x"], listed[0].name), **planning)
    evaluation = EvaluationSpec(horizon=2, landmarks=landmarks).resolved(10, "fresh", WAVES)
    mean = np.array([auc, *(halves or [auc] * 3)], dtype=float)
    covariance = np.tile(se**2 * np.eye(len(auc)), (4, 1, 1))
    return Evidence("This cohort", evaluation, planned, Estimates(mean, covariance), 500)


@pytest.mark.parametrize(
    ("auc", "se", "recommended", "conclusive", "words"),
    [
        # 0.002 + 1.96 * 0.001 * sqrt(2) = 0.0048
        ([0.70, 0.798, 0.80], 0.001, "b", True, "over years 0 to 8 (at most 0.005)"),
        ([0.70, 0.75, 0.80], 0.001, "c", True, "“C” is needed: the next best, “B”, loses 0.050"),
        ([0.70, 0.788, 0.80], 0.001, "c", False, "“C” is probably needed"),
        ([0.70, 0.791, 0.80], 0.001, None, False, "cannot tell whether “B” would do"),
        ([0.70, 0.788, 0.80], 0.005, None, False, "cannot tell whether “B” would do"),
        ([0.79, 0.799, 0.80], 0.001, "b", False, "cannot tell whether “A” would do"),
        ([0.801, 0.80, 0.80], 0.02, None, False, "cannot tell"),  # best by luck is not enough
        ([0.80, 0.80, np.nan], 0.001, None, False, "could not be fitted"),
        ([np.nan] * 3, 0.001, None, False, "that takes a fitted model"),
    ],
)
def test_the_rule(auc, se, recommended, conclusive, words):
    found = conclude(evidence(auc, se))
    assert found.verdict.summary == {"recommended": recommended, "conclusive": conclusive}
    assert words in found.sentence


def test_a_dear_schedule_that_scores_worse_is_not_called_too_little():
    sentence = conclude(evidence([0.791, 0.80, 0.70])).sentence
    assert "cannot tell whether “A”" in sentence and "not enough" not in sentence


def test_a_small_average_does_not_excuse_a_bad_half():
    halves = [[0.80] * 3, [0.795, 0.80, 0.80], [0.788, 0.80, 0.80]]
    found = conclude(evidence([0.794, 0.80, 0.80], 0.0001, halves=halves))
    assert found.verdict.summary == {"recommended": "b", "conclusive": True}
    assert found.verdict.upper[0] < 0.01 < found.verdict.worst_loss[0]


def test_among_schedules_of_one_cost_the_best_is_chosen():
    equals = {"early": (0, 2), "middle": (0, 4), "late": (0, 6)}
    found = conclude(evidence([0.797, 0.80, 0.795], 0.0001, equals))
    assert found.verdict.summary["recommended"] == "middle"
    assert "among schedules that cost the same" in found.sentence


@pytest.mark.parametrize(("loss", "conclusive"), [(0.004, False), (0.001, True)])
def test_skipping_a_visit_that_few_attended_is_conclusive_only_if_it_gave_them_little(
    loss, conclusive
):
    few = np.array([1, 0.2, 0.2, 0.2])
    found = conclude(evidence([0.8 - loss, 0.8, 0.8], 0.0001, attendance=few))
    assert found.verdict.summary == {"recommended": "a", "conclusive": conclusive}
    assert (
        f"Only 20% attended the visits that it skips. Those who came gained about {5 * loss}"
        in (found.sentence)
    )


@pytest.mark.parametrize(("landmarks", "conclusive"), [((0, 4), False), ((1, 3, 5, 7), True)])
def test_typed_landmarks_that_fall_on_the_winners_visits_are_not_conclusive(landmarks, conclusive):
    found = conclude(evidence([0.7, 0.8, 0.8], landmarks=landmarks))
    assert found.verdict.summary == {"recommended": "b", "conclusive": conclusive}
    assert ("flatter it" in found.sentence) != conclusive


@pytest.mark.parametrize(("kept", "said"), [(0.006, True), (0.0098, False)])
def test_a_large_loss_of_net_benefit_is_told(kept, said):
    benefit = Estimates(np.array([[0.05] * 3, [kept, 0.01, 0.01]]), np.zeros((2, 3, 3)))
    found = conclude(replace(evidence([0.798, 0.8, 0.8]), benefit=lambda: benefit))
    assert ("at a risk of 25%, it loses 40% of the net benefit" in found.sentence) == said
    assert ("net benefit" in found.sentence) == said


@pytest.mark.parametrize("visits", [3, 10, 39, 41, 60, 120, 365])
@pytest.mark.parametrize("every", [2, 3, 4, 6, 12])
def test_landmarks_see_the_true_staleness_of_any_regular_schedule(visits, every):
    times, spans = place_landmarks((0, visits), range(visits), visits / 10)
    weight = np.diff(spans)[:, 0]
    always = np.arange(0.005, visits, 0.01)
    assert len(times) <= MAX_LANDMARKS and weight.sum() == pytest.approx(visits)
    stale = np.average(np.array(times) % every, weights=weight)
    assert stale == pytest.approx((always % every).mean(), rel=0.1)

"""Which people share a censoring curve, and where follow-up is cut."""

import re
from dataclasses import replace

import numpy as np
import pytest

from riskcore.io import CohortSpec, from_frames
from riskcore.metrics.censoring import Censoring, ends_differ_by
from tests.support import dataset, toy_cohort


def pooled(sizes, ends):
    """Studies of these sizes, in which everyone is censored at the study's end."""
    stratum = np.arange(len(sizes)).repeat(sizes)
    return replace(
        toy_cohort(len(stratum), 1),
        end=np.array(ends, dtype=float)[stratum],
        status=0 * stratum,
        stratum=stratum,
        stratum_names=tuple(map(str, range(len(sizes)))),
    )


@pytest.mark.parametrize(
    ("sizes", "ends", "together"),
    [
        ([60, 30, 70, 30], [9, 9, 9, 9], [[0], [1, 3], [2]]),
        ([900, 20, 100], [4, 9, 9], [[0], [1, 2]]),  # never with a study that has ended
        ([900, 20], [4, 9], [[0], [1]]),
        ([30, 30, 30, 30], [4, 9, 4, 9], [[0, 2], [1, 3]]),
    ],
)
def test_small_strata_join_only_those_that_last_as_long(sizes, ends, together):
    cohort = pooled(sizes, ends)
    group = Censoring.of(cohort).group
    assert sorted(np.unique(cohort.stratum[group == g]).tolist() for g in set(group)) == together


def test_one_person_past_the_cut_does_not_hide_it():
    cohort = replace(pooled([100, 1], [10, 10.003]), stratum=None)
    assert Censoring.of(cohort).known_until == pytest.approx([10.01] * 100 + [10.003])


def test_ordinary_predictors_get_no_censoring_curves_of_their_own():
    outcome = {"end_time": "futime", "time_unit": "days", "status": "status", "event_codes": (2,)}
    roles = CohortSpec(**outcome, age="age", fixed=("sex", "trt", "stage", "edema", "bili"))
    cohort = from_frames(roles, dataset("survival", "pbcseq").query("day == 0")).cohort
    assert cohort.ends_differ_by == ()
    assert ends_differ_by(replace(cohort, end=80 - cohort.age, status=0 * cohort.status)) == (
        "age",
    )


def test_a_band_of_ages_is_named_without_anybodys_exact_age():
    cohort = toy_cohort(2000, 1)
    closed = replace(cohort, end=80 - cohort.age, status=0 * cohort.status, ends_differ_by=("age",))
    names = Censoring.of(closed).names
    assert len(names) > 2 and all(re.fullmatch(r"'age = \d\d to \d\d'", name) for name in names)

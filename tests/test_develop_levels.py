"""Under weights, the tests of the develop analysis have the distribution that they claim."""

import numpy as np
import pytest
from lifelines import CoxPHFitter

from riskcore.metrics.goodness import hosmer_lemeshow
from riskcore.metrics.ipcw import IPCWOutcomes
from tests.developing import cohort, run, simulated


def test_hosmer_lemeshow_keeps_its_level_under_heavy_censoring():
    rng, found = np.random.default_rng(0), []
    for _ in range(1500):
        odds = np.exp(2 * rng.normal(size=600) - 1.3)
        onset, end = 5 * np.exp(rng.logistic(size=600)) / odds, rng.uniform(0, 7, 600)
        outcomes = IPCWOutcomes(np.minimum(onset, end), 1 * (onset < end), 5.0)
        found.append(hosmer_lemeshow(odds / (1 + odds), outcomes).chi_square)
    assert np.mean(np.array(found) > 18.307) == pytest.approx(0.05, abs=0.015)  # 10 df


def test_a_weighted_likelihood_ratio_has_its_own_terms_design_effect():
    """People far out on x2 are sampled more often, so its design effect is the smallest."""
    frame = simulated(4000, effects=(0.7, 0.4, 0.08))
    frame["w"] = np.where((frame.status == 1) | (frame.x2.abs() > 1), 1, 10)
    sample = frame[frame.index % frame.w == 0]
    result = run(cohort(sample, ["x0", "x1", "x2"], weight="w"), added_value={"markers": ["x2"]})
    fit = CoxPHFitter().fit(sample, "time", "status", weights_col="w", robust=True)
    assert result["marker_tests"].chi_square[0] == pytest.approx(fit.summary.z["x2"] ** 2, rel=0.02)

"""A metric or a risk model is one file. Those in tests/toys are put beside the package's own."""

import numpy as np
import pandas as pd
import pytest

import riskcore
from riskcore import metrics
from riskcore.analyses.outputs import report_html
from riskcore.evaluation import risk_models
from riskcore.evaluation.risk_models import protocol
from riskcore.metrics import catalog
from riskcore.runtime.workers import work
from tests.support import ROOT

TOYS = {"model": {"kind": "risk_table"}, "evaluation": {"metrics": ["mean_risk"], "horizon": 3}}


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    for package in (metrics, risk_models):
        folder = ROOT / "tests" / "toys" / package.__name__.rpartition(".")[2]
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    catalog.catalog.cache_clear(), protocol.catalog.cache_clear()
    yield
    monkeypatch.undo()
    catalog.catalog.cache_clear(), protocol.catalog.cache_clear()


def overall(result, metric, schedule):
    table = result["overall"]
    return table[(table.metric == metric) & (table.schedule == schedule)].iloc[-1]


def test_compare_scores_a_new_model_by_a_new_metric():
    rng = np.random.default_rng(1)
    x = rng.normal(size=3000)
    end = rng.exponential(1 / (0.02 * np.exp(0.9 * np.minimum(x * x, 3))))
    people = {"id": np.arange(3000), "x": x, "end": np.minimum(end, 10), "dead": 1 * (end < 10)}
    roles = {"id": "id", "end_time": "end", "status": "dead", "event_codes": [1], "markers": ["x"]}
    spec = riskcore.CohortSpec(**roles, visit_time="year", time_unit="years")
    visits = pd.concat([pd.DataFrame(people).assign(year=year) for year in (0, 2)])
    cohort = riskcore.from_frames(spec, visits[visits.year < visits.end])
    study = {"analysis": "compare", "schedules": {"baseline": [0], "all": "all"}, "resamples": 20}
    result = riskcore.run(study | TOYS, cohort)
    line = riskcore.run(study | TOYS | {"model": {"shape": "linear"}}, cohort)
    assert overall(result, "auc", "all").estimate > 0.6 > overall(line, "auc", "all").estimate

    mean, seen = overall(result, "mean_risk", "all"), result["landmarks"].observed_risk
    assert seen.min() < mean.estimate < seen.max()
    assert mean.lower < mean.estimate < mean.upper  # from refits, as it has no influence function
    assert overall(result, "delta_mean_risk", "all").estimate == pytest.approx(0, abs=1e-12)
    page = report_html(result)
    assert "Mean predicted risk" in page and "we fitted a table of risks" in page


def test_plan_scores_a_new_model_by_a_new_metric():
    study = {"analysis": "simulate", "replicates": 10, "scenario": {"people": 2000}}
    result = work(lambda: riskcore.run(study | TOYS))  # here, as the workers lack the toys
    counts = result["landmarks"]
    mean = overall(result, "mean_risk", "baseline").estimate
    assert mean == pytest.approx((counts.events / counts.at_risk).mean(), abs=0.005)
    assert result["coefficients"].empty and (result["schedules"].gain[1:] > 0).all()

"""C, D and V of a Cox model overall, in each stratum, and with follow-up cut at several times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.scores import (
    Prediction,
    Scores,
    concordance,
    explained,
    pooled,
    royston_d,
)
from riskcore.core.arrays import Floats
from riskcore.metrics.explained import Inaccuracy
from riskcore.metrics.influence import Z95
from riskcore.models.building.fitter import slope

Part = tuple[int | None, float]  # a stratum, or None for all; and where follow-up is cut


def default_times(sample: Sample) -> tuple[float, ...]:
    """Round steps, up to the time by which nineteen in twenty events have come."""
    last = float(np.quantile(sample.time[sample.event], 0.95))
    unit = 10 ** np.floor(np.log10(last / 8))
    step = next(size * unit for size in (1, 2, 5, 10, 20) if last / (size * unit) < 9)
    return tuple(float(f"{step * k:.6g}") for k in range(1, int(last / step) + 1))


def v_variances(
    prediction: Prediction, parts: Sequence[Part], rng: np.random.Generator
) -> Iterator[Floats | None]:
    """The delete-a-group jackknife: (g - 1) times the variance of the g estimates that each leave
    out a random group of people. Yields None until the last.

    V grows with the size of the coefficients, so their common scale is refitted each time.
    """
    sample, score = prediction.sample, prediction.score
    groups = 40 if len(sample) <= 20_000 else 10
    group = np.empty(len(sample), dtype=int)
    stratum = sample.largest_first.argsort()[sample.stratum]
    group[np.lexsort([rng.random(len(sample)), stratum])] = np.arange(len(sample)) % groups
    follow_up = np.array([sample.time[rows].max() for rows in sample.members.values()])
    left_out = []
    for k in range(min(groups, len(sample))):
        rows = np.flatnonzero(group != k)
        rest = sample.take(rows)
        scale = np.nan_to_num(slope(rest.likelihood, score[rows], robust=False)[0], nan=1)
        inaccuracy = explained(scale * score[rows], rest)
        left_out.append(_v(replace(inaccuracy, follow_up=follow_up[inaccuracy.stratum]), parts))
        yield None
    df = len(left_out) - 1
    yield df * np.var(left_out, axis=0) * (stdtrit(df, 0.975) / Z95) ** 2


def parts_of(sample: Sample, times: Sequence[float]) -> list[Part]:
    strata = sample.members if len(sample.strata) > 1 else ()
    return [(None, np.inf), *((None, time) for time in times), *((s, np.inf) for s in strata)]


def by_part(
    copies: Sequence[Prediction], parts: Sequence[Part], v_variance: Floats | None
) -> Iterator[pd.DataFrame]:
    """A table for each part, with V only if its variance is given."""
    sample = copies[0].sample
    v = [_v(explained(p.score, sample), parts) for p in copies if v_variance is not None]
    for index, (stratum, until) in enumerate(parts):
        rows = np.arange(len(sample)) if stratum is None else sample.members[stratum]
        part = sample.take(rows).cut(until)
        if stratum is not None:
            part = replace(part, stratum=0 * part.stratum, strata=(sample.strata[stratum],))
        scores = [_c_and_d(p.score[rows], part, until) for p in copies]
        if v_variance is not None:
            for own, values in zip(scores, v, strict=True):
                own["schemper_v"] = values[index], v_variance[index]
        yield (
            pooled(scores)
            .reset_index()
            .assign(
                study=None if stratum is None else sample.strata[stratum],
                landmark=until if np.isfinite(until) else np.nan,
                people=len(part),
                events=part.event.sum(),
                follow_up=part.time.max(),
            )
        )


def _c_and_d(score: Floats, part: Sample, until: float) -> Scores:
    if not part.event.any() or part.time.max() < until < np.inf:
        return dict.fromkeys(("harrell_c", "royston_d"), (np.nan, np.nan))
    pairs = concordance(score, part)
    return {"harrell_c": (pairs.estimate, pairs.se**2), "royston_d": royston_d(score, part)}


def _v(inaccuracy: Inaccuracy, parts: Sequence[Part]) -> list[float]:
    return [inaccuracy.v(until, stratum) for stratum, until in parts]

"""The two models, each turned into tables, an answer and notes.

They are the linear mixed model and the analysis of response profiles, both by REML, as in
Fitzmaurice and Ravichandran (2008). The formulas are in `riskcore.models.mixed` and
`riskcore.models.profiles`.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from riskcore.analyses.trajectories.spec import TrajectoryModel
from riskcore.analyses.trajectories.subject import FEWEST, Subject
from riskcore.core.arrays import Floats, Ints
from riskcore.errors import FitError, SpecError
from riskcore.metrics.influence import Z95
from riskcore.metrics.repeats import ByWave
from riskcore.models.mixed import MixedFit, fit_mixed
from riskcore.models.profiles import against_first, fit_profiles
from riskcore.schedules.schedule import WAVE_MATCH

MOST_WAVES = 16
PEOPLE_PER_WAVE = 5  # a default analysis of k waves needs 5 k people at the thinnest
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Design:
    """The mixed model's fixed terms after the intercept and time."""

    subject: Subject
    model: TrajectoryModel

    @property
    def group_terms(self) -> list[str]:
        return [f"{self.model.group}={name}" for name in self.subject.group_names[1:]]

    @property
    def terms(self) -> list[str]:
        by_time = [f"{term}:time" for term in self.group_terms]
        return ["intercept", "time", *self.group_terms, *by_time, *self.subject.covariates]

    def rows(self, person: Ints, time: Floats) -> Floats:
        groups = self.subject.group[person, None] == np.arange(1, len(self.subject.group_names))
        covariates = [column[person] for column in self.subject.covariates.values()]
        return np.column_stack([groups, groups * time[:, None], *covariates])

    def fit(self, curved: bool = False) -> MixedFit:
        subject, person, time = self.subject, self.subject.cohort.person, self.subject.cohort.time
        X = self.rows(person, time)
        if curved:
            groups = subject.group[person, None] == np.arange(len(subject.group_names))
            X = np.column_stack([X, groups * time[:, None] ** 2])
        robust = bool(self.model.robust)
        return fit_mixed(person, time, subject.values, X, weight=subject.weight, robust=robust)

    def own_lines(self, fit: MixedFit, person: Ints, time: Floats) -> Floats:
        """Each person's fitted value at these times: X coef + Z b, with b their BLUP."""
        intercept, slope = (fit.coef[:2] + fit.effects[person]).T
        return intercept + slope * time + self.rows(person, time) @ fit.coef[2:]


def mixed(subject: Subject, model: TrajectoryModel) -> Tables:
    """value ~ time * group + covariates + (1 + time | person); slopes are per year."""
    design = Design(subject, model)
    fit, groups = design.fit(), len(subject.group_names)
    each = np.eye(len(fit.coef))
    apart, diverging = each[2 : groups + 1], each[groups + 1 : 2 * groups]
    slopes = each[1] + np.vstack([np.zeros(len(each)), diverging])

    asked = {"The mean changes over time": slopes.mean(axis=0, keepdims=True)}
    if groups > 1:
        asked |= {"Groups differ at entry": apart, "Groups change differently": diverging}
    tests = [_wald(name, *_combine(fit, rows)) for name, rows in asked.items()]
    tests.append(_curvature(design, fit))

    average = [np.average(column, weights=subject.weight) for column in subject.covariates.values()]
    starts = each[0] + np.vstack([np.zeros(len(each)), apart]) + average @ each[2 * groups :]
    last = subject.cohort.time[~np.isnan(subject.values)].max()
    time = np.linspace(0, last, 31)
    lines = (starts[:, None] + time[:, None] * slopes[:, None]).reshape(-1, len(each))
    return {
        "coefficients": _coefficients(design.terms, fit.coef, fit.covariance),
        "tests": pd.DataFrame(tests),
        "slopes": _estimates({"group": subject.group_names}, *_combine(fit, slopes)),
        "fitted": _estimates(_grid(subject.group_names, "time", time), *_combine(fit, lines)),
        "variance": _variance(fit, bool(model.robust)),
    }


def profiles(subject: Subject, table: ByWave, model: TrajectoryModel) -> Tables:
    """If the waves are left open and share too few people, the thinnest are let go."""
    ranked = _ranked_waves(subject, table, model.waves)
    while model.waves is None and len(ranked) > 2:
        with suppress(FitError):
            return _profiles(subject, table, np.sort(ranked), model)
        ranked = ranked[: len(ranked) * 3 // 4]
    return _profiles(subject, table, np.sort(ranked), model)


def _ranked_waves(subject: Subject, table: ByWave, asked: tuple[float, ...] | None) -> Ints:
    """The waves to analyse: those asked for, or those with enough people, best attended first."""
    waves, seen = subject.cohort.waves, ~np.isnan(table.values)
    groups = range(len(subject.group_names))
    counts = np.array([seen[subject.group == group].sum(axis=0) for group in groups])
    usable = counts.min(axis=0) >= FEWEST
    if asked is None:
        ranked = np.argsort(-counts.sum(axis=0) * usable, kind="stable")[:MOST_WAVES]
        needed = PEOPLE_PER_WAVE * np.arange(1, len(ranked) + 1)
        enough = counts.sum(axis=0)[ranked] >= np.minimum(needed, counts[:, 0].sum() * 0.75)
        chosen = ranked[usable[ranked] & enough]
    else:
        chosen = np.array(sorted({np.abs(waves - time).argmin() for time in asked}), dtype=int)
        if odd := [t for t in asked if np.abs(waves[usable] - t).min(initial=1) > WAVE_MATCH]:
            raise SpecError(
                f"model.waves has year {odd[0]:g}, which is not a wave with {FEWEST} people in "
                f"each group. Choose among: {', '.join(f'{w:.4g}' for w in waves[usable])}."
            )
    if not 2 <= len(chosen) <= MOST_WAVES:
        raise SpecError(
            f"Response profiles need 2 to {MOST_WAVES} waves with at least {FEWEST} people in each "
            f"group, and there are {len(chosen)}. Choose other waves, or the mixed model."
        )
    return chosen


def _profiles(subject: Subject, table: ByWave, chosen: Ints, model: TrajectoryModel) -> Tables:
    names, waves = subject.group_names, subject.cohort.waves[chosen]
    values, robust = table.values[:, chosen], bool(model.robust)
    fit = fit_profiles(values, subject.group, weight=subject.weight, robust=robust)
    groups, times = np.eye(len(names)), np.eye(len(waves))
    apart, change = against_first(len(names)), against_first(len(waves))

    # Main effects weigh the groups, and the waves, equally (type III tests).
    asked = {"The mean changes over time": (np.ones((1, len(names))), change)}
    if len(names) > 1:
        asked["Groups differ on average"] = apart, np.ones((1, len(waves)))
        asked["Groups change differently"] = apart, change
    compared = [*names, *(f"{name} minus {names[0]}" for name in names[1:])]
    by_group = ["", *(f"{model.group}={name}" for name in names[1:])]
    by_time = ["", *(f"time={wave:.4g}" for wave in waves[1:])]
    terms = [":".join(filter(None, (g, t))) or "intercept" for g in by_group for t in by_time]
    coded = fit.contrast(np.vstack([groups[0], apart]), np.vstack([times[0], change]))
    changes = fit.contrast(np.vstack([groups, apart]), change)
    return {
        "coefficients": _coefficients(terms, *coded),
        "tests": pd.DataFrame([_wald(name, *fit.contrast(*of)) for name, of in asked.items()]),
        "changes": _estimates(_grid(compared, "wave", waves[1:]), *changes, test=True),
        "fitted": _estimates(_grid(names, "time", waves), *fit.contrast(groups, times)),
        "covariance": pd.DataFrame(
            {
                "earlier": np.repeat(waves, len(waves)),
                "later": np.tile(waves, len(waves)),
                "covariance": fit.covariance.ravel(),
            }
        ).query("earlier <= later"),
    }


def _combine(fit: MixedFit, rows: Floats) -> tuple[Floats, Floats]:
    return rows @ fit.coef, rows @ fit.covariance @ rows.T


def _curvature(design: Design, straight: MixedFit) -> dict[str, object]:
    """A squared term in time for each group. Two waves cannot show a curve, however mistimed."""
    name, subject = "The mean is curved", design.subject
    if len(np.unique(subject.cohort.wave[~np.isnan(subject.values)])) > 2:
        try:
            fit = design.fit(curved=True)
        except FitError:
            return {"test": name}
        return _wald(name, *_combine(fit, np.eye(len(fit.coef))[len(straight.coef) :]))
    return {"test": name}


def _variance(fit: MixedFit, robust: bool) -> pd.DataFrame:
    """Variance components with 95% Wald intervals: variance * exp(+-1.96 se / variance).

    The covariance's interval is on its own scale.
    """
    variance = np.append(fit.random[np.triu_indices(2)], fit.residual)
    se = np.full(4, np.nan) if robust else fit.component_se  # they rest on the assumed model
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        stretch = np.exp(Z95 * se / variance)
        lower, upper = variance / stretch, variance * stretch
    lower[1], upper[1] = variance[1] - Z95 * se[1], variance[1] + Z95 * se[1]
    names = ["var_intercept", "cov_intercept_slope", "var_slope", "var_residual"]
    table = pd.DataFrame(
        {"component": names, "estimate": variance, "se": se, "lower": lower, "upper": upper}
    )
    return table if fit.random_slope else table.iloc[[0, 3]]


def _wald(name: str, estimate: Floats, covariance: Floats) -> dict[str, object]:
    """Wald's test that every contrast is 0: estimate' covariance^-1 estimate, a df for each."""
    chi_square = float(estimate @ np.linalg.solve(covariance, estimate))
    df = len(estimate)
    return {"test": name, "chi_square": chi_square, "df": df, "p": chdtrc(df, chi_square)}


def _grid(groups: list[str] | tuple[str, ...], name: str, times: Floats) -> dict[str, object]:
    return {"group": np.repeat(groups, len(times)), name: np.tile(times, len(groups))}


def _estimates(
    keys: dict[str, object], estimate: Floats, covariance: Floats, test: bool = False
) -> pd.DataFrame:
    se = np.sqrt(np.diag(covariance))
    table = pd.DataFrame(keys).assign(
        estimate=estimate, se=se, lower=estimate - Z95 * se, upper=estimate + Z95 * se
    )
    return table.assign(p=chdtrc(1, (estimate / se) ** 2)) if test else table


def _coefficients(terms: list[str], coef: Floats, covariance: Floats) -> pd.DataFrame:
    keys: dict[str, object] = {"schedule": "", "landmark": np.nan, "term": terms}
    return _estimates(keys, coef, covariance, test=True)

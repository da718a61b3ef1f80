"""Hazard ratios of the true values, and the baseline hazard by age.

Regression calibration within risk sets: a Poisson model on what each history so far says of the
true values. That depends on the hazard in turn, so the two are iterated.

The piecewise exponential model of each cause has, in a spell, the rate per year

    log rate = level + b * age term + fixed terms + coef' m + coef' P coef / 2

where m and P are the Kalman filter's mean and covariance of the true values. This is the hazard
induced by measurement error, E[exp(coef' true) | history, survival] (Prentice 1982). A yes/no
marker with chance p of yes has the factor 1 + p (exp(coef) - 1) instead, up to a constant.
Coefficients are log hazard ratios per SD of the true value, or of yes against no.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Literal

import numpy as np
from numpy.random import Generator

from riskcore.core.arrays import Floats, Ints
from riskcore.errors import FitError
from riskcore.models.newton import Derivatives, maximise
from riskcore.simulate.estimate.kalman import Filtered, Histories
from riskcore.simulate.world import World

Follows = Literal["auto", "current", "mean"]

FEWEST_EVENTS = 20
PRIOR_SD = 1.5  # of a log hazard ratio; it only tames those that the events say little about


@dataclass(frozen=True, eq=False)
class HazardFit:
    hazards: "Hazards"
    coef: Floats  # [cause, term]: the level, age, the fixed predictors, then the markers
    covariance: Floats  # [cause, term, term]
    loglik: float
    filtered: Filtered

    def doublings(self, age: float) -> Floats:
        """Log2 of each spell's hazard of the event, over that of an average person of this age."""
        X = np.concatenate([self.hazards.known[1:], self.filtered.values])
        return (
            self.coef[0, 1:] @ X - self.coef[0, 1] * self.hazards.ageing(np.array(age))
        ) / np.log(2)

    def draw(self, rng: Generator) -> Floats:
        noise = rng.standard_normal((*self.coef.shape, 1))
        return self.coef + (np.linalg.cholesky(self.covariance) @ noise)[..., 0]


@dataclass(frozen=True, eq=False)
class Hazards:
    histories: Histories
    ended: list[Ints]  # by cause: the spells that end in it
    weight: Floats | None  # per person, averaging 1
    weibull: bool = False  # the log hazard is linear in log age; otherwise in age (Gompertz)

    def ageing(self, age: Floats) -> Floats:
        """The age term, standardised over the spells."""
        centre, scale = self._age_scale
        return ((np.log(age) if self.weibull else age) - centre) / scale

    def fit_each(self, world: World, follows: Follows) -> list[HazardFit]:
        """A fit for each baseline and each thing that risk may follow, the likeliest first.

        The data seldom tell Gompertz from Weibull, yet they part in old age: settling on the
        wrong one moved a forecast gain by 15%.
        """
        coef = np.zeros((len(self.ended), len(self.known) + len(self.histories.markers)))
        coef[:, 0] = [np.log(self._weight[rows].sum() / self._years.sum()) for rows in self.ended]
        continuous = any(column.prevalence is None for column in self.histories.markers)
        averaged = {"auto": (False, True), "current": (False,), "mean": (True,)}[follows]
        fits: list[HazardFit] = []
        for kind, weibull in product(averaged if continuous else (False,), (False, True)):
            hazards = replace(
                self, histories=replace(self.histories, averaged=kind), weibull=weibull
            )
            fits.append(hazards.fit(world, fits[-1].coef if fits else coef))
        return sorted(fits, key=lambda fit: -fit.loglik)

    def fit(
        self, world: World, coef: Floats, noise: Floats | None = None, tolerance: float = 0.002
    ) -> HazardFit:
        """Filter and refit from `coef`, until no marker's effect moves by `tolerance`."""
        noise = np.empty((0, 0, 0)) if noise is None else noise
        known, spells = len(self.known), self.histories.spells
        for _ in range(30):
            exposure = np.exp(coef[:, :known] @ self.known) * spells.length
            filtered = self.histories.filter(world, coef[:, known:].copy(), exposure, noise)
            X = np.concatenate([self.known, filtered.values])
            fits = [
                self._fit_cause(X, *cause, min(tolerance, 0.02))
                for cause in zip(self.ended, filtered.excess, coef, strict=True)
            ]
            new, covariance, loglik = map(np.array, zip(*fits, strict=True))
            if np.abs(new - coef)[:, known:].max() < tolerance:
                return HazardFit(self, new, covariance, loglik.sum(), filtered)
            coef = new
        raise FitError(
            "The hazard ratios of the true values do not settle: the markers are measured with "
            "too much error, or repeat each other. Leave one out, or give its reliability."
        )

    def _fit_cause(
        self, X: Floats, ended: Ints, excess: Floats, start: Floats, tolerance: float
    ) -> tuple[Floats, Floats, float]:
        years, weight = self._years * np.exp(excess), self._weight[ended]
        # A handful of competing deaths can tell their rate, but not who is prone to them.
        penalty = np.eye(len(X)) / (PRIOR_SD if len(ended) >= FEWEST_EVENTS else 0.05) ** 2
        penalty[0, 0], penalty[1, 1] = 0, 1 / PRIOR_SD**2
        derivatives = partial(_poisson, X, years, X[:, ended] @ weight)
        top = maximise(derivatives, start, penalty=penalty, tolerance=tolerance)
        covariance = np.linalg.inv(top.at.information + penalty).astype(float)
        coef = top.coef + top.step
        if self.weight is not None:
            left = -years * np.exp(coef @ X)
            left[ended] += weight
            scores = np.add.reduceat(X * left, self.histories.spells.first[:-1], axis=1)
            covariance = covariance @ (scores @ scores.T + penalty) @ covariance
        return coef, covariance, float(top.at.loglik + weight @ excess[ended])

    @cached_property
    def _age_scale(self) -> tuple[float, float]:
        age = self.histories.spells.age
        term = np.log(age) if self.weibull else age
        return term.mean(), term.std() or 1.0

    @cached_property
    def known(self) -> Floats:
        """The terms that need no filtering: [term, spell]."""
        spells = self.histories.spells
        fixed = [
            (column.point if column.prevalence is None else column.residual)[spells.person]
            for column in self.histories.fixed
        ]
        return np.stack([np.ones(len(spells.age)), self.ageing(spells.age), *fixed])

    @cached_property
    def _weight(self) -> Floats:
        person = self.histories.spells.person
        return np.ones(len(person)) if self.weight is None else self.weight[person]

    @cached_property
    def _years(self) -> Floats:
        return self._weight * self.histories.spells.length


def _poisson(X: Floats, years: Floats, observed: Floats, coef: Floats) -> Derivatives:
    """Poisson regression with an offset: loglik = observed' coef - sum years exp(coef X)."""
    expected = years * np.exp(coef @ X)
    information = (X * expected) @ X.T
    return Derivatives(observed @ coef - information[0, 0], observed - information[0], information)

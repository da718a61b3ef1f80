"""What a marker adds to a model that was built without it, or gains by replacing a predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from riskcore.analyses.develop.build import Builder
from riskcore.analyses.develop.sample import Sample
from riskcore.analyses.develop.scores import Prediction, Scores, compare
from riskcore.analyses.develop.spec import AddedValueSpec
from riskcore.core.words import risk_bands
from riskcore.metrics.nri_categorical import reclassification
from riskcore.models.building.selection import p_value
from riskcore.models.building.terms import Values
from riskcore.models.equation import Equation

WITHOUT, WITH = "without the marker", "with the marker"


@dataclass(frozen=True, eq=False)
class Rivals:
    old: Equation
    new: Equation
    spec: AddedValueSpec
    tests: pd.DataFrame

    def scores(self, sample: Sample, values: Values) -> Scores:
        old, new = Prediction(self.old, sample, values), Prediction(self.new, sample, values)
        return compare(old, new, np.array(self.spec.cutoffs))


def rivals(builder: Builder, spec: AddedValueSpec, strict: bool = False) -> Rivals:
    """Selection must not see the marker, or it would drop the predictors that stand in for it.

    `strict` refuses a marker that follows from the other predictors, as it may in a resample.
    """
    others = dict.fromkeys((*builder.candidates, *spec.replaces))
    base = replace(builder, candidates=tuple(name for name in others if name not in spec.markers))
    old = base.select(builder.spec.selection, spec.replaces).fit
    both = base.fitter.fit([*old.terms, *map(base.term, spec.markers)], old)
    if strict:
        both.refuse_redundant()
    kept = [term for term in both.terms if set(term.predictors).isdisjoint(spec.replaces)]
    new = base.fitter.fit(kept, both)
    # The rivals of a replacement are not nested: these tests say only what each adds to the other.
    tests = [
        (
            ", ".join(names),
            base.tester(both).chi_square(both, smaller, *names),
            both.df - smaller.df,
        )
        for names, smaller in ((spec.markers, old), (spec.replaces, new))
        if names
    ]
    table = pd.DataFrame(
        [(*test, p_value(*test[1:])) for test in tests], columns=["adding", "chi_square", "df", "p"]
    )
    return Rivals(base.estimate(old.terms)[0], base.estimate(kept)[0], spec, table)


def reclassification_table(
    old: Sequence[Prediction], new: Sequence[Prediction], cutoffs: Sequence[float]
) -> pd.DataFrame:
    """People by outcome and by risk category under each model. Censoring makes them fractions."""
    outcomes, cuts = old[0].sample.outcomes, np.array(cutoffs)
    counts = np.mean(
        [reclassification(a.risk, b.risk, outcomes, cuts) for a, b in zip(old, new, strict=True)],
        axis=0,
    )
    bands = risk_bands(cuts)
    index = pd.MultiIndex.from_product(
        [["event", "no event"], bands, bands], names=["outcome", "without_marker", "with_marker"]
    )
    return pd.DataFrame({"people": counts[::-1].ravel()}, index).reset_index()

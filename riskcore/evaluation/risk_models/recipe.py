"""How a cohort's measurements become a model's terms."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from riskcore.core.arrays import Floats
from riskcore.core.cohort import Cohort
from riskcore.evaluation.risk_models.follow_up import FollowUp
from riskcore.evaluation.risk_models.scales import LogScale, log_scale
from riskcore.evaluation.risk_models.spec import ModelSpec
from riskcore.models.imputation import learn_imputer
from riskcore.models.mixed import fit_lines
from riskcore.schedules.history import (
    MIXED_FEATURES,
    Feature,
    History,
    Learned,
    build_history,
    is_category,
)


class Extra(NamedTuple):
    """A term beyond those that the model starts from."""

    marker: str
    feature: Feature
    curve: bool = False  # the bend in a term that it has already

    @property
    def term(self) -> str:
        return f"{self.marker}:{self.feature}"


@dataclass(frozen=True, eq=False)
class Recipe:
    """Markers go by the name of their scale, such as log(crp + 0.1)."""

    complete: Callable[[Cohort], Cohort] | None
    scales: dict[str, LogScale]  # by the marker's own name
    features: dict[str, tuple[Feature, ...]]  # none for a skewed marker as it was measured
    at_entry: dict[str, tuple[float, float]]  # mean and SD
    age: Literal["at_entry", "current"] | None
    learned: Learned

    @classmethod
    def learn(
        cls, cohort: Cohort, follow_up: FollowUp, model: ModelSpec, weight: Floats, before: float
    ) -> "Recipe":
        """`weight` is per person; 0 holds out. Scales and centres come from all values at entry."""
        complete = _learn_completion(cohort, weight > 0) if has_gaps(cohort) else None
        scales, features, at_entry, lines = {}, {}, {}, {}
        for name, values in cohort.markers.items():
            own = is_category(cohort, name) and model.category_features or model.features
            features[name] = own
            if model.shape == "auto" or "staleness" in own:
                first = values.take(cohort.first_visit)
                first = first[~np.isnan(first)]
                at_entry[name] = first.mean(), first.std()
            if model.shape == "auto" and name not in cohort.levels and (scale := log_scale(first)):
                scales[name], features[name] = scale, ()
                name, values, first = scale.name(name), scale(values), scale(first)
                features[name], at_entry[name] = own, (first.mean(), first.std())
            if MIXED_FEATURES.intersection(own) and name not in cohort.levels:
                seen = cohort.time <= before
                lines[name] = fit_lines(
                    cohort.person[seen], cohort.time[seen], values[seen], weight
                )
        usual = {name: mean for name, (mean, _) in at_entry.items()}
        learned = Learned(lines, usual, min(float(cohort.end.max()), before) / 5)
        age: Literal["at_entry", "current"] = "current" if follow_up.landmarks else "at_entry"
        return cls(complete, scales, features, at_entry, None if follow_up.on_age else age, learned)

    def prepared(self, people: Cohort) -> Cohort:
        """With no gap at entry, and each skewed marker on its scale too."""
        people = self.complete(people) if self.complete else people
        if not self.scales:
            return people
        logs = {
            scale.name(name): scale(people.markers[name]) for name, scale in self.scales.items()
        }
        markers = people.markers | logs
        return people.with_markers({name: markers[name] for name in self.features})

    def history(self, people: Cohort, extras: Collection[Extra] = ()) -> History:
        features = {
            name: (*own, *(extra.feature for extra in extras if extra.marker == name))
            for name, own in self.features.items()
        }
        return build_history(self.prepared(people), features, self.age, self.learned)


def has_gaps(cohort: Cohort) -> bool:
    return any(np.isnan(column).any() for column in _baseline(cohort))


def _baseline(cohort: Cohort) -> list[Floats]:
    first = [values.take(cohort.first_visit) for values in cohort.markers.values()]
    return [*first, *cohort.fixed.values()]


def _learn_completion(cohort: Cohort, training: np.ndarray) -> Callable[[Cohort], Cohort]:
    """Fill missing baseline values from a person's other baseline values, never an outcome."""

    def table(people: Cohort) -> Floats:
        return np.column_stack([*_baseline(people), *([] if people.age is None else [people.age])])

    known = table(cohort)
    levels = [len(cohort.levels.get(name, ())) for name in (*cohort.markers, *cohort.fixed)]
    levels += [0] * (known.shape[1] - len(levels))
    # The draws only start the chained equations; what they fill in is their best guess.
    imputer = learn_imputer(known[training], levels, np.random.default_rng(0))

    def complete(people: Cohort) -> Cohort:
        columns = iter(imputer.apply(table(people)).T)
        markers = {name: values.copy() for name, values in people.markers.items()}
        for values in markers.values():
            values[people.first_visit] = next(columns)
        return replace(
            people, markers=markers, fixed={name: next(columns) for name in people.fixed}
        )

    return complete

"""The marker, groups and covariates that the user chose, read out of the cohort."""

from dataclasses import dataclass

import numpy as np

from riskcore.analyses.trajectories.spec import TrajectoryModel
from riskcore.core.arrays import Floats, Ints
from riskcore.core.cohort import Cohort
from riskcore.errors import SpecError
from riskcore.models.newton import independent_columns

MOST_GROUPS = 8
MOST_STRATA = 50  # that get a term each
FEWEST = 5  # people behind a published mean; fewer would show individuals


@dataclass(frozen=True, eq=False)
class Subject:
    cohort: Cohort
    marker: str
    group: Ints  # per person, index into group_names
    group_names: tuple[str, ...]
    covariates: dict[str, Floats]  # per person, categories as 0/1 columns
    weight: Floats  # per person, averaging 1
    # Whether the model has a level for each stratum; None if there is nothing to allow for.
    by_stratum: bool | None

    @property
    def values(self) -> Floats:
        return self.cohort.markers[self.marker]


def followable(cohort: Cohort) -> list[str]:
    """Markers that have a mean: numbers, or two categories."""
    return [name for name in cohort.markers if len(cohort.levels.get(name, ())) <= 2]


def at_entry(cohort: Cohort) -> dict[str, Floats]:
    """Everything known of each person at entry."""
    age = {} if cohort.age is None else {cohort.age_name: cohort.age}
    markers = {name: values[cohort.first_visit] for name, values in cohort.markers.items()}
    return age | cohort.fixed | markers


def groupings(cohort: Cohort) -> dict[str, tuple[Ints, tuple[str, ...]]]:
    """The columns that split the cohort into a few groups: each person's group, and the names."""
    found = {}
    if cohort.stratum is not None and 1 < len(cohort.stratum_names) <= MOST_GROUPS:
        found["stratum"] = cohort.stratum, cohort.stratum_names
    for name, column in at_entry(cohort).items():
        codes = np.unique(column[~np.isnan(column)])
        if 1 < len(codes) <= MOST_GROUPS:
            levels = cohort.levels.get(name)
            names = tuple(levels[int(code)] if levels else f"{code:g}" for code in codes)
            found[name] = np.searchsorted(codes, column), names
    return found


def choose(cohort: Cohort, model: TrajectoryModel) -> Subject:
    markers = followable(cohort)
    if not markers:
        raise SpecError(
            "Trajectories need a marker that is a number or has two categories. "
            "Add one to the cohort's markers."
        )
    marker = model.marker or markers[0]
    _among("marker", marker, markers, "a marker that is a number or has two categories")

    known = {name: column for name, column in at_entry(cohort).items() if name != marker}
    if model.group is not None:
        wanted = f"a fixed predictor or other marker with 2 to {MOST_GROUPS} values"
        _among("group", model.group, [name for name in groupings(cohort) if name != marker], wanted)
    for name in model.covariates:
        options = [other for other in known if other != model.group]
        _among("covariates", name, options, "age, a fixed predictor or another marker")

    # Only what this analysis uses must be known: a gap in another marker costs nobody.
    keep = np.bincount(cohort.person, ~np.isnan(cohort.markers[marker]), len(cohort)) > 0
    for name in known.keys() & {model.group, *model.covariates}:
        keep &= ~np.isnan(known[name])
    if keep.sum() < FEWEST:
        raise SpecError(
            f"Under {FEWEST} people have '{marker}' and everything chosen to go with it. "
            "Choose another marker, or fewer covariates."
        )

    group: Ints = np.zeros(keep.sum(), dtype=int)
    names: tuple[str, ...] = ("Everyone",)
    if model.group is not None:
        group, names = groupings(cohort)[model.group]
        group = group[keep]
        if (sizes := np.bincount(group, minlength=len(names))).min() < FEWEST:
            raise SpecError(
                f"Group '{names[sizes.argmin()]}' of '{model.group}' has under {FEWEST} people. "
                "Merge it with another in the file, or compare other groups."
            )
    covariates = {}
    for name in model.covariates:
        column = known[name][keep]
        if levels := cohort.levels.get(name):
            for code in np.unique(column)[1:]:
                covariates[f"{name}={levels[int(code)]}"] = 1.0 * (column == code)
        else:
            covariates[name] = column
    cohort = cohort if keep.all() else cohort.subset(keep)
    weight = np.ones(len(cohort)) if cohort.weight is None else cohort.weight / cohort.weight.mean()
    by_stratum = None
    if cohort.stratum is not None and np.ptp(cohort.stratum) and model.group != "stratum":
        by_stratum = model.kind == "mixed" and len(cohort.stratum_names) <= MOST_STRATA
        covariates |= _stratum_terms(cohort, group, covariates) if by_stratum else {}
    return Subject(cohort, marker, group, names, covariates, weight, by_stratum)


def _stratum_terms(cohort: Cohort, group: Ints, covariates: dict[str, Floats]) -> dict[str, Floats]:
    """Or studies at different levels that end at different times would pass for a trend."""
    terms = {
        f"stratum={name}": np.where(cohort.stratum == code, 1.0, 0.0)
        for code, name in enumerate(cohort.stratum_names)
        if code
    }
    before = [*(1.0 * (group == np.unique(group)[1:, None])), *covariates.values()]
    X = np.array([*before, *terms.values()])
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True).clip(1e-12)
    adds = independent_columns(X @ X.T)[len(before) :]
    return {name: column for (name, column), own in zip(terms.items(), adds, strict=True) if own}


def _among(key: str, name: str, options: list[str], wanted: str) -> None:
    if name not in options:
        remedy = f"Choose among: {', '.join(options)}." if options else "The cohort has none."
        raise SpecError(f"model.{key} names '{name}', but needs {wanted}. {remedy}")

"""A few people's own paths. They are for the screen only, so they are not part of the Result."""

import numpy as np
import pandas as pd

from riskcore.analyses.trajectories.fits import Design
from riskcore.analyses.trajectories.spec import TrajectoriesSpec
from riskcore.analyses.trajectories.subject import choose
from riskcore.core.cohort import Cohort


def sample_paths(spec: TrajectoriesSpec, cohort: Cohort, count: int) -> pd.DataFrame:
    """Person, group, time and value, and their own line from a mixed model, of random people.

    Groups take turns, and a larger `count` keeps the people of a smaller one.
    """
    subject = choose(cohort, spec.model)
    shuffled = pd.Series(subject.group).sample(
        frac=1, random_state=np.random.default_rng(spec.seed)
    )
    turn = shuffled.groupby(shuffled).cumcount().sort_values(kind="stable")
    rows = np.isin(subject.cohort.person, turn.index[:count]) & ~np.isnan(subject.values)
    person, time = subject.cohort.person[rows], subject.cohort.time[rows]
    paths = pd.DataFrame({"person": person, "time": time, "value": subject.values[rows]})
    paths["group"] = pd.Categorical.from_codes(subject.group[person], list(subject.group_names))
    if spec.model.kind == "mixed":
        design = Design(subject, spec.model)
        paths["fitted"] = design.own_lines(design.fit(), person, time)
    return paths

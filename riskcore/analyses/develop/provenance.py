"""What a model was built on, so that validating it on the wrong data does not pass unremarked."""

import hashlib
from collections.abc import Iterable

import numpy as np

from riskcore.analyses.develop.columns import Columns
from riskcore.core.cohort import COMPETING
from riskcore.io import CohortSpec
from riskcore.models.equation import Outcome


def outcome_of(spec: CohortSpec, columns: Columns) -> Outcome:
    event, competing = spec.events_in_words()
    competes = (columns.cohort.status == COMPETING).any()
    return Outcome(event=event, competing=competing if competes else None)


def fingerprint(columns: Columns, inputs: Iterable[str]) -> str:
    """A SHA-256 of the follow-up times and the model's inputs, each sorted by itself.

    Unlike the file's own hash, it survives saving in another format or order, and tells two
    sheets of one workbook apart. Single precision hides round-off.
    """
    digest = hashlib.sha256(np.sort(columns.cohort.end).astype("<f4").tobytes())
    for name in sorted(inputs):
        x = columns.inputs[name][~np.isnan(columns.inputs[name])]
        if name in columns.levels:  # by their sizes, which a new name leaves alone
            x = np.unique(x, return_counts=True)[1].astype(float)
        digest.update((np.sort(x) + 0.0).astype("<f4").tobytes())
    return digest.hexdigest()

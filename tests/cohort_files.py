"""Small cohorts as text, and the roles of the public cohorts."""

import json
from pathlib import Path

import numpy as np
import pytest

from riskcore.errors import CohortError
from riskcore.io import CohortSpec, from_files
from riskcore.io.datafile import DataFile
from riskcore.io.suggestion.roles import suggest
from tests.support import shared

ROLES = {
    "id": "id",
    "visit_time": "t",
    "end_time": "end",
    "status": "status",
    "event_codes": [1],
    "markers": ["x"],
}
NO_OUTCOME = {"end_time": None, "status": None, "event_codes": []}
PLAIN = "id,t,end,status,x\n1,0,5,1,1.5\n1,2,5,1,2.5\n2,0,6,0,1234.5\n3,0,7,0,4\n"
# One format, VITAL: 1 is Alive and 2 is Dead. Written with the ReadStat library.
SAS_CATALOG = Path(__file__).with_name("reference") / "vital.sas7bcat.gz"

# For each public cohort, the answers to the open questions, and the one fault in its data.
ANSWERS = {
    "framingham": {"end_time": "'CVD' is 1, at 'TIMECVD'"},
    "pbcseq": {"event_codes": "'status' is 2, at 'futime'; competing: 1"},
    "pbcseq_semicolon_dates": {},
    "pbc2": {},
    "paquid": {},
    "nafld": {},
    "csl": {"time_unit": "Years"},
    "aids": {"time_unit": "Months"},
    "stanford_heart": {},
    "heart_valve": {},
    "mental": {"time_unit": "Weeks"},
    "landmarking_simulated": {
        "event_codes": "'event_status' is 1, at 'event_time'; competing: 2",
        "time_unit": "Ages in years",
    },
    "synthea": {"closing": "Until 2022-12-31"},
}
TWICE_AT_ONE_TIME = ("landmarking_simulated", "synthea")


def settled(files, answers=None, **changes):
    """The suggested roles, where exactly these questions are asked."""
    found = suggest(files, answers)
    assert not found.open and {q.key for q in found.questions} == set(answers or ())
    return found.roles | changes


def as_suggested(files, answers=None, **changes):
    data = from_files(CohortSpec(**settled(files, answers, **changes)), files)
    assert_sound(data.with_everyone())
    return data


def as_files(**frames):
    """`people_csv=frame` is the file people.csv. Text and bytes are taken as they are."""
    return [DataFile.read(as_bytes(c), ".".join(n.rsplit("_", 1))) for n, c in frames.items()]


def as_bytes(content):
    content = content if isinstance(content, str | bytes) else content.to_csv(index=False)
    return content.encode() if isinstance(content, str) else content


def catalog(name):
    datasets = json.loads(shared("cohorts/catalog.json").read_text())["datasets"]
    assert {dataset["name"] for dataset in datasets} == set(ANSWERS)
    return next(dataset for dataset in datasets if dataset["name"] == name)


def public(*names):
    return [DataFile.read(shared(f"cohorts/{name}").read_bytes(), name) for name in names]


def files(*contents, name="data.csv"):
    """Text may part its rows with " | "."""
    data = [c.replace(" | ", "\n").encode() if isinstance(c, str) else c for c in contents]
    return [DataFile.read(each, f"{'v' * i}{name}") for i, each in enumerate(data)]


def read(*contents, name="data.csv", **roles):
    """Import with the usual roles, and check what must hold of every import."""
    data = from_files(CohortSpec(**ROLES | roles), files(*contents, name=name))
    assert_sound(data.with_everyone())
    return data


def refusal(*contents, **roles):
    with pytest.raises(CohortError) as caught:
        read(*contents, **roles).summary()
    return str(caught.value)


def assert_sound(data):
    cohort = data.cohort
    step = np.diff(cohort.person)
    assert (step >= 0).all() and (np.diff(cohort.time)[step == 0] > 0).all()
    np.testing.assert_array_equal(cohort.person[cohort.first_visit], np.arange(len(cohort)))
    assert np.isfinite(cohort.end).all() and cohort.time.min() == 0
    assert (cohort.time < cohort.end[cohort.person]).all()
    assert cohort.waves[0] == 0 and (np.diff(cohort.waves) > 0).all()
    counts = data.ledger.set_index("step")
    assert counts.iloc[:-1].sum().tolist() == counts.iloc[-1].tolist()


def assert_same(one, other, rtol=1e-12):
    """The same Cohort, but for the spelling of ids and the names of predictors."""
    for field in ("end", "status", "person", "time", "waves", "age", "stratum", "weight"):
        a, b = getattr(one, field), getattr(other, field)
        assert (a is None) == (b is None), field
        if a is not None:
            np.testing.assert_allclose(a, b, rtol=rtol, err_msg=field)
    for field in ("markers", "fixed"):
        for a, b in zip(getattr(one, field).values(), getattr(other, field).values(), strict=True):
            np.testing.assert_allclose(a, b, rtol=rtol, err_msg=field)
    assert list(one.levels.values()) == list(other.levels.values())


def change(data, words):
    """People, events, visits and measurements on the ledger's one line with these words."""
    [line] = data.ledger[data.ledger.step.str.contains(words, regex=False)].to_numpy()
    return tuple(line[1:])

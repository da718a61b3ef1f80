"""One simulated cohort, written as each of the standard exports would have it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

CLOSING = pd.Timestamp("2019-06-30")


@dataclass(frozen=True)
class World:
    people: pd.DataFrame  # key, start, end, died, born, age, male, relapse, relapsed
    visits: pd.DataFrame  # key, wave, date, first, second, their mean `sbp`, chol in mmol/l


@cache
def world(n=240, seed=3):
    rng = np.random.default_rng(seed)
    level, age = rng.normal(size=n), rng.integers(45, 72, n)
    start = pd.Timestamp("2006-02-01") + pd.to_timedelta(rng.integers(0, 700, n), "D")
    death = start + pd.to_timedelta(
        30 + rng.exponential(6500 / np.exp(0.7 * level)).clip(max=2e4) // 1, "D"
    )
    death = death.where(np.arange(n) > 0, CLOSING - pd.Timedelta(days=9))
    people = pd.DataFrame({"key": np.arange(7001, 7001 + n), "start": start, "age": age})
    people = people.assign(end=death.where(death <= CLOSING, CLOSING), died=death <= CLOSING)
    people = people.assign(born=start.year - age, male=rng.integers(0, 2, n))
    relapse = start + pd.to_timedelta(20 + rng.exponential(9000, n).clip(max=2e4) // 1, "D")
    people["relapsed"] = relapse < people.end
    people["relapse"] = people.end.mask(people.relapsed, relapse)
    visits = people.merge(pd.DataFrame({"wave": range(4)}), how="cross")
    offset = visits.wave * 730 + (visits.wave > 0) * rng.integers(-40, 40, len(visits))
    true = 132 + 14 * level.repeat(4) + rng.normal(0, 7, len(visits))
    first, second = (true + rng.normal(0, 4, (2, len(visits)))).round()
    visits = visits.assign(
        date=visits.start + pd.to_timedelta(offset, "D"),
        first=first,
        second=second,
        sbp=(first + second) / 2,
        chol=rng.normal(5.6, 0.9, len(visits)).round(2),
    )
    visits = visits[visits.date < visits.end]
    return World(people, visits[["key", "wave", "date", "first", "second", "sbp", "chol"]])


def redcap():
    """Events, with a repeating instrument, and the person's own forms on rows with no date."""
    people, visits = world().people, world().visits
    own = {"screening_no": people.key, "redcap_event_name": "enrolment_arm_1"}
    rows = [
        pd.DataFrame(own).assign(age=people.age, gender=people.male, demographics_complete=2),
        pd.DataFrame(
            {
                "screening_no": visits.key,
                "redcap_event_name": "clinic_arm_1",
                "redcap_repeat_instrument": "pressure",
                "redcap_repeat_instance": visits.wave + 1,
                "seen_on": visits.date,
                "systolic": visits.sbp,
                "pressure_complete": 2 - visits.wave % 2,
            }
        ),
        pd.DataFrame(own | {"redcap_event_name": "end_of_study_arm_1"}).assign(
            vital_status=people.died.astype(int),
            death_date=people.end.where(people.died),
            last_contact=people.end.mask(people.died),
        ),
    ]
    frame = pd.concat(rows).sort_values("screening_no", kind="stable").convert_dtypes()
    leading = [*own, "redcap_repeat_instrument", "redcap_repeat_instance"]
    return {"Pressure_DATA.csv": frame[[*leading, *frame.columns.drop(leading)]]}


def uk_biobank(spelling="p{}_i{}_a{}"):
    people, visits = world().people.set_index("key"), world().visits.set_index("key")

    def name(field, instance=0, reading=None):
        heading = spelling.format(field, instance, reading or 0)
        return heading.removesuffix("_a0") if reading is None else heading

    columns = {name(31).removesuffix("_i0"): people.male, name(21003): people.age}
    for wave, seen in visits.groupby("wave"):
        columns[name(53, wave)] = seen.date
        columns[name(4079, wave, 0)], columns[name(4079, wave, 1)] = seen["first"], seen.second
        columns[name(1070, wave)] = pd.Series(
            np.resize([2, 3, 1, 4, -1, 5, 2, -3], len(seen)), seen.index
        )
    columns[name(40000)] = people.end.where(people.died)
    frame = pd.DataFrame(columns).rename_axis("f.eid" if spelling[0] == "f" else "eid")
    return {"participants.csv": frame.reset_index()}


def omop():
    """Cholesterol is in mg/dl for a third of people."""
    people, visits = world().people, world().visits
    other = visits.key % 3 == 0
    when = {"person_id": visits.key, "measurement_date": visits.date}
    pressure = pd.DataFrame(when).assign(
        measurement_concept_id=3004249, value_as_number=visits.sbp, unit_concept_id=8876
    )
    cholesterol = pd.DataFrame(when).assign(
        measurement_concept_id=3027114,
        value_as_number=visits.chol.mask(other, visits.chol * 38.665),
        unit_concept_id=np.where(other, 8840, 8753),
    )
    measurement = pd.concat([pressure, cholesterol[visits.wave < 3]], ignore_index=True)
    ids = pd.DataFrame({"person_id": people.key})
    return {
        "death.csv": ids.assign(death_date=people.end, death_type_concept_id=32817)[people.died],
        "measurement.csv": measurement.rename_axis("measurement_id").reset_index(),
        "observation_period.csv": ids.assign(
            observation_period_start_date=people.start, observation_period_end_date=people.end
        ),
        "person.csv": ids.assign(
            gender_concept_id=np.where(people.male, 8507, 8532), year_of_birth=people.born
        ),
    }


def adam():
    """Two endpoints in months, and values carried forward to a visit that nobody made."""
    people, visits = world().people, world().visits

    def subjects(keys):
        return pd.DataFrame({"STUDYID": "BP-2", "USUBJID": keys.map("BP-2-{}".format)})

    def endpoint(code, title, end, event):
        return subjects(people.key).assign(
            PARAMCD=code,
            PARAM=title,
            STARTDT=people.start,
            ADT=end,
            AVAL=(end - people.start).dt.days / 30.4375,
            CNSR=np.where(event, 0, 1 + people.key % 2),
        )

    signs = subjects(visits.key).assign(PARAMCD="SYSBP", ADT=visits.date, AVAL=visits.sbp, DTYPE="")
    carried = signs.assign(ADT=signs.ADT + pd.Timedelta(days=90), DTYPE="LOCF")
    either = people.relapsed | people.died
    return {
        "adsl.csv": subjects(people.key).assign(
            AGE=people.age, SEX=np.where(people.male, "M", "F")
        ),
        "adtte.csv": pd.concat(
            [
                endpoint("PFS", "Progression-free survival", people.relapse, either),
                endpoint("OS", "Overall survival", people.end, people.died),
            ]
        ),
        "advs.csv": pd.concat([signs, carried]),
    }


def cbioportal():
    people, visits = world().people, world().visits.merge(world().people, on="key")
    patients = pd.DataFrame(
        {
            "PATIENT_ID": people.key.map("C-{}".format),
            "AGE": people.age,
            "SEX": np.where(people.male, "Male", "Female"),
            "ER_STATUS": np.where(people.key % 3, "Positive", "[Not Available]"),
            "OS_STATUS": np.where(people.died, "1:DECEASED", "0:LIVING"),
            "OS_MONTHS": (people.end - people.start).dt.days / 30.4375,
            "DFS_STATUS": np.where(people.relapsed, "1:Recurred/Progressed", "0:DiseaseFree"),
            "DFS_MONTHS": (people.relapse - people.start).dt.days / 30.4375,
        }
    )
    names = [name.replace("_", " ").title() for name in patients]
    comments = (names, [f"The {name}" for name in names], ["STRING"] * 8, ["1"] * 8)
    timeline = pd.DataFrame(
        {
            "PATIENT_ID": visits.key.map("C-{}".format),
            "START_DATE": (visits.date - visits.start).dt.days,
            "STOP_DATE": "",
            "EVENT_TYPE": "LAB_TEST",
            "TEST": "CA 19-9",
            "RESULT": visits.sbp,
        }
    )
    head = "".join("#" + "\t".join(line) + "\n" for line in comments)
    return {
        "data_clinical_patient.txt": head + patients.to_csv(sep="\t", index=False),
        "data_timeline_lab_test.txt": timeline.to_csv(sep="\t", index=False),
    }


# Each with the one answer, at most, that it needs.
EXPORTS = {
    "REDCap": (redcap, {}),
    "UK Biobank": (uk_biobank, {"closing": "Until 2019-06-30"}),
    "OMOP Common Data Model": (omop, {}),
    "CDISC ADaM": (adam, {"keep_rows": "OS: Overall survival"}),
    "cBioPortal": (cbioportal, {"end_time": "'OS_STATUS' is 1:DECEASED, at 'OS_MONTHS'"}),
}

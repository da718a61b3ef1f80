"""A suggested role is sure, or it is a question."""

import tomllib

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from riskcore import cli
from riskcore.errors import CohortError
from riskcore.io import CohortSpec, from_files, load
from riskcore.io.suggestion import sketch
from riskcore.io.suggestion.roles import suggest
from tests.cohort_files import as_files, as_suggested, refusal, settled
from tests.exports import world

PEOPLE, VISITS = world().people, world().visits
DAYS = (PEOPLE.end - PEOPLE.start).dt.days
DIED = PEOPLE.died.astype(int)
SEEN = (VISITS.date - VISITS.key.map(PEOPLE.set_index("key").start)).dt.days


def table(**columns):
    return as_files(trial_csv=pd.DataFrame({"subject": PEOPLE.key} | columns))


def only_question(files):
    found = suggest(files)
    [question] = found.open
    assert question.key not in found.roles
    return question


def test_a_unit_that_nothing_shows_is_asked_with_what_each_gives():
    files = table(time=DAYS / 365.25, dead=DIED)
    gives = {answer.label: answer.gives for answer in only_question(files).answers}
    assert list(gives) == ["Days", "Weeks", "Months", "Years"]
    assert f"median follow-up {(DAYS / 365.25).median():.3g} years" in gives["Years"]
    assert_allclose(as_suggested(files, {"time_unit": "Months"}).cohort.end, DAYS / 365.25 / 12)


def test_other_columns_settle_the_unit():
    weeks = {"time": (DAYS / 7).round(), "dead": DIED}
    assert only_question(table(**weeks)).key == "time_unit"
    assert settled(table(**weeks, joined=PEOPLE.start, left=PEOPLE.end))["time_unit"] == "weeks"
    ages = {"age": PEOPLE.age, "age_out": PEOPLE.age + DAYS / 365.25}
    assert settled(table(**weeks, **ages))["time_unit"] == "weeks"
    visits = VISITS.merge(PEOPLE.assign(futime=DAYS / 30.4375, dead=DIED))
    visits = visits.assign(t=SEEN.values / 30.4375, age=visits.age + SEEN.values / 365.25)
    files = as_files(a_csv=visits[["key", "t", "age", "futime", "dead", "sbp"]])
    assert settled(files)["time_unit"] == "months"


@pytest.mark.parametrize(("name", "answers"), [("month", {}), ("t", {"visit_unit": "Months"})])
def test_visits_and_ends_in_different_units(name, answers):
    people = pd.DataFrame({"id": PEOPLE.key, "fu_days": DAYS, "dead": DIED})
    visits = pd.DataFrame({"id": VISITS.key, name: SEEN / 30.4375, "sbp": VISITS.sbp})
    cohort = as_suggested(as_files(a_csv=people, b_csv=visits), answers).cohort
    assert_allclose(cohort.time, SEEN / 365.25)
    assert_allclose(cohort.end, DAYS / 365.25)


def test_two_tables_may_both_call_their_time_day():
    people = pd.DataFrame({"id": PEOPLE.key, "day": DAYS, "dead": DIED})
    visits = pd.DataFrame({"id": VISITS.key, "day": SEEN, "sbp": VISITS.sbp})
    data = as_suggested(as_files(a_csv=visits, b_csv=people))
    assert data.spec.end_time == data.spec.visit_time == "day"
    assert_allclose([data.cohort.end * 365.25, data.cohort.status], [DAYS, DIED])


@pytest.mark.parametrize("names", ["stroke stroke_time dead dead_time", "rec tt_time died futime"])
def test_each_status_is_offered_with_its_own_time_and_no_time_is_a_predictor(names):
    relapse, early, death, late = names.split()
    columns = {
        late: DAYS,
        relapse: PEOPLE.relapsed.astype(int),
        death: DIED,
        "size": DAYS.index % 37,
    }
    files = table(**columns, **{early: (PEOPLE.relapse - PEOPLE.start).dt.days})
    question = only_question(files)
    offered = {(a.settings["status"], a.settings["end_time"]) for a in question.answers}
    assert offered == {(relapse, early), (death, late)}
    for answer in question.answers:
        data = as_suggested(files, {"end_time": answer.label})
        assert answer.gives.startswith(f"{(data.cohort.status == 1).sum()} events in 240 people")
        assert_array_equal(data.cohort.status > 0, DIED | (data.cohort.status == 1))  # they compete
        assert data.spec.fixed == ("size",) and not data.doubts


def test_an_unnamed_copy_of_most_peoples_follow_up_is_no_predictor():
    files = table(fu_days=DAYS, dead=DIED, x9=(PEOPLE.relapse - PEOPLE.start).dt.days)
    assert "fixed" not in settled(files)


@pytest.mark.parametrize(
    ("name", "event", "censored", "sure"),
    [
        ("status", 1, 0, True),
        ("status", 0, 1, False),
        ("status", 2, 1, False),
        ("cens", 1, 0, False),
        ("censored", 0, 1, False),
        ("alive", "no", "yes", False),
        ("CNSR", 0, 1, True),
        ("status", "Deceased", "Living", True),
        ("status", "A", "B", False),
    ],
)
def test_which_code_is_the_event(name, event, censored, sure):
    files = table(days=DAYS, **{name: np.where(DIED, event, censored)})
    answers = {} if sure else {"event_codes": f"'{name}' is {event}, at 'days'"}
    assert_array_equal(as_suggested(files, answers).cohort.status, DIED)


@pytest.mark.parametrize("event", [0, 1])
def test_those_who_reach_the_close_of_the_study_show_which_code_is_censoring(event):
    happened = PEOPLE.died & (DAYS < 3000)
    files = table(days=DAYS.clip(upper=3000), cens=np.where(happened, event, 1 - event))
    assert_array_equal(as_suggested(files).cohort.status, happened)


def test_a_row_for_each_endpoint_is_not_a_visit():
    kinds = {
        "death": (DAYS, DIED),
        "relapse": ((PEOPLE.relapse - PEOPLE.start).dt.days, PEOPLE.relapsed),
    }
    rows = [
        pd.DataFrame({"id": PEOPLE.key, "kind": kind, "days": days, "status": event.astype(int)})
        for kind, (days, event) in kinds.items()
    ]
    data = as_suggested(
        as_files(a_csv=pd.concat(rows)), {"keep_rows": "The rows where 'kind' is death"}
    )
    assert_allclose([data.cohort.end * 365.25, data.cohort.status], [DAYS, DIED])


def test_a_time_that_counts_from_before_entry():
    offset = 3000 + 29 * (PEOPLE.key % 100)
    files = table(first=offset, futime=offset + DAYS // 4, dead=DIED)
    cohort = as_suggested(files, {"entry": "At 'first'"}).cohort
    assert_allclose(cohort.end * 365.25, DAYS // 4)


def test_tests_in_one_column_are_told_apart_whatever_it_is_called():
    rows = [
        pd.DataFrame({"id": VISITS.key, "day": SEEN, "what": code, "x": VISITS[name]})
        for code, name in {71: "sbp", 72: "chol"}.items()
    ]
    data = as_suggested(as_files(a_csv=pd.concat(rows)), markers=["72"])
    assert_allclose(data.cohort.markers["72"], VISITS.chol)


def test_numbered_columns_are_asked_about():
    first = VISITS[VISITS.wave == 0].reset_index()
    files = table(fu_days=DAYS, dead=DIED, bp1=first["first"], bp2=first.second)
    assert only_question(files).key == "visit_times"
    cohort = as_suggested(files, {"visit_times": "Readings at one visit"}).cohort
    assert_allclose(cohort.fixed["bp"], first.sbp)


def test_the_order_of_day_and_month_is_asked_unless_another_column_shows_it():
    rows = "id,entered,death_date,last_seen\n1,{},03/02/2011,\n2,05/04/2009,,06/07/2012"
    question = only_question(as_files(a_csv=rows.format("01/02/2009")))
    assert [answer.label for answer in question.answers] == ["Day first", "Month first"]
    for entered, days in {"13/02/2009": 720, "02/13/2009": 747}.items():
        cohort = as_suggested(as_files(a_csv=rows.format(entered))).cohort
        assert cohort.end[0] * 365.25 == pytest.approx(days)


def test_the_closing_date_on_offer_follows_the_order_of_dates():
    files = as_files(a_csv="id,entered,death_date\n1,01/02/2009,11/03/2011\n2,05/04/2009,")
    for order, day in {"Day first": "2011-03-31", "Month first": "2011-11-30"}.items():
        assert as_suggested(files, {"date_order": order, "closing": "1"}).spec.closing == day


def book(path, hidden):
    with xlsxwriter.Workbook(path) as file:
        for name, people, level in (("checked", 30, 120), ("draft", 40, 190)):
            sheet = file.add_worksheet(name)
            rows = (
                [i, t, 100 + 20 * i, i % 2, level + (i * 7 + t) % 19]
                for i in range(people)
                for t in (0, 90)
            )
            for number, row in enumerate([["id", "day", "futime", "dead", "bp"], *rows]):
                sheet.write_row(number, 0, row)
        if hidden:
            sheet.hide()
    return path.read_bytes()


def test_a_hidden_sheet_is_read_only_when_named_and_two_visible_ones_are_asked_about(tmp_path):
    files = as_files(a_xlsx=book(tmp_path / "a.xlsx", hidden=True))
    assert len(as_suggested(files).cohort) == 30
    assert len(as_suggested(files, sheet=None).cohort) == 30
    assert len(as_suggested(files, sheet="draft").cohort) == 40
    both = as_files(a_xlsx=book(tmp_path / "a.xlsx", hidden=False))
    assert len(only_question(both).answers) == 2
    assert len(as_suggested(both, {"sheet": "a.xlsx, sheet checked"}).cohort) == 30


def test_a_file_that_shares_no_ids_is_named_as_unused():
    files = table(days=DAYS, dead=DIED) + as_files(shopping_csv="item,amount\nmilk,2\neggs,6")
    assert suggest(files).unused == ["shopping.csv"]
    assert len(as_suggested(files).cohort) == 240


def test_a_large_file_is_judged_by_people_from_all_through_it(monkeypatch):
    monkeypatch.setattr(sketch, "_CELLS", 100)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(9000), "days": rng.integers(9, 900, 9000), "dead": 0})
    frame.loc[6000:, "dead"], frame.loc[8999, "dead"] = 1, 2  # sorted, with one rare code
    [each, rare, _] = only_question(as_files(a_csv=frame)).answers
    assert each.gives.startswith("about 3,000 events") and rare.settings["event_codes"] == ["2"]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_and_columns_changes_no_role(seed):
    rng = np.random.default_rng(seed)
    frame = VISITS.merge(PEOPLE)[["key", "date", "start", "end", "died", "age", "sbp", "chol"]]
    frame = frame.rename(columns={"key": "id"})
    shuffled = frame.sample(frac=1, random_state=rng)[rng.permutation(frame.columns)]
    one, other = (settled(as_files(a_csv=each)) for each in (frame, shuffled))
    assert sorted(one.pop("markers")) == sorted(other.pop("markers")) and one == other


@pytest.mark.parametrize("seed", range(4))
def test_any_table_gets_roles_or_questions_and_every_answer_can_be_given(seed):
    names = "id time t day date status dead event start stop age x1 x2 test value unit fu_days "
    names = (names + "death_date last_seen entry sex os OS_MONTHS visit redcap_event_name").split()
    rng = np.random.default_rng(seed)
    for _ in range(30):
        n = rng.choice([1, 2, 5, 60])
        kinds = [
            rng.integers(0, 2, n),
            rng.integers(-1, 4, n),
            np.arange(n) // rng.integers(1, 4),
            rng.exponential(50, n).round(1),
            np.datetime64("2005-01-01") + rng.integers(0, 4000, n),
            rng.choice(["yes", "no", "dead", "?"], n),
            np.zeros(n),
        ]
        columns = {
            name: pd.Series(kinds[rng.integers(7)]).mask(rng.random(n) < rng.choice([0, 0, 0.5]))
            for name in rng.choice(names, rng.integers(2, 9))
        }
        files, answers = as_files(a_csv=pd.DataFrame(columns).assign(z=1)), {}
        for _ in range(8):
            if asked := [q for q in suggest(files, answers).open if q.answers]:
                answers[asked[0].key] = str(1 + rng.integers(len(asked[0].answers)))
        assert not asked


def printed(tmp_path, capsys, frame, *options):
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert not cli.main(["suggest", str(tmp_path / "a.csv"), *options])
    return capsys.readouterr()


def test_suggest_prints_questions_as_comments_and_they_cannot_be_skipped(tmp_path, capsys):
    frame = pd.DataFrame({"id": PEOPLE.key, "time": DAYS / 365.25, "status": 1 + DIED})
    text = printed(tmp_path, capsys, frame).out
    assert "# Question: In what unit is 'time'?" in text and f"({DIED.sum()} events in 240" in text
    half = text.replace('#    event_codes = ["2"]', 'event_codes = ["2"]')
    with pytest.raises(ValidationError, match="give time_unit"):
        CohortSpec(**tomllib.loads(half)["cohort"])
    whole = half.replace('#    time_unit = "years"', 'time_unit = "years"')
    options = ("--answer", "event_codes=1", "--answer", "time_unit=4")
    for study in (whole, printed(tmp_path, capsys, frame, *options).out):
        data = load(CohortSpec(**tomllib.loads(study)["cohort"]))
        assert_allclose([data.cohort.end * 365.25, data.cohort.status], [DAYS, DIED])
        assert "to_answer" not in data.spec.model_dump()
    assert cli.main(["suggest", str(tmp_path / "a.csv"), "--answer", "time_unit=9"]) == 2
    assert "time_unit=1 to 4" in capsys.readouterr().err


def test_suggest_keeps_cells_out_of_the_study_and_users_text_out_of_its_keys(tmp_path, capsys):
    status = np.where(DIED, 'x\nfile = "y"', "z")
    text = printed(tmp_path, capsys, pd.DataFrame({"days": DAYS, "status": status})).out
    assert tomllib.loads(text)["cohort"]["file"] == str(tmp_path / "a.csv")
    frame = pd.DataFrame({"days": DAYS.astype(str).mask(DAYS.index == 5, "secret"), "dead": DIED})
    result = printed(tmp_path, capsys, frame)
    assert "secret" in result.err and "secret" not in result.out


def test_a_study_file_is_not_data():
    assert "study file" in refusal('analysis = "compare"', name="study.toml")


def test_gaps_between_intervals_are_asked_about():
    files = as_files(a_csv="id,start,stop,event\n1,0,2,0\n1,3,5,1\n2,0,3,0\n2,3,4,1")
    for said, end in {"No": 2, "Yes": 5}.items():
        assert as_suggested(files, {"gaps": said, "time_unit": "Years"}).cohort.end.tolist() == [
            end,
            4,
        ]


def long(**columns):
    rows = VISITS.merge(PEOPLE.assign(fu_years=DAYS / 365.25, dead=DIED))
    kept = {"id": rows.key, "fu_years": rows.fu_years, "dead": rows.dead, "sbp": rows.sbp}
    return as_files(a_csv=pd.DataFrame(kept | {name: make(rows) for name, make in columns.items()}))


def test_the_numbers_of_visits_are_not_taken_for_years():
    files = long(visit=lambda rows: rows.wave + 1)
    assert only_question(files).key == "planned_times"
    roles = suggest(files).roles | {"planned_times": {"1": 0, "2": 1.5, "3": 3.5}}
    with pytest.raises(CohortError, match="'4' in row .* is not given a time"):
        from_files(CohortSpec(**roles), files)
    roles["planned_times"]["4"] = 5.5
    cohort = from_files(CohortSpec(**roles), files).cohort
    assert_allclose(cohort.time, VISITS.wave.map({0: 0, 1: 1.5, 2: 3.5, 3: 5.5}))


def test_visits_by_age_beside_a_length_of_follow_up():
    cohort = as_suggested(long(age=lambda rows: rows.age + SEEN.values / 365.25)).cohort
    assert_allclose([cohort.end, cohort.age], [DAYS / 365.25, PEOPLE.age])


def test_other_deaths_compete_with_one_cause():
    cause = DIED * (PEOPLE.key % 2)
    files = table(days=DAYS, dead=DIED, cvd_death=cause)
    cohort = as_suggested(files, {"end_time": "'cvd_death' is 1, at 'days'"}).cohort
    assert_array_equal(cohort.status, 2 * DIED - cause)
    assert_array_equal(
        as_suggested(files, {"end_time": "'dead' is 1, at 'days'"}).cohort.status, DIED
    )


@pytest.mark.parametrize("first", ["X", "id"])
def test_a_number_for_each_row_is_not_the_person(first):
    rows = VISITS.merge(PEOPLE.assign(futime=DAYS, dead=DIED)).assign(day=SEEN.values)
    rows = rows[["day", "key", "futime", "dead", "sbp"]].rename_axis(first).reset_index()
    assert_allclose(as_suggested(as_files(a_csv=rows)).cohort.end * 365.25, DAYS)

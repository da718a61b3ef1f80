"""Formats, spellings and limits."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

from riskcore.errors import CohortError
from riskcore.io import CohortSpec, load
from tests.cohort_files import PLAIN, ROLES, SAS_CATALOG, assert_same, files, read, refusal

GERMAN = PLAIN.replace(",", ";").replace(".", ",")
LINES = PLAIN.splitlines()
FRAME = pd.read_csv(io.StringIO(PLAIN))
HEAD = "id,t,end,status,x | "


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def statistical(folder, kind, frame=FRAME, **options):
    getattr(pyreadstat, f"write_{kind}")(frame, folder / "file", **options)
    return (folder / "file").read_bytes()


SPELLINGS = {
    "semicolons": GERMAN,
    "tabs": PLAIN.replace(",", "\t"),
    "aligned": "\n".join("".join(f"{c:>8}" for c in line.split(",")) for line in LINES),
    "utf-16": PLAIN.encode("utf-16"),
    "bom": PLAIN.encode("utf-8-sig"),
    "windows": ("Kohortti Ä\r\n\r\n" + GERMAN.replace("\n", "\r\n")).encode("cp1252"),
    "old mac": PLAIN.replace("\n", "\r"),
    "titles": "My cohort,,,,\nExported,2020-01-01\n\n" + PLAIN,
    "blank rows": PLAIN.replace("\n2", "\n\n  \n,,,,\n2") + "\n\n",
    "row names": "\n".join([LINES[0], *(f'"{i}",{line}' for i, line in enumerate(LINES[1:]))]),
    "trailing commas": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",",
    "padded": "\n".join(", ".join(f'"{c}"' for c in line.split(",")) for line in LINES),
    "capitals": PLAIN.upper(),
    "thousands": PLAIN.replace("1234.5", '"1,234.5"'),
    "german thousands": GERMAN.replace("1234,5", "1.234,5"),
    "totals": PLAIN + "Total,2,23,2,1242.5\n",
    "float ids": PLAIN.replace("1,2,5", "1.0,2,5"),
    "gzip": gzip.compress(PLAIN.encode()),
    "parquet": FRAME.astype({"x": "float32", "status": "category"}).to_parquet(),
    "excel": workbook(
        about=[["Read me"], ["Nothing"]], data=[["Title"], [], list(FRAME), *FRAME.values]
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_cohort(spelling):
    cohort = read(SPELLINGS[spelling]).cohort
    assert cohort.markers["x"].tolist() == [1.5, 2.5, 1234.5, 4]
    assert_same(cohort, read(PLAIN).cohort)


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_value_labels(kind, tmp_path):
    labels = {
        "status": {0: "alive", 1: "dead"},
        "sex": {1: "male", 2: "female"},
        "x": {4: "refused"},
    }
    frame = FRAME.assign(sex=[2, 2, 1, 1])
    data = statistical(tmp_path, kind, frame, variable_value_labels=labels)
    for code in (1, "dead"):
        loaded = read(data, name=f"a.{kind}", event_codes=[code], fixed=["sex"])
        assert loaded.cohort.status.tolist() == [1, 0, 0]
    assert loaded.cohort.levels == {"sex": ("male", "female")}
    assert any("'refused' but was read as a number" in note for note in loaded.notes)


def test_sas_transport(tmp_path):
    assert_same(read(statistical(tmp_path, "xport"), name="a.xpt").cohort, read(PLAIN).cohort)


def test_a_sas_catalog_labels_the_columns_whose_every_code_it_names(tmp_path):
    frame = FRAME.assign(status=FRAME.status + 1, grade=[1, 1, 2, 3], twin=[1, 1, 2, 2])
    formats = dict.fromkeys(["status", "grade", "twin"], "VITAL8.")
    pyreadstat.write_xport(frame, tmp_path / "a.xpt", variable_format=formats)
    roles = ROLES | {"file": "a.xpt", "event_codes": ["dead"], "fixed": ["grade", "twin"]}
    cohort = load(CohortSpec(**roles, labels_file=str(SAS_CATALOG)), tmp_path).cohort
    assert cohort.status.tolist() == [1, 0, 0]
    assert cohort.levels == {"twin": ("Alive", "Dead")}
    with pytest.raises(CohortError, match="Give a SAS format catalog"):
        load(CohortSpec(**roles, labels_file="a.xpt"), tmp_path)
    assert "labels_file" in refusal(SAS_CATALOG.read_bytes(), name=SAS_CATALOG.name)


def test_times_that_may_not_be_years_need_their_unit():
    named, long = PLAIN.replace("id,t,", "id,month,"), PLAIN.replace("3,0,7", "3,0,48")
    assert "speak of months" in refusal(named, visit_time="month")
    assert "times run to 48" in refusal(long)
    assert read(long, time_unit="months").cohort.end.max() == 4


def test_sheets_that_could_both_be_meant_are_asked_about():
    rows = [list(FRAME), *FRAME.values]
    data = workbook(old=rows[:2], new=rows)
    assert "old, new" in refusal(data)
    assert len(read(data, sheet="new").cohort) == 3


def test_a_spreadsheet_error_is_not_silently_blank():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([list(FRAME), *FRAME.values]):
            sheet.write_row(number, 0, row)
        sheet.write_formula("E3", "=1/0", None, "#DIV/0!")
    assert any("E3" in note for note in read(file.getvalue()).notes)


def test_ids_stay_text_and_none_stays_a_category():
    cohort = read(HEAD + "10,0,5,1,None | 001,0,5,1,mild | 1,0,5,0,None | 9,0,5,0,NA").everyone
    assert cohort.ids.tolist() == ["001", "1", "9", "10"]
    assert cohort.levels == {"x": ("None", "mild")}
    assert "row 3" in refusal(HEAD + "1,0,5,1,1 | ,1,5,1,1")
    assert "rounded" in refusal(HEAD + "1.23457E+11,0,5,1,1")


@pytest.mark.parametrize("stray", ["<0.5", "inf", "#DIV/0!", "12 mg", "8.99e307", "1.2.3"])
def test_stray_text_is_reported_with_its_row(stray):
    rows = "Title\n\n" + PLAIN + f"\n4,0,5,0,{stray}"
    assert f"'{stray}' in row 9" in refusal(rows)
    assert read(rows, recode={stray: 0.25}).cohort.markers["x"][-1] == 0.25
    assert len(read(rows, missing=[stray]).cohort) == 3


def test_own_missing_codes_spare_ids_and_times():
    rows = HEAD + "999,0,2000,1,1 | 999,999,2000,1,2 | 999,1200,2000,1,999.0 | 999,1300,2000,1,-9"
    cohort = read(rows, time_unit="days", missing=[999], missing_in={"x": [-9]}).cohort
    assert (cohort.ids.tolist(), cohort.markers["x"].tolist()) == (["999"], [1, 2])


@pytest.mark.parametrize(
    ("cells", "mark", "first"),
    [(("1.234", "7"), ",", 1234), (("1,234", "7"), ",", 1.234), (("1.234", "0,5"), ",", 1234)],
)
def test_thousands_are_never_guessed(cells, mark, first):
    rows = "id;t;end;status;x | 1;0;5;1;{} | 2;0;5;0;{}".format(*cells)
    assert "(decimal)" in refusal(rows)
    assert read(rows, decimal=mark).cohort.markers["x"][0] == first


def test_a_logarithm_of_zero_is_reported():
    assert "'0' in row 6" in refusal(PLAIN + "4,0,5,0,0", log=["x"])


def days(*visits, **roles):
    rows = " | ".join(f'1,"{visit}",2012-01-01,1,1' for visit in visits)
    cohort = read(HEAD + rows, time_unit="date", entry="2010-04-01", **roles).everyone
    return (cohort.time[1:] * 365.25).round().tolist()


@pytest.mark.parametrize(
    "visits",
    [
        ("03/04/2010", "25/06/2011"),
        ("4/3/2010", "6/25/2011 10:30 AM"),
        ("3.4.2010", "25.6.2011"),
        ("2010-04-03T23:59:59+02:00", "2011-06-25"),
        ("20100403", "20110625"),
        ("03APR2010:00:00:00", "25jun2011"),
        ("April 3, 2010", "Jun 25, 2011"),
    ],
)
def test_dates(visits):
    assert days(*visits) == [2, 450]


def test_dates_are_asked_about_when_they_could_be_read_in_two_ways():
    with pytest.raises(CohortError, match="date_order"):
        days("05/04/2010")
    assert days("05/04/2010", date_order="day_first") == [4]
    assert days("05/04/2010", date_order="month_first") == [33]
    with pytest.raises(CohortError, match="last_year"):
        days("25/06/11")
    assert days("25/06/11", last_year=2020) == [450]
    for odd in ("06/26/2011", "2011-06-26", "31/02/2011", "31/12/9999"):
        with pytest.raises(CohortError, match=f"'{odd}' in row 4"):
            days("25/06/2011", "27/06/2011", odd)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        (LINES[0], "no rows"),
        (PLAIN + "4,0,5", "Row 6"),
        (PLAIN.replace("2.5", "2,5"), "Row 3"),
        (PLAIN.replace("1.5", '"1.5'), "quotation mark"),
        (PLAIN.replace("status", "Stauts"), "Did you mean 'Stauts'"),
        (PLAIN.replace("end", "x"), "2 columns named 'x'"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table"),
        (SPELLINGS["excel"][:900], "damaged"),
        (HEAD + " | ".join(f"{i},0,5,1,w{i}" for i in range(60)), "limit is 50"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unusable_files_get_a_clear_error(content, words):
    assert words in refusal(content)


@pytest.mark.parametrize("kind", ["csv", "german", "gzip", "parquet", "excel", "dta", "sav"])
def test_mangled_bytes_give_a_cohort_or_a_clear_error(kind, tmp_path):
    sound = {"csv": PLAIN.encode(), "german": SPELLINGS["windows"]} | SPELLINGS
    sound = sound.get(kind) or statistical(tmp_path, kind)
    rng, refused = np.random.default_rng(4), 0
    for _ in range(120):
        data = bytearray(sound)
        for at in rng.integers(len(data), size=rng.integers(1, 4)):
            noise = rng.bytes(1) if rng.random() < 0.4 else rng.choice(list('",;\n-9e. ')).encode()
            data[at : at + rng.choice([0, 1, 1, 1, 9])] = noise
        try:
            read(bytes(data), name=f"a.{kind}").summary()
        except CohortError:
            refused += 1
    assert refused


def oversized(folder):
    """Small files past a limit of 100 MB, most of them by a gigabyte."""
    (folder / "long.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2_500_000) * 110)
    (folder / "wide.csv").write_text(
        "\n".join(",".join(f"{c}{i}" for i in range(6000)) for c in "a1")
    )
    with xlsxwriter.Workbook(folder / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("ZZ1048576", 1)
    (folder / "repeats.xlsx").write_bytes(workbook(a=[["x" * 32_000] * 100] * 400))
    with (
        zipfile.ZipFile(folder / "padded.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/worksheets/sheet1.xml", "w") as part,
    ):
        for _ in range(11):
            part.write(bytes(10_000_000))
    one_text = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"x": one_text}), folder / "repeats.parquet", store_schema=False)
    return sorted(folder.iterdir())


UNDER_A_CAP = """
import resource, sys
from riskcore.errors import CohortError
from riskcore.io import CohortSpec, load
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
for path in sys.argv[1:]:
    try:
        load(CohortSpec(file=path))
    except CohortError as error:
        print(error)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_files_past_the_limits_are_refused_under_a_memory_cap(tmp_path, monkeypatch):
    monkeypatch.setenv("RISKCORE_MAX_UNPACKED_MB", "100")
    paths = oversized(tmp_path)
    output = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, *paths], text=True)
    *messages, peak_kb = output.splitlines()
    for path, message in zip(paths, messages, strict=True):
        assert path.name in message and "limit" in message
    assert int(peak_kb) < 400_000


def test_the_size_limit_is_adjustable(monkeypatch):
    monkeypatch.setenv("RISKCORE_MAX_UNPACKED_MB", "0.001")
    files(PLAIN)
    with pytest.raises(CohortError, match="0.001 MB"):
        files(gzip.compress(PLAIN.encode() * 100))


def test_a_blank_cell_does_not_hide_that_dates_could_be_read_in_two_ways():
    rows = "id,t,end,x | 1,2008-01-01,{},1 | 2,2008-01-01,,2 | 3,2008-01-01,unknown,2"
    roles = {"status": None, "event_codes": [], "closing": "2012-01-01", "missing": ["unknown"]}
    assert "(date_order)" in refusal(rows.format("02/09/2009"), time_unit="date", **roles)


@pytest.mark.parametrize("word", ["Décédé", "Öl", "≥65", "Ä", "naïve", "µ", "死亡"])
def test_valid_utf8_is_always_utf8(word):
    assert read(HEAD + f"1,0,5,1,{word}").cohort.levels == {"x": (word,)}


@pytest.mark.parametrize(
    "top",
    ["#Patient,Time,End of study,Status,Level\n#a,b,c,d,e\n#1,1,1,1,1\n", "# Made by\n# hand\n"],
)
def test_comment_lines_are_not_headings(top):
    assert_same(read(top + PLAIN + "# the end\n").cohort, read(PLAIN).cohort)


def test_a_heading_may_start_with_a_hash():
    assert len(read("#" + PLAIN, id="#id").cohort) == 3


DAY = 18_500  # 26 August 2010, counted from 1960


@pytest.mark.parametrize(
    ("kind", "shown", "value", "date"),
    [
        ("dta", "%tdCCYY.NN.DD", DAY, "2010-08-26"),
        ("dta", "%-tdMon_dd,_CCYY", DAY, "2010-08-26"),
        ("dta", "%dD_m_Y", DAY, "2010-08-26"),
        ("dta", "%tcDDmonCCYY_HH:MM", DAY * 86_400_000 + 5e7, "2010-08-26"),
        ("dta", "%tmCCYY-NN", 607, "2010-08-16"),
        ("dta", "%tq", 202, "2010-08-16"),
        ("xport", "MONYY7.", DAY, "2010-08-26"),
        ("xport", "EURDFDD10.", DAY, "2010-08-26"),
        ("xport", "YYMMDDN8.", DAY, "2010-08-26"),
        ("xport", "E8601DN.", DAY * 86_400, "2010-08-26"),
        ("xport", "DATE9.", DAY, "2010-08-26"),
        ("sav", "MOYR8", (DAY + 137_775) * 86_400, "2010-08-26"),
        ("xport", "BEST12.", DAY, str(DAY)),
    ],
)
def test_a_date_is_a_date_in_any_display_format(kind, shown, value, date, tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "d": [float(value), np.nan]})
    data = statistical(tmp_path, kind, frame, variable_format={"d": shown})
    [file] = files(data, name=f"a.{kind.replace('xport', 'xpt')}")
    assert sorted(file.tables[0].distinct("d")[1].to_pylist()) == ["", date]


def test_an_event_in_the_month_of_entry_is_kept(tmp_path):
    frame = FRAME.assign(t=[600, 602, 600, 600], end=[612, 612, 600, 624], status=[1, 1, 1, 0])
    data = statistical(tmp_path, "dta", frame, variable_format={"t": "%tm", "end": "%tm"})
    end = read(data, name="a.dta", time_unit="date").cohort.end
    np.testing.assert_allclose(end, [1, 1 / 36, 2], atol=0.002)


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_with_two_tables_or_cut_short_or_in_latin_1(version, tmp_path):
    frame = pd.concat([FRAME.assign(id=FRAME.id + 3 * i, town="TXrku") for i in range(9)])
    one, two = (
        statistical(tmp_path, "xport", frame[:rows], table_name=name, file_format_version=version)
        for name, rows in {"EARLY": 36, "LATE": 8}.items()
    )
    [file] = files(one + two[240:], name="a.xpt")
    assert {table.sheet: len(table) for table in file.tables} == {"EARLY": 36, "LATE": 8}
    for lost in (7, 80, 160):
        assert "is cut short" in refusal(one[:-lost], name="a.xpt")
    for written in (b"T\xf6rku", "Törk".encode()):
        cohort = read(one.replace(b"TXrku", written), name="a.xpt", fixed=["town"]).cohort
        assert cohort.levels["town"][0].startswith("Törk")

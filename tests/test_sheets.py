import csv
import io

import numpy as np
import openpyxl
import pandas as pd

from riskcore.report.sheets import chart_csv_text, csv_text, workbook

FORMULAS = ["=1+1", "+1", "-x", "@SUM(1)", "\t=1", "\r=1", "  =1", "＝1"]
TEXT = ["a,=1", 'say "x"', "a\r=1", "a\n=1", "{=1+1}", "http://example.invalid", "001"]
CELLS = FORMULAS + TEXT
TABLE = pd.DataFrame(
    {"=name": CELLS, "level": pd.Categorical(CELLS), "gain": -0.5, "blank": np.nan, "best": True}
)


def test_csv_marks_formulas_as_text_and_changes_nothing_else():
    header, *rows = csv.reader(io.StringIO(csv_text(TABLE), newline=""))
    assert header == ["'=name", "level", "gain", "blank", "best"]
    written = [f"'{cell}" for cell in FORMULAS] + TEXT
    assert rows == [[cell, cell, "-0.5", "", "true"] for cell in written]


def test_workbook_holds_text_as_text_and_numbers_as_numbers():
    book = openpyxl.load_workbook(io.BytesIO(workbook({"metrics": TABLE, "empty": TABLE[:0]})))
    assert book.sheetnames == ["metrics", "empty"]
    cells = [cell for row in book["metrics"].iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]
    assert [cell.value for cell in book["metrics"][2]] == ["=1+1", "=1+1", -0.5, None, True]
    assert [cell.value for cell in book["metrics"]["A"]][-3:] == TEXT[-3:]


def test_a_downloaded_table_has_numbers_as_numbers_and_times_with_their_unit():
    table = pd.DataFrame(
        {"landmark": 0.25, "Gain": ["-2.3", "-1,200", "-4%", "-1+1", "-1 (-2 to 0)"]}
    )
    header, *rows = csv.reader(io.StringIO(chart_csv_text(table)))
    assert header == ["landmark_years", "Gain"]
    assert [row[1] for row in rows] == ["-2.3", "-1,200", "-4%", "'-1+1", "'-1 (-2 to 0)"]

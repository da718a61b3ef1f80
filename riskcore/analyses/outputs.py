"""Every file that a result becomes."""

import io
import json
import zipfile
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from riskcore.analyses import TITLES
from riskcore.analyses.folder import SUMMARY, WORKBOOK
from riskcore.analyses.record import facts, study_file
from riskcore.core.result import Result
from riskcore.report.document import document_html, versions
from riskcore.report.sheets import csv_text, workbook


def outputs(result: Result[Any]) -> dict[str, bytes]:
    """Content by file name. An analysis's report module may add its own `files(result)`."""
    own = getattr(_report(result), "files", None)
    texts = {
        "report.html": report_html(result),
        "study.toml": study_file(result),
        **{f"{name}.csv": csv_text(table) for name, table in result.tables.items()},
        **(own(result) if own else {}),
    }
    texts[SUMMARY] = summary_json(result, sorted([*texts, SUMMARY, WORKBOOK]))
    files = {name: text.encode() for name, text in texts.items()}
    return files | {WORKBOOK: result_workbook(result)}


def report_html(result: Result[Any]) -> str:
    own, spec = _report(result), result.spec
    parts = own.exhibits(result), own.methods(result), study_file(result), facts(result)
    return document_html(TITLES[spec.analysis], result, *parts)


def _report(result: Result[Any]) -> ModuleType:
    return import_module(f"riskcore.analyses.{result.spec.analysis}.report")


def result_workbook(result: Result[Any]) -> bytes:
    """The answer and its notes come first, as the tables may travel without the report."""
    lines = [("Answer", result.answer), *(("Keep in mind", note) for note in result.notes)]
    return workbook({"answer": pd.DataFrame(lines, columns=["part", "text"])} | result.tables)


def archive(result: Result[Any]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, data in outputs(result).items():
            zipped.writestr(name, data)
    return content.getvalue()


def summary_json(result: Result[Any], files: list[str]) -> str:
    summary = {
        "format_version": 1,
        "analysis": result.spec.analysis,
        "answer": result.answer,
        "recommended": None,
        "conclusive": None,
        **result.summary,
        "notes": result.notes,
        "seed": result.spec.seed,
        "data_sha256": result.data_sha256,
        "versions": versions(),
        "files": files,
    }
    # NumPy's numbers become plain ones, and NaN, which JSON lacks, becomes null.
    loose = json.dumps(summary, default=lambda value: value.tolist())
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2) + "\n"

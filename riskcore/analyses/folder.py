"""A run's files in a folder: they replace an earlier run's all at once, and touch nothing else."""

import csv
import json
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from riskcore.errors import RiskcoreError

SUMMARY, WORKBOOK = "summary.json", "tables.xlsx"


def replace_run(out: Path, files: Mapping[str, bytes], inputs: Collection[Path]) -> None:
    """`inputs` are the resolved paths that the study reads."""
    earlier = {name for name in _earlier_run(out) if (out / name).resolve() not in inputs}
    for name, content in files.items():
        path = out / name
        if name in earlier or not path.exists() or path.is_file() and path.read_bytes() == content:
            continue
        whose = "this study reads" if path.resolve() in inputs else "is not from an earlier run"
        raise RiskcoreError(
            f"The results would overwrite '{path}', which {whose}. Choose another folder for them."
        )
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".riskcore-", dir=out) as aside:
        for name, content in files.items():
            Path(aside, f"new-{name}").write_bytes(content)
        old = [name for name in sorted({*earlier, *files}) if (out / name).exists()]
        _move_all(
            [(out / name, Path(aside, f"old-{name}")) for name in old]
            + [(Path(aside, f"new-{name}"), out / name) for name in files]
        )


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Or none, if one fails: on Windows, a file that is open cannot be moved."""
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


def _earlier_run(out: Path) -> set[str]:
    try:
        summary = json.loads((out / SUMMARY).read_bytes())
        if "riskcore" not in summary["versions"]:
            return set()
        listed = set(summary.get("files") or _of_release_0_1(out, summary["analysis"]))
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    return {path.name for path in out.iterdir() if path.name in listed and path.is_file()}


def _of_release_0_1(out: Path, analysis: str) -> Iterator[str]:
    """Its summary lists no files, but each table has a sheet with the same headings."""
    from python_calamine import CalamineError, CalamineWorkbook

    yield from (SUMMARY, WORKBOOK, "report.html", "study.toml")
    if analysis == "develop":
        yield "model.json"
    with (
        suppress(OSError, CalamineError),
        CalamineWorkbook.from_path(out / WORKBOOK) as book,
    ):
        for name in book.sheet_names:
            with suppress(OSError, ValueError), open(out / f"{name}.csv", encoding="utf-8") as file:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.to_python(nrows=1) == [next(csv.reader(file), [])]:
                    yield f"{name}.csv"

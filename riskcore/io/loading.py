"""The ways in: files named by a study file, tables already read, or DataFrames."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd

from riskcore.errors import CohortError
from riskcore.io import headings, limits
from riskcore.io.cleaning import Cleaning
from riskcore.io.datafile import Catalog, DataFile, choose_tables, in_order
from riskcore.io.doubts.review import review
from riskcore.io.examples import CREDITS, example_file
from riskcore.io.formats.files import is_catalog
from riskcore.io.layouts.source import Source
from riskcore.io.loaded import Loaded, without_unused_levels
from riskcore.io.spec import CohortSpec, setting
from riskcore.io.table import from_frame
from riskcore.metrics.censoring import ends_differ_by

_USUAL_YEARS = 30  # longer follow-up in no stated unit is as likely to be months or weeks


def load(spec: CohortSpec, folder: Path | str = ".") -> Loaded:
    """Read the files that `spec` names, relative to `folder`. Never for a spec from a browser."""
    if spec.example:
        return from_files(spec, [example_file(spec.example)])
    if spec.file is None:
        raise CohortError("The [cohort] table needs the key 'file': the path of the data.")
    paths = [Path(folder, name) for name in spec.paths]
    files = [DataFile.read(_read(path), path.name) for path in paths]
    if spec.labels_file:
        path = Path(folder, spec.labels_file)
        catalog = Catalog.read(_read(path), path.name)
        files = [file.labelled(catalog) for file in files]
    return from_files(spec, files)


def read_files(paths: list[Path]) -> list[DataFile]:
    """Each under its path, and a SAS catalog among them as the labels of the others."""
    limits.check_files(len(paths))
    named = {path.as_posix(): path for path in paths}
    catalogs = [Catalog.read(_read(p), n) for n, p in named.items() if is_catalog(n)]
    files = [
        DataFile.read(_read(p), n) for n, p in named.items() if not (catalogs and is_catalog(n))
    ]
    if not files:
        raise CohortError("A SAS catalog holds value labels, not data. Give the data file too.")
    return [file.labelled(next(iter(catalogs), None)) for file in files]


def from_frames(
    spec: CohortSpec, frame: pd.DataFrame, visits: pd.DataFrame | None = None
) -> Loaded:
    """`frame` stands for the spec's `file`, and `visits` for its `visits_file`."""
    frames = {"the data": frame} if visits is None else {"people": frame, "visits": visits}
    files = []
    for name, each in frames.items():
        hashes = pd.util.hash_pandas_object(each, index=False).to_numpy()
        files.append(DataFile(name, [from_frame(each, name)], _sha256(hashes.tobytes())))
    return from_files(spec, files)


def from_files(spec: CohortSpec, files: list[DataFile]) -> Loaded:
    """Files in the order of the spec's paths, or with their names. No path is opened."""
    files = in_order(spec, files)
    tables = choose_tables(spec, files)
    digests = [part.sha256 for file in files for part in (file, file.catalog) if part]
    sha256 = digests[0] if len(digests) == 1 else _sha256("".join(digests).encode())
    if len(tables.all) > 1 and spec.id is None:
        raise CohortError(f"Two tables need {setting('id')} to be joined.")
    source = Source(spec, tables)
    if spec.example:
        source.notes.append(CREDITS[spec.example])
    cleaning = Cleaning(source)
    everyone = without_unused_levels(cleaning.cohort())
    if "time_unit" not in spec.model_fields_set and not spec.example:
        _refuse_unless_years(spec, float(everyone.end.max()))
        source.notes.append("No 'time_unit' is given, so times were read as years.")
    doubts = review(cleaning, everyone)
    if spec.has_outcome:
        everyone = replace(everyone, ends_differ_by=ends_differ_by(everyone))
    filled = spec.model_copy(update={"waves": tuple(everyone.waves.tolist())})
    remarks = tuple(dict.fromkeys(source.notes))
    return Loaded(filled, everyone, cleaning.ledger, remarks, sha256, doubts=doubts)


def _refuse_unless_years(spec: CohortSpec, longest: float) -> None:
    visits = [] if spec.visit_unit else [spec.visit_time, *spec.visit_times]
    clocks = [*visits, None if spec.end_unit else spec.end_time]
    named = headings.unit_in(name for name in clocks if isinstance(name, str))
    if named != "years" and (named or longest > _USUAL_YEARS):
        sign = f"the headings speak of {named}" if named else f"times run to {longest:.0f}"
        raise CohortError(f"Give {setting('time_unit')}: {sign}, so they may not be years.")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise CohortError(
                f"There is no file '{path}'. A path in a study file starts from that file's folder."
            )
        limits.check_size(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise CohortError(f"'{path}' cannot be opened: {error.strerror}.") from None

"""The `riskcore` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import json
import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from riskcore import __version__
from riskcore.core.home import HOME
from riskcore.errors import RiskcoreError, SpecError

BAR = 30  # characters


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(_parser().parse_args(argv))
    try:
        arguments.pop("command")(**arguments)
    except RiskcoreError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `riskcore check ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="riskcore",
        description="How many repeat measurements does risk prediction need, when, and of whom? "
        "With no command, starts the dashboard.",
    )
    parser.add_argument("--version", action="version", version=f"riskcore {__version__}")
    parser.set_defaults(command=serve)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    added = {}
    for command in (serve, run, check, suggest, warm, health):
        about = command.__doc__
        added[command] = commands.add_parser(command.__name__, help=about, description=about)
        added[command].set_defaults(command=command)
    added[serve].add_argument("--port", type=_port, help="default: 8501")
    for command in (run, check):
        added[command].add_argument("study", type=Path, metavar="STUDY.toml")
    added[run].add_argument(
        "--out", type=Path, default=Path("results"), metavar="DIR", help="default: results"
    )
    added[suggest].add_argument("files", type=Path, nargs="+", metavar="FILE")
    added[suggest].add_argument(
        "--answer",
        type=_answer,
        action="append",
        default=[],
        metavar="KEY=N",
        help="take answer N to an open question; may be repeated",
    )
    return parser


def _answer(text: str) -> tuple[str, str]:
    key, _, number = text.rpartition("=")
    if not (key and number.isdecimal()):
        raise argparse.ArgumentTypeError("give a question's key and a number, such as time_unit=1")
    return key, number


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError("give a number from 1 to 65535")
    return int(text)


def serve(port: int | None = None) -> None:
    """Start the dashboard, for this computer only."""
    sys.argv = ["streamlit", "run", str(HOME / "app.py")]
    sys.argv += ["--server.port", str(port)] if port else []
    runpy.run_module("streamlit", run_name="__main__")


def run(study: Path, out: Path) -> None:
    """Run a study file, and write its tables and report."""
    from riskcore import api

    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # known before the long part
        raise RiskcoreError(
            f"Cannot write into '{out}'. Give --out a folder that you may write to."
        )
    try:
        result = api.run(study, progress=_draw_bar if sys.stderr.isatty() else None)
    finally:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr)
    try:
        api.save(result, out, study=study)
    except OSError as error:
        raise RiskcoreError(
            f"Cannot write '{error.filename or out}': {error.strerror}. "
            "Close it if it is open, or give --out another folder."
        ) from None
    print(result.answer, *(f"- {note}" for note in result.notes), sep="\n")
    print(f"Report: {out / 'report.html'}")


def check(study: Path) -> None:
    """Read a study's cohort, and print what was kept and left out as JSON."""
    from riskcore import api

    spec, data = api.prepare(study)
    if data is None:
        raise SpecError(
            f"The settings are valid, but a '{spec.analysis}' study has no [cohort] to check. "
            "Run it with `riskcore run`."
        )
    print(json.dumps(data.summary(), indent=2))


def suggest(files: list[Path], answer: list[tuple[str, str]]) -> None:
    """Print a [cohort] table for data files, with its open questions as comments."""
    from riskcore import api

    table, warnings = api.suggest(files, dict(answer))
    print(table)
    for warning in warnings:  # which may quote a cell, and so stay out of the study file
        print(warning, file=sys.stderr)


def warm() -> None:
    """Compile the numerical kernels now, so that no user waits for it."""
    from riskcore.warm import compile_kernels

    compile_kernels(lambda text: print(text, flush=True))


def health() -> None:
    """Ask this computer's dashboard whether it is up, and exit 1 if not."""
    from http.client import HTTPConnection, HTTPException

    port = int(os.environ.get("STREAMLIT_SERVER_PORT", 8501))
    base = f"/{os.environ.get('STREAMLIT_SERVER_BASE_URL_PATH', '').strip('/')}".rstrip("/")
    server = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        server.request("GET", f"{base}/_stcore/health")
        if server.getresponse().status != 200:
            sys.exit(f"The server on port {port} is not ready.")
    except (OSError, HTTPException):
        sys.exit(f"Nothing answers on port {port}.")


def _draw_bar(done: float, doing: str) -> None:
    bar = "#" * round(BAR * done)
    print(f"\r\033[K[{bar:<{BAR}}] {done:4.0%} {doing:.40}", end="", file=sys.stderr, flush=True)

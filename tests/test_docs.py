"""The samples, commands and links of README.md and docs/ work as they are written."""

import re
import shlex
import tomllib
from contextlib import chdir
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import pytest
import tomli_w

from riskcore import cli
from riskcore.analyses import make_study, read_settings
from riskcore.errors import SpecError
from riskcore.runtime.workers import work
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = {path.name: read_settings(path) for path in (ROOT / "examples").glob("*.toml")}
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"(riskcore|(python|make|docker|dask|pip|\.) .+|riskcore .+)")

# The examples run from start to end, but with few repeats and a small search.
QUICK = {
    "budget": {
        "replicates": 4,
        "budget": EXAMPLES["budget.toml"]["budget"] | {"candidate_times": [3, 6]},
    },
    "compare": {"resamples": 0},
    "develop": {"replicates": 10},
    "next_visit": {"replicates": 20},
    "simulate": {"replicates": 10},
}
STAND_INS = {"DIR": "results", "N": "8600", "FILE...": str(ROOT / "riskcore/io/data/pbcseq.csv")}
YOUR_STUDY = "examples/compare.toml"  # stands for any study file that is named without a folder

# What is not run here. These are parsed, and then run by the test that is named.
RUN_ELSEWHERE = {
    cli.serve: "tests/browser/test_install.py",
    cli.health: "tests/browser/test_hosting.py",
    cli.warm: "tests/test_cli.py",
}
# These need Docker, a cluster or an installation; each rests on this text in this file.
# Nor are `make` and `python -m` run: their target or module must exist.
NEVER_RUN = {
    "uv tool run": ("pyproject.toml", 'riskcore = "riskcore.cli:main"'),
    "docker compose": ("compose.yaml", "build"),
    "docker build": ("Dockerfile", "FROM"),
    "docker run": ("Dockerfile", "EXPOSE"),
    "dask scheduler": ("pyproject.toml", '"distributed"'),
    "dask worker": ("pyproject.toml", '"distributed"'),
    "pip install .[cluster]": ("pyproject.toml", "cluster = "),
    ". .venv/bin/activate": ("Makefile", "-m venv .venv"),
}
# tests/browser/test_hosting.py runs the nginx recipe, and text is output.
LANGUAGES = {"sh", "python", "toml", "nginx", "text"}


def blocks(page, language):
    found = BLOCK.findall(page.read_text())
    return [re.sub(f"(?m)^{indent}", "", text) for indent, own, text in found if own == language]


def prose(page):
    return BLOCK.sub("", page.read_text())


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def commands(page):
    """Each as its words, less comments and variables."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for line in (*lines, *filter(COMMAND.fullmatch, spans(page))):
        if words := shlex.split(re.sub(r"^([A-Z_]+=\S+ )+", "", line), comments=True):
            yield tuple(words)


def each(samples):
    """A test's cases: the samples of every page."""
    return [
        pytest.param(page, sample, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, sample in enumerate(samples(page))
    ]


def each_command(*programs):
    every = sorted({words for page in PAGES for words in commands(page)})
    chosen = [
        w for w in every if (w[0] if w[0] in ("riskcore", "make", "python") else "") in programs
    ]
    return pytest.mark.parametrize("words", chosen, ids=" ".join)


def arguments(words):
    """Of a `riskcore` command, with something real in place of STUDY.toml and the like."""
    return tuple(
        YOUR_STUDY if re.fullmatch(r"[^/]+\.toml", word) else STAND_INS.get(word, word)
        for word in words[1:]
    )


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    """A folder like the checkout, once `riskcore` has run there with these arguments."""

    @cache
    def folder_after(*arguments):
        folder = tmp_path_factory.mktemp("docs")
        (folder / "examples").mkdir()
        for name, study in EXAMPLES.items():
            quick = study | QUICK.get(study["analysis"], {})
            (folder / "examples" / name).write_text(tomli_w.dumps(quick))
        with chdir(folder):  # and in this thread, which spares the start of the workers
            assert not arguments or work(partial(cli.main, arguments)) == 0
        return folder

    return folder_after


@each_command("riskcore")
def test_riskcore_commands_run(words, after):
    given = arguments(words)
    if given in (("run",), ("check",)):  # named in passing
        given += (YOUR_STUDY, "--out", "results") if given == ("run",) else (YOUR_STUDY,)
    if given == ("suggest",):
        given += (STAND_INS["FILE..."],)
    if given == ("--help",):
        with pytest.raises(SystemExit, match="0"):
            cli._parser().parse_args(given)
        return
    asked = cli._parser().parse_args(given)
    if asked.command in RUN_ELSEWHERE:
        assert f'"{asked.command.__name__}"' in (ROOT / RUN_ELSEWHERE[asked.command]).read_text()
    elif asked.command is cli.run:
        assert (after(*given) / asked.out / "report.html").exists()
    else:
        after(*given)


@each_command("make")
def test_make_targets_exist(words):
    assert words[1] in re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text())


@each_command("python")
def test_scripts_exist_and_know_their_options(words):
    _, flag, module, *options = words
    assert flag == "-m" and find_spec(module)
    source = Path(find_spec(module).origin).read_text()
    for option in filter(re.compile(r"[a-z_-]+").fullmatch, options):
        assert re.search(f'"{option}"|def {option}\\(', source)


@each_command("")
def test_other_commands_are_listed_as_never_run(words):
    needs = [need for start, need in NEVER_RUN.items() if " ".join(words).startswith(start)]
    assert needs, "Run this command in a test, or add it to NEVER_RUN."
    for file, text in needs:
        assert text in (ROOT / file).read_text()


@pytest.mark.parametrize(("page", "code"), each(partial(blocks, language="python")))
def test_python_runs(page, code, after):
    """Where the page's first study has been run, as a sample may read its results."""
    runs = [arguments(words) for words in commands(page) if words[:2] == ("riskcore", "run")]
    with chdir(after(*next((given for given in runs if given[1:]), ()))):
        work(partial(exec, compile(code, page.name, "exec"), {}))


@pytest.mark.parametrize(("page", "text"), each(partial(blocks, language="toml")))
def test_toml_is_a_study_or_fits_into_an_example(page, text):
    settings, refusals = tomllib.loads(text), []
    for rest in [{}] if "analysis" in settings else EXAMPLES.values():
        try:
            make_study(rest | settings)
            return
        except SpecError as error:
            refusals.append(str(error))
    pytest.fail("\n".join(refusals))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_block_is_of_a_kind_that_is_tested(page):
    assert {language for _, language, _ in BLOCK.findall(page.read_text())} <= LANGUAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_images_and_named_files_exist(page):
    def resolves(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(page))
    named = filter(
        re.compile(r"(tests|benchmarks|examples|riskcore)/[a-z\d_./]*").fullmatch, spans(page)
    )
    broken = [link for link in links if not resolves(link)]
    assert not broken + [file for file in named if not (ROOT / file).exists()]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

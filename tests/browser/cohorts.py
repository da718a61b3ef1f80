"""Small studies and cohort files for the journeys that cross pages."""

from riskcore import analyses
from riskcore.ui.kit import links
from tests.support import dataset


def quick_plan(**changes):
    """The address of the first page with a small study, for tests that are not about its answer."""
    settings = {"analysis": "simulate", "replicates": 2, "scenario": {"people": 1000}} | changes
    return f"?study={links.encode(analyses.make_study(settings))}"


def pbc_file(people=312, ids="secret-{}", **names):
    """Part of the PBC cohort as CSV, with columns renamed as in `bili="Bilirubin"`."""
    pbc = dataset("survival", "pbcseq").query("id <= @people")
    pbc = pbc.assign(id=pbc.id.map(ids.format), status=(pbc.status == 2).astype(int))
    columns = ["id", "day", "futime", "status", "age", "sex", "bili", "albumin"]
    return pbc[columns].rename(columns=names).to_csv(index=False)

"""Is the default answer of "Compare schedules" right, in random worlds whose truth is known?

    python -m benchmarks.verdicts [FIRST_SEED] [WORLDS] [CSV]

Each seed draws a world from tests/worlds.py, and one cohort of it. A schedule's true loss is
against the best that any schedule's measurements allow. The intervals are of the gain of the
models fitted to that cohort, so their target is those models' gain in the whole population.
"""

import sys
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import riskcore
from riskcore.analyses.compare.spec import USUAL_SCHEDULES
from riskcore.evaluation.evaluator import LandmarkEvaluator
from riskcore.schedules.schedule import make_schedule
from tests.worlds import SCHEDULES, World, true_auc

POPULATION = 24_000
MARGIN = 0.01


def loaded(population):
    return riskcore.from_frames(riskcore.CohortSpec(**population.roles()), population.table())


def population_aucs(evaluation, model, cohort, population, schedules):
    """Over the window, of the models fitted to the cohort."""
    followed = replace(population, leaves=population.leaves + np.inf)
    evaluation = evaluation.model_copy(update={"validation": "fresh"})
    fresh = loaded(followed).cohort
    evaluator = LandmarkEvaluator(cohort, model, evaluation, np.random.default_rng(0), fresh)
    chances = [
        population.chances(time, evaluation.horizon)[0][fresh.ids.astype(int)[rows.person]]
        for time, rows in zip(evaluation.landmarks, evaluator.rows, strict=True)
    ]
    for name in schedules:
        schedule = make_schedule(name, USUAL_SCHEDULES[name], cohort.waves, list(cohort.markers))
        risks = evaluator.predict(schedule).risks
        aucs = [
            np.nan if r is None else true_auc(r, p) for r, p in zip(risks, chances, strict=True)
        ]
        yield np.average(aucs, weights=evaluation.periods[0])


def trial(seed):
    rng = np.random.default_rng(seed)
    world = World.random(rng)
    low, high = (10_000, 20_000) if rng.random() < 0.4 else (300, 10_000)
    people = round(np.exp(rng.uniform(np.log(low), np.log(high))))
    data, population = loaded(world.draw(people, rng)), world.draw(POPULATION, rng)
    result = riskcore.run({"analysis": "compare", "resamples": 0}, data)  # no verdict uses them
    spec, overall = result.spec, result["overall"]
    row = {"seed": seed, "people": people, "cases": result.summary["events"], **asdict(world)}
    row |= {key: result.summary[key] for key in ("recommended", "conclusive")}
    losses = population.losses(spec.evaluation.window, spec.evaluation.horizon)
    found = result["losses"].set_index("schedule")
    own = population_aucs(spec.evaluation, spec.model, data.cohort, population, SCHEDULES)
    for name, loss, auc in zip(SCHEDULES, losses.T, own, strict=True):
        row |= {f"true_{name}": loss[0], f"worst_{name}": loss.max(), f"fitted_{name}": auc}
        row |= {f"{c}_{name}": found[c][name] for c in ("loss", "upper", "worst_half_loss")}
    gains = overall[(overall.metric == "delta_auc") & (overall.reference == "baseline")]
    for gain in gains.itertuples():
        row |= {f"from_{gain.schedule}": gain.lower, f"to_{gain.schedule}": gain.upper}
    return row


def share(name, hits):
    print(f"{name}: {hits.sum()} of {len(hits)} ({hits.mean():.1%})")


def report(rows):
    true, worst = (rows[[f"{c}_{s}" for s in SCHEDULES]].to_numpy() for c in ("true", "worst"))
    chosen = rows.recommended.to_numpy()[:, None] == np.array(SCHEDULES)
    for name, loss in (("on average", true), ("on average or in a half", worst)):
        bad = loss > 1.25 * MARGIN
        print(f'Wrong "enough", where a cheaper schedule loses over 1.25 margins {name}')
        for size, among in (("all", True), ("under 2,000 people", rows.people.to_numpy() < 2000)):
            share(f"  {size}", (bad & chosen).any(axis=1)[bad.any(axis=1) & among])
    right, each = (worst < MARGIN).argmax(axis=1), np.arange(len(rows))
    for below, above in ((0.5, 1.5), (0.75, 1.25)):
        cheaper = np.arange(len(SCHEDULES)) < right[:, None]
        clear = (worst[each, right] < below * MARGIN) & ((worst > above * MARGIN) | ~cheaper).all(1)
        print(
            f"Right schedule, with 10,000 people or more and no loss of {below} to {above} margins"
        )
        for link in (slice(None), *sorted(set(rows.link))):
            among = clear & (rows.people >= 10_000) & (link == slice(None) or rows.link == link)
            share(f"  {'all' if link == slice(None) else link}", chosen[each, right][among])
    for name in ("all", "every_other"):
        gain = rows[f"fitted_{name}"] - rows.fitted_baseline
        covered = gain.between(rows[f"from_{name}"], rows[f"to_{name}"])
        print(f"Coverage of the gain of '{name}' over baseline only")
        for size, among in (("all", True), ("under 2,000 people", rows.people < 2000)):
            share(f"  {size}", covered[rows[f"from_{name}"].notna() & among])


def main(first="20000", worlds="400", csv=None):
    rows = []
    with threadpool_limits(1):
        for seed in range(int(first), int(first) + int(worlds)):
            rows.append(trial(seed))
            if csv:
                pd.DataFrame(rows).to_csv(csv, index=False)
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The settings of "Build a model": a few in view, the rest folded away."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import streamlit as st
from pydantic import ValidationError

from riskcore.analyses.develop import DevelopSpec, words
from riskcore.analyses.develop.columns import Columns, columns_at, default_candidates
from riskcore.analyses.develop.report.common import STRATEGIES
from riskcore.analyses.develop.spec import AddedValueSpec
from riskcore.analyses.messages import explain
from riskcore.core.words import listed
from riskcore.errors import RiskcoreError, SpecError
from riskcore.io import Loaded
from riskcore.models.building import transforms as menu
from riskcore.models.building.transforms import Transform
from riskcore.models.equation import ModelFile, derive
from riskcore.ui import kit
from riskcore.ui.kit import session

KINDS = {None: "Automatic", "cox": "Cox", "logistic": "Logistic"}
MISSING = {"auto": "Automatic", "complete_cases": "Leave those people out", "impute": "Impute"}
VALIDATION = {"bootstrap": "By the bootstrap", "apparent": "No check"}
FEATURES = {
    "latest": "Latest",
    "mean": "Mean",
    "change": "Last change",
    "sd": "SD",
    "max": "Highest",
}


def settings(start: DevelopSpec, data: Loaded) -> DevelopSpec | None:
    """None while a model file is awaited."""
    tasks = {False: "Build a new model", True: "Validate a saved model"}
    saved = start.saved_model is not None
    validating = st.radio(
        "Task",
        list(tasks),
        format_func=tasks.__getitem__,
        label_visibility="collapsed",
        **kit.keep("develop.task", saved),
    )
    blank = DevelopSpec(cohort=data.spec)
    start = kit.revised(start, cohort=data.spec) if validating == saved else blank
    return _saved_model(start) if validating else _new_model(start, data)


def _saved_model(start: DevelopSpec) -> DevelopSpec | None:
    kit.held("develop.saved", start.saved_model)
    file = st.file_uploader(
        "Model file",
        type="json",
        max_upload_size=1,
        help="The model.json that this page gave, under 'Use it'.",
    )
    if file:
        session.current().uploaded = True
        st.session_state["develop.saved"] = ModelFile.parse(file.getvalue()).model_dump_json()
    saved = st.session_state["develop.saved"]
    if saved:
        model = ModelFile.parse(saved)
        st.caption(
            kit.plain(
                f"In use: the model of {words.event(model)}, from {listed(model.predictors)}."
            )
        )
    if saved != start.saved_model:
        start = DevelopSpec(cohort=start.cohort)
    missing = kit.choice(start.predictors, "missing", MISSING)
    predictors = kit.revised(start.predictors, missing=missing)
    return saved and kit.revised(start, saved_model=saved, predictors=predictors)


def _new_model(start: DevelopSpec, data: Loaded) -> DevelopSpec:
    main = st.container()
    with st.expander("Use later visits"):
        landmark = kit.number(start.predictors, "landmark", step=0.5)
        features = kit.choices(start.predictors, "features", FEATURES, disabled=not landmark)
    columns = columns_at(data, landmark, features)
    with st.expander("Make new predictors"):
        transforms = _transforms(start.transforms, columns)
    available = [*columns.inputs, *transforms]
    levels = {*columns.levels, *(n for n, t in transforms.items() if t.operation == "categories")}
    usual = default_candidates(columns, transforms)

    def renamed(gone: str) -> list[str]:
        """A marker is called "sbp" at entry, and "sbp:latest" and so on at a landmark."""
        marker = gone if gone in columns.cohort.markers else gone.rpartition(":")[0]
        return [name for name in usual if marker in (name, name.rpartition(":")[0]) and marker]

    with main:
        chosen = kit.choices(
            start.predictors, "candidates", available, instead=renamed, placeholder="All of them"
        )
        candidates = chosen or usual
        horizon = kit.number(
            start.evaluation,
            "horizon",
            label="Horizon, years",
            step=0.5,
            min_value=0.01,
            placeholder="Automatic",
        )
        selection = kit.choice(start.model, "selection", STRATEGIES)
        keepable = [*candidates, *(" × ".join(pair) for pair in start.model.interactions)]
        force = kit.choices(start.model, "force", keepable, instead=renamed, placeholder="None")
    model = {"selection": selection}
    numbers = [name for name in candidates if name not in levels]
    curvable = {*numbers, *start.model.splines}  # a study file may also curve its new marker
    with st.expander("Curves and interactions"):
        offered = [name for name in available if name in curvable]
        model["splines"] = kit.choices(
            start.model, "splines", offered, instead=renamed, placeholder="None"
        )
        model["knots"] = kit.slider(start.model, "knots")
        own = [pair for pair in start.model.interactions if set(pair) <= set(candidates)]
        others = (pair for pair in combinations(candidates, 2) if pair[::-1] not in own)
        pairs = {pair: " × ".join(pair) for pair in (*own, *others)}
        model["interactions"] = kit.choices(start.model, "interactions", pairs, placeholder="None")
    with st.expander("Test a new marker"):
        added = _added_value(start, available, renamed)
    with st.expander("Advanced"):
        model["kind"] = kit.choice(start.model, "kind", KINDS)
        missing = kit.choice(start.predictors, "missing", MISSING)
        imputations = kit.number(start.predictors, "imputations")
        validation = kit.choice(start.evaluation, "validation", VALIDATION)
        replicates = kit.number(start, "replicates", step=50, placeholder="Automatic")
        shrink = kit.toggle(start.evaluation, "shrink")
        model["alpha"] = kit.number(start.model, "alpha", step=0.001, format="%.3f")
        model["retest"] = kit.toggle(start.model, "retest")
        model["compare"] = kit.choices(start.model, "compare", STRATEGIES)
        model["cut_at_horizon"] = kit.toggle(start.model, "cut_at_horizon")
        model["ties"] = kit.choice(start.model, "ties")
        seed = kit.number(start, "seed")
    present = {*candidates, *(" × ".join(pair) for pair in model["interactions"])}
    model["force"] = [name for name in force if name in present]
    model["splines"] = [name for name in model["splines"] if name in (*numbers, *added.markers)]
    model["shape_of"] = start.model.shape_of if start.model.shape_of in numbers else None
    return kit.revised(
        start,
        seed=seed,
        replicates=replicates,
        transforms=transforms,
        predictors=kit.revised(
            start.predictors,
            candidates=chosen,
            landmark=landmark,
            features=features,
            missing=missing,
            imputations=imputations,
        ),
        model=kit.revised(start.model, **model),
        evaluation=kit.revised(
            start.evaluation, horizon=horizon, validation=validation, shrink=shrink
        ),
        added_value=added,
    )


def _added_value(
    start: DevelopSpec, available: list[str], renamed: Callable[[str], list[str]]
) -> AddedValueSpec:
    own = start.added_value
    markers = kit.choices(own, "markers", available, instead=renamed, placeholder="None")
    others = [name for name in available if name not in markers]
    replaces = kit.choices(
        own, "replaces", others, instead=renamed, placeholder="Nothing", disabled=not markers
    )
    risks = sorted({*own.cutoffs, 0.01, 0.025, 0.075, *(step / 20 for step in range(1, 20))})
    cutoffs = kit.choices(own, "cutoffs", {risk: f"{100 * risk:g}%" for risk in risks})
    return AddedValueSpec(
        markers=markers, replaces=replaces if markers else (), cutoffs=tuple(sorted(cutoffs))
    )


def _transforms(start: Mapping[str, Transform], columns: Columns) -> dict[str, Transform]:
    held = kit.held("develop.transforms", _as_json(start))
    made = {name: Transform.model_validate_json(own) for name, own in held}
    for name, transform in made.items():
        st.text(f"{name} = {transform.describe()}")
        gone = {name}
        gone.update(other for other, own in made.items() if gone & set(own.of))
        rest = {other: own for other, own in made.items() if other not in gone}
        if st.button("Remove", key=f"develop.remove.{name}", type="tertiary"):
            _replace_transforms(rest)
    try:
        values, levels, _ = derive(columns.inputs, columns.levels, (), made)
    except SpecError as error:
        raise SpecError(f"{error}\nYou can remove it under 'Make new predictors'.") from None
    operation = st.selectbox(
        "Operation", list(menu.OPERATIONS), format_func=menu.OPERATIONS.__getitem__
    )
    typed: dict[str, Any] = {"operation": operation}
    offered = [name for name in values if operation == "categories" or name not in levels]
    if operation in menu.OF_MANY + menu.OF_TWO:
        typed["of"] = st.multiselect("Columns", offered)
    else:
        typed["of"] = [column] if (column := st.selectbox("Column", offered)) else []
    if operation in menu.WITH_VALUE:
        typed["value"] = st.number_input("Value", value=0.0, format="%g")
    if operation == "sum":
        typed["weights"] = [
            st.number_input(kit.plain(f"Weight of {name}"), value=1.0, format="%g")
            for name in typed["of"]
        ]
    try:
        if operation == "categories" and typed["of"]:
            old = Transform(**typed).completed(values, levels).groups
            merged = st.multiselect("Merge these", list(old), placeholder="None")
            typed["groups"] = {" or ".join(merged): merged} if merged else {}
        name = st.text_input("Name of the new predictor", max_chars=40).strip()
        if st.button("Add predictor"):
            if not name or name in made:
                raise SpecError("Give the new predictor a name of its own.")
            more = made | {name: Transform(**typed)}
            derive(columns.inputs, columns.levels, (), more)  # refuses what cannot be made
            _replace_transforms(more)
    except ValidationError as error:
        kit.problem(explain(error))
    except RiskcoreError as error:
        kit.problem(error)
    return made


def _as_json(transforms: Mapping[str, Transform]) -> list[tuple[str, str]]:
    return [(name, own.model_dump_json()) for name, own in transforms.items()]


def _replace_transforms(transforms: dict[str, Transform]) -> None:
    st.session_state["develop.transforms"] = _as_json(transforms)
    st.rerun()

from typing import Literal

import pytest
from pydantic import Field, ValidationError, model_validator

from riskcore.analyses.messages import explain
from riskcore.core.spec import Spec, Years
from riskcore.schedules.schedule import ScheduleSpec


class Assay(Spec, frozen=True):
    name: str
    price: float = Field(default=1, gt=0, title="Price of one test")


class Order(Spec, frozen=True):
    people: int = Field(default=10, le=1_000_000)
    age: float | tuple[float, float] = 50
    kind: Literal["cox", "weibull"] = "cox"
    horizon: Years = 5
    assays: tuple[Assay, ...] = Field(default=(), max_length=2)
    schedules: dict[str, ScheduleSpec] = {}

    @model_validator(mode="after")
    def _possible(self):
        if self.people == 13:
            raise ValueError("thirteen people cannot be split in two: add one")
        return self


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"peeple": 5}, "Unknown key 'peeple'. Did you mean 'people'?"),
        ({"people": 2e6}, "'people' must be at most 1,000,000, not 2000000.0."),
        ({"people": "many"}, "'people' must be a whole number, not 'many'."),
        ({"people": 13}, "Thirteen people cannot be split in two: add one."),
        ({"age": "old"}, "'age' must be a number or a list in [ ], not 'old'."),
        ({"age": float("nan")}, "'age' must be a finite number or a list in [ ], not nan."),
        ({"kind": "Cox"}, "'kind' must be 'cox' or 'weibull', not 'Cox'."),
        (
            {"horizon": "soon"},
            "'horizon': give a number of years, or a duration such as \"4 weeks\".",
        ),
        ({"assays": [{}]}, "The key 'assays[1].name' is missing. Add it."),
        ({"assays": [{"name": "a"}] * 3}, "'assays' must be a list of at most 2."),
        (
            {"assays": [{"name": "a", "price": 0}]},
            "'assays[1].price' (Price of one test) must be more than 0, not 0.",
        ),
        (
            {"assays": [{"name": "a", "zzz": 0}]},
            "Unknown key 'assays[1].zzz'. Choose among: name, price.",
        ),
        ({"schedules": {"mine": [0, -1]}}, "'schedules.mine[2]' must be at least 0, not -1."),
        (
            {"schedules": {"mine": {"sbp": [0, -1]}}},
            "'schedules.mine.sbp[2]' must be at least 0, not -1.",
        ),
    ],
)
def test_a_wrong_setting_is_named_with_its_remedy(settings, message):
    with pytest.raises(ValidationError) as caught:
        Order(**settings)
    assert explain(caught.value, Order) == explain(caught.value) == message

"""What a schedule costs."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from riskcore.core.arrays import Floats

Price = Annotated[float, Field(ge=0, le=1e9)]


class Prices(NamedTuple):
    per_visit: float
    per_marker: Floats

    @classmethod
    def of(
        cls, per_visit: float, per_marker: float | Mapping[str, float], markers: Iterable[str]
    ) -> "Prices":
        """One price for all markers, or each its own. One that is not listed is free."""
        each = [
            per_marker.get(name, 0) if isinstance(per_marker, Mapping) else per_marker
            for name in markers
        ]
        return cls(per_visit, np.array(each, dtype=float))

    def cost(self, visits: Any, measurements: Any) -> Any:
        """Counts of visits, and of measurements by marker; both may go on to be by wave."""
        return self.per_visit * visits + self.per_marker @ measurements

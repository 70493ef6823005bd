"""A list of hypotheses with all that is known about them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.hybrid.evidence import Columns, Heard, Verdicts
from kernelasr.search.hypotheses import Hypotheses


@dataclass(frozen=True)
class Ranked:
    heard: Heard
    hypotheses: Hypotheses  # in the order of the search; none if no path fits the audio
    verdicts: Verdicts
    columns: Columns
    totals: Floats  # the weighted sum of the columns

    @cached_property
    def order(self) -> Ints:
        """The hypotheses from best to worst."""
        return np.argsort(-self.totals, kind="stable")

    @cached_property
    def best(self) -> Hypotheses:
        """The winner, as a list of its own."""
        return self.hypotheses.only(self.order[0])

    @cached_property
    def posteriors(self) -> Floats:
        return np.exp(self.totals - np.logaddexp.reduce(self.totals))

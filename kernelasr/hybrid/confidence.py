"""How sure the recognizer is of its best hypothesis."""

from dataclasses import dataclass

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.hybrid.evidence import Panel
from kernelasr.hybrid.ranking import Ranked


@dataclass(frozen=True)
class Calibration:
    """Turns a ranked list into confidences."""


@dataclass(frozen=True)
class Assessment:
    words: Floats  # the chance that each word of the best hypothesis is right
    texts: Floats  # the chance that each hypothesis is right as a whole
    rejected: bool


def assess(calibration: Calibration | None, panel: Panel, ranked: Ranked) -> Assessment:
    """Of a list that holds at least one hypothesis."""
    spans = ranked.hypotheses.words
    best = spans[np.flatnonzero(spans.owner == ranked.order[0])]
    middle = (best.start + best.end)[:, None] // 2
    agree = (best.label[:, None] == spans.label) & (spans.start <= middle) & (middle < spans.end)
    return Assessment(agree @ ranked.posteriors[spans.owner], ranked.posteriors, not len(best))

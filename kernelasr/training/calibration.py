"""Fit confidences on held-out speakers."""

from collections.abc import Sequence

from kernelasr.hybrid.confidence import Calibration
from kernelasr.hybrid.ranking import Ranked
from kernelasr.recognizer.decoding import Decoder


def calibrate(decoder: Decoder, lists: Sequence[tuple[Ranked, tuple[str, ...]]]) -> Calibration:
    """`lists` pairs each ranked list with the words that were spoken."""
    return Calibration()

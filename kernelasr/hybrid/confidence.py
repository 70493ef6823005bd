"""How sure the recognizer is of its best hypothesis."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    """Turns a ranked list into confidences."""

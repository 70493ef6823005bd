"""One fixed-length vector for a stretch of speech of any length."""

from dataclasses import dataclass

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.frontend.speech import Speech
from kernelasr.hybrid._regions import region_means


@dataclass(frozen=True)
class SegmentShape:
    """Region means, then the log duration. The defaults give Hamaker's 3-4-3 features."""

    regions: tuple[float, ...] = (0.3, 0.4, 0.3)  # shares of the segment
    context: int = 0  # frames in a further region on each side

    def features(self, speech: Speech, start: Ints, end: Ints) -> Floats:
        """A row for each span [start, end) of the frames, which lies within one utterance.

        Regions may cut through a frame, so even a one-frame segment has all of them.
        Context that reaches past the utterance repeats its edge frame.
        """
        shares = np.append(0, np.cumsum(self.regions)) / sum(self.regions)
        cuts = start[:, None] + np.outer(end - start, shares)
        if self.context:
            cuts = np.column_stack([start - self.context, cuts, end + self.context])
        owner = np.searchsorted(speech.bounds, start, side="right")
        limits = np.column_stack([speech.bounds[owner - 1], speech.bounds[owner] - 1])
        rows = np.empty((len(start), (cuts.shape[1] - 1) * speech.frames.shape[1] + 1), np.float32)
        region_means(np.ascontiguousarray(speech.frames), cuts, limits.astype(np.int32), rows)
        rows[:, -1] = np.log(end - start)
        return rows

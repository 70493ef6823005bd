"""Augmented copies of the training speech, which all the kernel machines share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kernelasr.arrays import Ints
from kernelasr.frontend.augment import Augmentation
from kernelasr.frontend.mfcc import differences, project
from kernelasr.frontend.speech import Speech
from kernelasr.parallel import each
from kernelasr.recognizer.acoustics import Acoustics
from kernelasr.training.passes import Aligned

ROUND_FRAMES = 200_000  # the examples of this much speech are shuffled together
ALONE_SHARE = 0.4  # of the copies are heard as if they named no speaker


@dataclass(frozen=True)
class Copy:
    item: int  # which batch it was made from
    views: dict[str, Speech]  # in half precision, to save memory
    sources: Ints  # for each frame, the frame of the batch that it stands for

    def view(self, name: str) -> Speech:
        return self.views[name].with_frames(self.views[name].frames.astype(np.float32))


def make_rounds(
    acoustics: Acoustics,
    items: Sequence[Aligned],
    n_copies: int,
    augmentation: Augmentation,
    view: str,
    seed: int,
) -> list[list[Copy]]:
    """`n_copies` of each item in random order, cut into rounds."""
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(items)) for _ in range(n_copies)]).tolist()
    jobs = [(index, items[index], (seed, number)) for number, index in enumerate(order)]
    copies = list(each(partial(_copy, acoustics, augmentation, view), jobs))
    n_rounds = max(1, round(sum(len(copy.sources) for copy in copies) / ROUND_FRAMES))
    parts = np.array_split(np.arange(len(copies)), min(n_rounds, len(copies)))
    return [[copies[index] for index in part] for part in parts]


def _copy(
    acoustics: Acoustics,
    augmentation: Augmentation,
    view: str,
    job: tuple[int, Aligned, tuple[int, int]],
) -> Copy:
    index, item, seed = job
    rng = np.random.default_rng(seed)
    log_mel, sources = augmentation.apply(item.batch.log_mel(), acoustics.front_end.centres_hz, rng)
    transform = item.transform
    if rng.random() < ALONE_SHARE:
        log_mel, transform = replace(log_mel, one_speaker=False), None
    views = {"adapted": acoustics.features(log_mel, transform)}
    if view == "mfcc":
        cepstra = acoustics.front_end.cepstra(log_mel)
        views[view] = project(cepstra, differences(cepstra.frames.shape[1]))
    halved = {name: s.with_frames(s.frames.astype(np.float16)) for name, s in views.items()}
    return Copy(index, halved, sources.astype(np.int32))

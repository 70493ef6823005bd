"""Other voices, speeds, rooms and channels, imitated on log mel energies at almost no cost."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.frontend.mfcc import against_loudest
from kernelasr.frontend.speech import Speech

NOISE_FLICKER = 0.5  # nats by which a noise's energy varies from one filter and frame to the next
NOISE_COLOUR = 1.5  # nats by which its spectrum departs from flat
FORMANT_HZ, FORMANT_MOBILITY = (450.0, 1400.0, 2600.0), (1.0, 1.0, 0.6)
COLOUR_TERMS = 5  # cosines in a smooth spectral curve


@dataclass(frozen=True)
class Augmentation:
    """How far each copy of an utterance may stray from it."""

    warp: Annotated[float, 0, 0.5] = 0.1
    """Frequencies are scaled by up to this share."""
    formants: Annotated[float, 0, 0.5] = 0.0
    """The spread of a further scaling for each formant on its own, as accents have it."""
    speed: Annotated[float, 0, 0.5] = 0.15
    """Durations are scaled by up to this share."""
    noise: Annotated[float, 0, 1] = 0.3
    """The share of copies with added noise."""
    noise_db: Annotated[float, -20, 100] = 20.0
    """The loudest noise lies this far below the loudest frame."""
    channel: Annotated[float, 0, 3] = 0.3
    """The spread, in nats, of a smooth change to the spectrum."""

    def apply(
        self, log_mel: Speech, centres_hz: Floats, rng: np.random.Generator
    ) -> tuple[Speech, Ints]:
        """A changed copy, and for each of its frames the original frame that it stands for."""
        copies, sources = [], []
        for frames, first in zip(log_mel.utterances, log_mel.bounds, strict=False):
            length = max(1, round(len(frames) * (1 + rng.uniform(-self.speed, self.speed))))
            times = ((np.arange(length) + 0.5) * (len(frames) / length)).astype(int)
            copy = frames[times] @ warp_matrix(centres_hz, self._factors(centres_hz, rng))
            copy += self.channel * _colour(copy.shape[1], rng)
            energies = np.exp(copy)
            if rng.random() < self.noise:
                energies += _noise(energies, rng.uniform(self.noise_db, self.noise_db + 25), rng)
            copies.append(against_loudest(energies))
            sources.append(first + times)
        return Speech.of(copies, one_speaker=log_mel.one_speaker), np.concatenate(sources)

    def _factors(self, centres_hz: Floats, rng: np.random.Generator) -> Floats:
        moves = self.formants * rng.normal(0, FORMANT_MOBILITY)
        voice = 1 + rng.uniform(-self.warp, self.warp)
        return voice * np.exp(np.interp(centres_hz, FORMANT_HZ, moves))


def warp_matrix(centres_hz: Floats, factor: float | Floats) -> Floats:
    """The matrix that reads each filter at `factor` times its frequency."""
    filters = np.arange(len(centres_hz))
    places = np.interp(factor * centres_hz, centres_hz, filters)
    return np.maximum(0, 1 - np.abs(filters[:, None] - places)).astype(np.float32)


def _colour(n_filters: int, rng: np.random.Generator) -> Floats:
    return rng.standard_normal(COLOUR_TERMS, np.float32) @ _waves(n_filters)


@cache
def _waves(n_filters: int) -> Floats:
    terms = np.arange(1, COLOUR_TERMS + 1)[:, None]
    return (np.cos(terms * np.linspace(0, np.pi, n_filters)) / terms).astype(np.float32)


def _noise(energies: Floats, below_db: float, rng: np.random.Generator) -> Floats:
    spectrum = np.exp(NOISE_COLOUR * _colour(energies.shape[1], rng))
    spectrum *= energies.sum(axis=1).max() * 10 ** (-below_db / 10) / spectrum.sum()
    return spectrum * np.exp(NOISE_FLICKER * rng.standard_normal(energies.shape, np.float32))

"""The telephone channel: 300 to 3,400 Hz, 8 kHz, G.711 mu-law."""

from functools import cache

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.frontend.audio import Audio

TELEPHONE_RATE = 8_000
PASS_BAND_HZ = (300.0, 3_400.0)
FILTER_TAPS = 129  # edges about 200 Hz wide
LINE_PEAK = 0.5  # of full scale
MU_LAW_FULL_SCALE, MU_LAW_BIAS, MU_LAW_CLIP = 32_768, 132, 32_635


def telephone(audio: Audio) -> Audio:
    """The audio as a telephone line delivers it, with the same timing and level.

    The line carries every recording at one peak level, so that the noise of its quantiser does
    not depend on how the samples happened to be scaled.
    """
    narrow = audio.resampled(TELEPHONE_RATE)
    if not narrow.samples.any():
        return narrow
    filtered = band_pass(narrow.samples)
    scale = max(np.abs(filtered).max() / LINE_PEAK, np.finfo(np.float32).tiny)
    return Audio(mu_law(filtered / scale) * scale, TELEPHONE_RATE)


def band_pass(samples: Floats) -> Floats:
    """Keep the telephone band of 8 kHz samples, without delay."""
    delay = FILTER_TAPS // 2
    return np.convolve(samples, _taps())[delay:-delay]


def mu_law(samples: Floats) -> Floats:
    """Round to the 255 levels of G.711: sixteen even steps in each octave of the biased size."""
    biased = np.minimum(np.abs(samples) * MU_LAW_FULL_SCALE, MU_LAW_CLIP) + MU_LAW_BIAS
    mantissa, exponent = np.frexp(biased)
    level = np.ldexp((np.floor(32 * mantissa) + 0.5) / 32, exponent) - MU_LAW_BIAS
    return np.copysign(level / MU_LAW_FULL_SCALE, samples)


@cache
def _taps() -> Floats:
    """A windowed difference of two ideal low-pass filters."""
    low, high = (2 * hertz / TELEPHONE_RATE for hertz in PASS_BAND_HZ)
    lag = np.arange(FILTER_TAPS) - FILTER_TAPS // 2
    taps = high * np.sinc(high * lag) - low * np.sinc(low * lag)
    return (taps * np.hamming(FILTER_TAPS)).astype(np.float32)

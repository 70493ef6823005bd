"""A recording as another person might have made it, in another room and with other equipment."""

from collections.abc import Sequence

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.frontend.audio import Audio
from kernelasr.language.english import VOWELS
from kernelasr.recognizer.alignment import Interval
from kernelasr.training.scenes import synthetic_noise

PITCH, SLOWING = (0.9, 1.12), (0.6, 2.2)  # factors
VOWEL_SPREAD, CONSONANT_SPREAD = 0.25, 0.5  # of the log of a phone's own further slowing
MOST_SLOWING = 4.0  # and its inverse is the least
CONSONANT_DB = (-12.0, 7.0)
STEPS_PER_SECOND = 80  # of overlapping and adding
COLOUR_DB, SNR_DB, ECHO_SECONDS, ECHO_DB = 6.0, (8.0, 55.0), (0.1, 0.6), (-35.0, -3.0)
RACKET_SECONDS, RACKET_DB = (0.3, 1.2), (-15.0, 6.0)
TRIM_DB, LEAST_TRIMMED_SECONDS = (12.0, 35.0), 0.15  # under the loudest moment


def other_voice(
    audio: Audio, phones: Sequence[Interval], boldness: float, rate: int, rng: np.random.Generator
) -> Audio:
    """Higher or lower, and often slower: people draw out a word that they say on its own.

    Each phone also gets a length, and each consonant a level, as far as `boldness` (0 to 1) lets.
    """
    samples = Audio(audio.samples, round(audio.rate * rng.uniform(*PITCH))).resampled(rate).samples
    power = _smoothed(samples**2, rate // 25)
    slowing = 1 + (rng.uniform(*SLOWING) - 1) * (power / power.max()) ** 0.25  # loud parts most
    decibels = np.zeros(len(samples))
    for label, *times in phones:
        own = slice(*(max(0, round(time / audio.seconds * len(samples))) for time in times))
        spread = VOWEL_SPREAD if label in VOWELS else CONSONANT_SPREAD
        slowing[own] *= rng.lognormal(0, boldness * spread)
        if label not in VOWELS:
            decibels[own] = boldness * rng.uniform(*CONSONANT_DB)
    samples = samples * 10 ** (_smoothed(decibels, rate // 100) / 20)
    slowing = slowing.clip(1 / MOST_SLOWING, MOST_SLOWING)
    return Audio(drawn_out(samples, rate // STEPS_PER_SECOND, slowing), rate)


def drawn_out(samples: Floats, step: int, slowing: Floats) -> Floats:
    """Slow each sample by its factor, overlapping the stretches that continue each other best."""
    padded, slowing = np.pad(samples, (2 * step, 4 * step)), np.pad(slowing, 2 * step, "edge")
    window = np.hanning(2 * step + 1)[:-1]
    halves, at, position = [np.zeros(step)], 0, float(step)
    while position < len(samples) + 2 * step:
        first = round(position) - step // 2
        sequel = padded[at + step : at + 3 * step]
        at = first + int(np.correlate(padded[first : first + 3 * step], sequel).argmax())
        piece = window * padded[at : at + 2 * step]
        halves[-1:] = halves[-1] + piece[:step], piece[step:]
        position += step / slowing[round(position) + step]
    return np.concatenate(halves[1:-1]).astype(np.float32)


def other_channel(audio: Audio, rng: np.random.Generator) -> Audio:
    """Through a random room and microphone, with a steady noise."""
    n = len(audio.samples)
    size = 1 << (2 * n).bit_length()
    echo = rng.standard_normal(n) * 1e-3 ** (np.arange(n) / audio.rate / rng.uniform(*ECHO_SECONDS))
    echo *= 10 ** (rng.uniform(*ECHO_DB) / 20) / np.linalg.norm(echo)
    room = 1 + np.fft.rfft(echo, size)
    speech = np.fft.irfft(np.fft.rfft(audio.samples, size) * room * _colour(len(room), rng))[:n]
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * _colour(len(room), rng) ** 2)[:n]
    noise *= 10 ** (-rng.uniform(*SNR_DB) / 20) * speech.std() / noise.std()
    return Audio((speech + noise).astype(np.float32), audio.rate)


def beside_racket(audio: Audio, rng: np.random.Generator) -> Audio:
    """With a loud noise before or after it, which the models learn to take for silence."""
    noise = synthetic_noise(round(rng.uniform(*RACKET_SECONDS) * audio.rate), rng)
    noise *= 10 ** (rng.uniform(*RACKET_DB) / 20) * audio.samples.std() / noise.std()
    parts = (noise, audio.samples) if rng.random() < 0.5 else (audio.samples, noise)
    return Audio(np.concatenate(parts, dtype=np.float32), audio.rate)


def trimmed(audio: Audio, rng: np.random.Generator) -> Audio:
    """Cut down to its loud part, as by a recorder that takes a faint S or F for silence."""
    power = _smoothed(audio.samples**2, audio.rate // 50)
    loud = np.flatnonzero(power >= power.max() * 10 ** (-rng.uniform(*TRIM_DB) / 10))
    kept = Audio(audio.samples[loud[0] : loud[-1] + 1], audio.rate)
    return kept if kept.seconds > LEAST_TRIMMED_SECONDS else audio


def _smoothed(values: Floats, width: int) -> Floats:
    return np.convolve(values, np.full(width, 1 / width))[width // 2 :][: len(values)]


def _colour(n_bins: int, rng: np.random.Generator) -> Floats:
    """A random gain for each frequency, which varies faster among the low ones."""
    knots = np.linspace(0, 1, 8) ** 2
    decibels = np.interp(np.linspace(0, 1, n_bins), knots, rng.normal(0, COLOUR_DB, len(knots)))
    return 10 ** (decibels / 20)

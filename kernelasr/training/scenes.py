"""Synthetic noises, and scenes in which labelled speech comes and goes among them."""

from collections.abc import Sequence

import numpy as np
import soxr
from scipy.signal import lfilter, oaconvolve

from kernelasr.arrays import Bools, Floats
from kernelasr.detection.features import RATE, STEP
from kernelasr.frontend.channel import band_pass

Labelled = tuple[Floats, Bools]  # samples at RATE, and whether each STEP of them is speech

SNR_DB = (0.0, 35.0)
NOISELESS, TELEPHONE, ECHOING, TRIMMED, RECORDED = 0.22, 0.3, 0.25, 0.35, 0.5  # shares of scenes
SPEED = 0.15  # speech is played faster or slower by up to this share
LONGEST_PAUSES = (0.05, 1.0, 2.0, 5.0)  # seconds; a scene takes one
MAX_UTTERANCES, MAX_WORDS = 3, 8
WORD_FRAMES = (18, 55)
LOUDNESS = 0.6  # nats of amplitude by which utterances in a scene differ


def scene(
    speech: Sequence[Labelled], recorded: Sequence[Floats], rng: np.random.Generator
) -> Labelled:
    """A few utterances with pauses between them, in one room and noise, over one channel."""
    longest, trimmed = rng.choice(LONGEST_PAUSES), rng.random() < TRIMMED
    most = MAX_WORDS if trimmed else MAX_UTTERANCES
    parts = [_pause(rng.uniform(0, longest))]
    for index in rng.integers(len(speech), size=rng.integers(most) + 1):
        utterance = _trim(speech[index], rng) if trimmed else speech[index]
        parts += [_vary(utterance, rng), _pause(rng.uniform(0, longest))]
    samples, labels = map(np.concatenate, zip(*parts, strict=True))
    if rng.random() < ECHOING:
        samples = _echo(samples, rng)
    samples = _colour(samples, rng, 0.5)
    if rng.random() > NOISELESS:
        if recorded and rng.random() < RECORDED:
            noise = recorded[int(rng.integers(len(recorded)))]
            noise = np.resize(np.roll(noise, rng.integers(len(noise))), len(samples))
        else:
            noise = synthetic_noise(len(samples), rng)
        level = _rms(samples[labels.repeat(STEP)]) * 10 ** (-rng.uniform(*SNR_DB) / 20)
        samples = samples + level * _unit(noise)
    return band_pass(samples) if rng.random() < TELEPHONE else samples, labels


def synthetic_noise(n: int, rng: np.random.Generator) -> Floats:
    """A hiss under one or two other sounds, each with a spectrum of its own."""
    kinds = (_hiss, _gusts, _rotor, _crackle, _bursts, _engine, _beeps)
    noise = 10 ** rng.uniform(-1.5, 0) * _unit(_colour(_hiss(n, rng), rng))
    for index in rng.integers(len(kinds), size=rng.integers(2) + 1):
        noise += 10 ** rng.uniform(-0.5, 0) * _unit(_colour(kinds[index](n, rng), rng))
    return noise


def _hiss(n: int, rng: np.random.Generator) -> Floats:
    return rng.standard_normal(n)


def _gusts(n: int, rng: np.random.Generator) -> Floats:
    return _hiss(n, rng) * np.exp(rng.uniform(0.2, 1) * _wander(n, rng.uniform(0.3, 4), rng))


def _rotor(n: int, rng: np.random.Generator) -> Floats:
    turns = np.arange(n) * 2 ** rng.uniform(1, 5) / RATE
    return _hiss(n, rng) * np.exp(rng.uniform(0.3, 1.5) * np.cos(2 * np.pi * turns))


def _crackle(n: int, rng: np.random.Generator) -> Floats:
    return _strikes(n, 2 ** rng.uniform(0, 6), rng.uniform(0.001, 0.01), rng)


def _bursts(n: int, rng: np.random.Generator) -> Floats:
    return _strikes(n, rng.uniform(0.3, 3), rng.uniform(0.01, 0.2), rng)


def _engine(n: int, rng: np.random.Generator) -> Floats:
    """A rough sawtooth whose pitch and loudness rise and fall together."""
    throttle = rng.uniform(0, 0.3) * _wander(n, rng.uniform(0.3, 2), rng)
    pitch = 2 ** rng.uniform(5, 8) * np.exp(throttle + 0.01 * _wander(n, 50, rng))
    wave = np.diff(np.cumsum(pitch / RATE) % 1, prepend=0)
    return (_unit(wave) + rng.uniform(0, 1) * _hiss(n, rng)) * np.exp(2 * throttle)


def _beeps(n: int, rng: np.random.Generator) -> Floats:
    phase = 2 * np.pi * np.arange(n) / RATE
    tones = np.sin(np.outer(rng.uniform(300, 2000, rng.integers(2) + 1), phase)).sum(axis=0)
    return tones * (_wander(n, rng.uniform(1, 8), rng) > 0)


def _strikes(n: int, per_second: float, decay_seconds: float, rng: np.random.Generator) -> Floats:
    onsets = (rng.random(n) < per_second / RATE) * rng.exponential(size=n)
    return _hiss(n, rng) * lfilter([1], [1, -np.exp(-1 / (decay_seconds * RATE))], onsets)


def _wander(n: int, per_second: float, rng: np.random.Generator) -> Floats:
    """Straight lines between normal values."""
    places = np.arange(n) * per_second / RATE
    n_knots = int(places[-1]) + 2
    return np.interp(places, np.arange(n_knots), rng.standard_normal(n_knots))


def _colour(samples: Floats, rng: np.random.Generator, strength: float = 1.0) -> Floats:
    """Filter by a random tilt with random humps."""
    octaves = np.log2(np.linspace(100, RATE / 2, 65) / 100)
    humps = np.interp(octaves, np.linspace(0, octaves[-1], 9), rng.normal(0, 0.5, 9))
    gains = np.exp(strength * (rng.normal(-0.3, 0.3) * octaves + humps))
    return oaconvolve(samples, np.fft.fftshift(np.fft.irfft(gains)) * np.hanning(128), "same")


def _echo(samples: Floats, rng: np.random.Generator) -> Floats:
    n = int(rng.uniform(0.1, 0.5) * RATE)
    response = _hiss(n, rng) * np.logspace(0, -3, n)
    response *= rng.uniform(0.1, 0.7) / np.linalg.norm(response)
    response[0] = 1
    return oaconvolve(samples, response)[: len(samples)]


def _vary(utterance: Labelled, rng: np.random.Generator) -> Labelled:
    """At another speed, pitch and loudness."""
    samples, labels = utterance
    n_frames = max(1, round(len(labels) * (1 + rng.uniform(-SPEED, SPEED))))
    samples = np.resize(soxr.resample(samples, len(labels), n_frames, "LQ"), n_frames * STEP)
    frames = np.arange(n_frames) * len(labels) // n_frames
    return _unit(samples) * np.exp(rng.normal(0, LOUDNESS)), labels[frames]


def _trim(utterance: Labelled, rng: np.random.Generator) -> Labelled:
    """About one word with no silence round it, as an editor or a noise gate leaves it."""
    samples, labels = utterance
    stretches = np.flatnonzero(np.diff(labels, prepend=False, append=False)).reshape(-1, 2)
    start, end = rng.choice(stretches)
    shortest, longest = WORD_FRAMES
    if end - start > longest:
        energies = samples.reshape(-1, STEP).var(axis=1)
        end = start + shortest + energies[start + shortest : start + longest].argmin()
    return samples[start * STEP : end * STEP], labels[start:end]


def _pause(seconds: float) -> Labelled:
    n_frames = round(seconds * RATE / STEP)
    return np.zeros(n_frames * STEP), np.zeros(n_frames, bool)


def _rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(samples**2)))


def _unit(samples: Floats) -> Floats:
    return samples / (_rms(samples) or 1)

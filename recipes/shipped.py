"""Rebuild the shipped models for English letters and digits from AN4's training set."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated

import numpy as np
import soundfile
from typer import Option

from kernelasr import Recognizer, Settings
from kernelasr.arrays import Floats
from kernelasr.cli import console
from kernelasr.cli.options import OutFolder
from kernelasr.cli.run import launch
from kernelasr.corpus import Utterance, read_corpus
from kernelasr.corpus.download import AN4, fetch_archive
from kernelasr.frontend.audio import Audio
from kernelasr.frontend.augment import Augmentation
from kernelasr.frontend.channel import telephone
from kernelasr.frontend.speech import FRAMES_PER_SECOND
from kernelasr.language.english import DIGITS
from kernelasr.language.lexicon import Lexicon
from kernelasr.language.ngram import NGram
from kernelasr.recognizer.listening import Hearing
from kernelasr.recognizer.model import Model
from kernelasr.training.pipeline import train_model
from kernelasr.training.scenes import synthetic_noise
from kernelasr.training.settings import (
    FrontEndSettings,
    HmmSettings,
    MachineSettings,
    SegmentSettings,
)

RATES = {"wideband": 16_000, "telephone": 8_000}
CODE_WORDS = Lexicon.alphadigits().with_words({"Z": ["Z EH D"]})
SETTINGS = Settings(
    hmm=HmmSettings(gaussians=2000),
    segments=SegmentSettings(units=("phone", "word")),
    machine=MachineSettings(frame_centres=1024, copies=10),
    augment=Augmentation(warp=0.12, speed=0.3, noise=0.3, noise_db=15.0, channel=1.0),
)

THRESHOLD = -2.0  # of rejection; stricter than usual, since a code is often one word
HELD_OUT_ONE_IN = 7  # speakers, for the weights and confidences
CUTS_PER_DIGIT, CUTS_PER_LETTER, CUTS_PER_OTHER = 200, 50, 20  # single words to train on
MARGIN_SECONDS = (-0.03, 0.12)  # of silence left on each side of one
PHRASE_SHARE = 0.3  # of the whole utterances are also heard through another channel
LINE_SHARE = 0.5  # of narrow-band audio has been through a telephone line
PITCH, SLOWING = (0.9, 1.12), (0.8, 2.4)  # factors
COLOUR_DB, SNR_DB, ECHO_SECONDS, ECHO_DB = 6.0, (12.0, 55.0), (0.1, 0.6), (-35.0, -3.0)
RACKET_SHARE, RACKET_SECONDS, RACKET_DB = 0.1, (0.3, 1.2), (-15.0, 6.0)
N_CODES, LONGEST_CODE, SWITCH_CHANCE = 5_000, 10, 0.25  # between letters and digits


def main(
    corpus: Annotated[
        Path | None, Option(metavar="DIR", help="A copy of AN4, with etc/ and wav/.")
    ] = None,
    out: OutFolder = Path("runs/shipped"),
) -> None:
    corpus = corpus or fetch_archive(AN4)
    utterances, lexicon = read_corpus(corpus / "etc" / "an4_train.fileids"), read_lexicon(corpus)
    console.say("Cutting out single words")
    words = cut_words(utterances, lexicon)
    for name, rate in RATES.items():
        console.say(f"Training the {name} model")
        Recognizer(build(utterances, words, lexicon, rate)).save(path := out / f"{name}.kasr")
        print(path)


def read_lexicon(corpus: Path) -> Lexicon:
    """AN4's other words stay in training, so that the machines know what is not a code."""
    an4 = Lexicon.read(corpus / "etc" / "an4.dic")
    return Lexicon(an4.pronunciations | CODE_WORDS.pronunciations)


def build(
    utterances: Sequence[Utterance],
    words: Sequence[Utterance],
    lexicon: Lexicon,
    rate: int,
    settings: Settings = SETTINGS,
) -> Model:
    rng = np.random.default_rng(settings.seed)
    speakers = sorted({str(utterance.speaker) for utterance in utterances})
    pieces = [*draw_words(words, rng), *(u for u in utterances if rng.random() < PHRASE_SHARE)]
    if rate == RATES["telephone"]:
        on_line = {speaker for speaker in speakers if rng.random() < LINE_SHARE}
        utterances = [u.over_telephone() if u.speaker in on_line else u for u in utterances]
    codes = list(random_codes(rng))
    sentences = [lexicon.split(utterance.text or "") for utterance in utterances]
    with tempfile.TemporaryDirectory(prefix="kernelasr-") as folder:
        strangers = record_elsewhere(pieces, rate, Path(folder), rng)
        owners = zip([*utterances, *strangers], [*utterances, *pieces], strict=True)
        held = speakers[HELD_OUT_ONE_IN // 2 :: HELD_OUT_ONE_IN]
        held_out = {utterance for utterance, source in owners if source.speaker in held}
        model = train_model(
            [*utterances, *strangers],
            lexicon,
            NGram.estimate(codes + sentences, 2, lexicon.words),
            replace(settings, front_end=FrontEndSettings(rate=rate)),
            is_held_out=held_out.__contains__,
        )
    hybrid = model.rankers["hybrid"]
    assert hybrid.calibration is not None
    strict = replace(hybrid, calibration=replace(hybrid.calibration, threshold=THRESHOLD))
    ngram = NGram.estimate(codes, 2, CODE_WORDS.words)
    return replace(
        model, lexicon=CODE_WORDS, ngram=ngram, rankers=model.rankers | {"hybrid": strict}
    )


def cut_words(utterances: Sequence[Utterance], lexicon: Lexicon) -> list[Utterance]:
    """Every word as an utterance of its own, with a random part of the silence around it."""

    def cut(utterance: Utterance, hearing: Hearing) -> list[Utterance]:
        text = lexicon.split(utterance.text or "")
        path = hearing.decoder.align(hearing.heard, text)
        starts, ends = path.words.start / FRAMES_PER_SECOND, path.words.end / FRAMES_PER_SECOND
        rng = np.random.default_rng(list(utterance.id.encode()))
        before, after = rng.uniform(*MARGIN_SECONDS, (2, len(starts)))
        # Only silence is trimmed into, or added: a word that touches the next ends where it does.
        before = np.minimum(before, starts - np.append(0, ends[:-1]))
        after = np.minimum(after, np.append(starts[1:], np.inf) - ends)
        return [
            replace(utterance, text=word, start=start, end=end)
            for word, start, end in zip(text, starts - before, ends + after, strict=False)
        ]

    aligner = train_model(utterances, lexicon, None, Settings(machine=MachineSettings("none")))
    cuts = Recognizer(aligner).listen(utterances, cut, decoder="hmm")
    return [word for words in cuts if isinstance(words, list) for word in words]


def draw_words(words: Sequence[Utterance], rng: np.random.Generator) -> Iterator[Utterance]:
    """About equally many of each digit and of each letter, however rare AN4 makes them."""
    counts = Counter(word.text or "" for word in words)
    for word in words:
        text = word.text or ""
        wanted = CUTS_PER_DIGIT if text in DIGITS else CUTS_PER_LETTER
        if text not in CODE_WORDS:
            wanted = min(CUTS_PER_OTHER, counts[text])
        yield from [word] * int(wanted / counts[text] + rng.random())


def record_elsewhere(
    pieces: Sequence[Utterance], rate: int, folder: Path, rng: np.random.Generator
) -> list[Utterance]:
    """Each piece as a file with no speaker, through a room, microphone and noise of its own."""
    recordings = []
    for number, piece in zip(rng.permutation(len(pieces)), pieces, strict=True):
        audio = other_channel(other_voice(piece.audio(), rate, rng), rng)
        if rng.random() < RACKET_SHARE:
            audio = beside_racket(audio, rng)
        if rate == RATES["telephone"] and rng.random() < LINE_SHARE:
            audio = telephone(audio)
        path = folder / f"{number:05}.wav"
        soundfile.write(path, audio.samples, rate, "FLOAT")
        recordings.append(Utterance(path.stem, path, piece.text))
    return recordings


def other_voice(audio: Audio, rate: int, rng: np.random.Generator) -> Audio:
    """Higher or lower, and often slower: people draw out a word that they say on its own."""
    played = Audio(audio.samples, round(audio.rate * rng.uniform(*PITCH))).resampled(rate)
    return Audio(drawn_out(played.samples, rate // 50, rng.uniform(*SLOWING)), rate)


def drawn_out(samples: Floats, step: int, factor: float) -> Floats:
    """Overlap and add the stretches that continue each other best. Loud ones slow down most."""
    padded = np.pad(samples, (2 * step, 4 * step))
    window, peak = np.hanning(2 * step + 1)[:-1], np.abs(samples).max()
    halves, at, position = [np.zeros(step)], 0, float(step)
    while position < len(samples) + 2 * step:
        first = round(position) - step // 2
        sequel = padded[at + step : at + 3 * step]
        at = first + int(np.correlate(padded[first : first + 3 * step], sequel).argmax())
        piece = window * padded[at : at + 2 * step]
        halves[-1:] = halves[-1] + piece[:step], piece[step:]
        position += step / (1 + (factor - 1) * np.sqrt(np.abs(piece).max() / peak))
    return np.concatenate(halves[1:-1]).astype(np.float32)


def other_channel(audio: Audio, rng: np.random.Generator) -> Audio:
    n = len(audio.samples)
    size = 1 << (2 * n).bit_length()
    echo = rng.standard_normal(n) * 1e-3 ** (np.arange(n) / audio.rate / rng.uniform(*ECHO_SECONDS))
    echo *= 10 ** (rng.uniform(*ECHO_DB) / 20) / np.linalg.norm(echo)
    room = 1 + np.fft.rfft(echo, size)
    speech = np.fft.irfft(np.fft.rfft(audio.samples, size) * room * colour(len(room), rng))[:n]
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * colour(len(room), rng) ** 2)[:n]
    noise *= 10 ** (-rng.uniform(*SNR_DB) / 20) * speech.std() / noise.std()
    return Audio((speech + noise).astype(np.float32), audio.rate)


def beside_racket(audio: Audio, rng: np.random.Generator) -> Audio:
    """With a loud noise before or after it, which the models learn to take for silence."""
    noise = synthetic_noise(round(rng.uniform(*RACKET_SECONDS) * audio.rate), rng)
    noise *= 10 ** (rng.uniform(*RACKET_DB) / 20) * audio.samples.std() / noise.std()
    parts = (noise, audio.samples) if rng.random() < 0.5 else (audio.samples, noise)
    return Audio(np.concatenate(parts, dtype=np.float32), audio.rate)


def colour(n_bins: int, rng: np.random.Generator) -> Floats:
    """A random gain for each frequency, which varies faster among the low ones."""
    knots = np.linspace(0, 1, 8) ** 2
    decibels = np.interp(np.linspace(0, 1, n_bins), knots, rng.normal(0, COLOUR_DB, len(knots)))
    return 10 ** (decibels / 20)


def random_codes(rng: np.random.Generator) -> Iterator[list[str]]:
    """Runs of letters and of digits, so that OH is a zero among digits and O among letters."""
    kinds = list(ascii_uppercase), [*DIGITS, "OH"]
    for length in rng.integers(1, LONGEST_CODE + 1, N_CODES):
        runs = rng.integers(2) + np.cumsum(rng.random(length) < SWITCH_CHANCE)
        yield [kinds[run % 2][rng.integers(len(kinds[run % 2]))] for run in runs]


if __name__ == "__main__":
    launch(main)

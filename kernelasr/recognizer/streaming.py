"""Recordings of any length: the detector finds the utterances, and each is decoded as it ends."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike

from kernelasr.detection import Detector, Endpointing, Piece, Splitter
from kernelasr.errors import InputError
from kernelasr.frontend.audio import MAX_CHANNELS, Audio
from kernelasr.frontend.mfcc import is_loud
from kernelasr.recognizer.decoding import Decoder
from kernelasr.recognizer.listening import Hearing, Sound, hear_together
from kernelasr.recognizer.transcript import DECIMALS, Alternative, Transcript

log = logging.getLogger(__name__)

Write = Callable[[str, Hearing], Transcript]  # given the ID

GROUP_SECONDS = 60.0  # of a long file's utterances share normalisation and adaptation,
VOICE_SPREAD = 32.0  # unless they differ by more than one or two voices do
NARROW_SECONDS = 5.0  # a thump is narrow-band too, so only more than this is the wrong channel
MOST_NAMED = 10  # stretches in a warning


class Stream:
    """Takes samples as they come, and gives the transcript of each utterance that has ended.

    Times count from the start of the stream. An utterance's ID is its start and end in seconds.
    """

    def __init__(
        self,
        rate: int,
        decoders: Sequence[Decoder],
        write: Write,
        endpointing: Endpointing | None = None,
        detector: Detector | None = None,
    ) -> None:
        self._scribe = _Scribe(rate, decoders, write)
        self._splitter: Splitter | None = Splitter(int(rate), endpointing, detector)

    def feed(self, chunk: ArrayLike) -> list[Transcript]:
        """Integer or float samples, shaped (n,) or (n, channels). Channels are averaged."""
        splitter, array = self._open(), np.asarray(chunk)
        if isinstance(chunk, bytes | bytearray):
            raise InputError(
                'give samples, not bytes: numpy.frombuffer(chunk, "<i2") reads 16 bits'
            )
        if array.ndim != 1 and not (array.ndim == 2 and 0 < array.shape[1] <= MAX_CHANNELS):
            raise InputError(f"a chunk must be shaped (n,) or (n, channels), not {array.shape}")
        samples = Audio.from_array(array.ravel(), splitter.rate).samples
        mono = samples if array.ndim == 1 else samples.reshape(array.shape).mean(axis=1)
        return self._transcribe(splitter.feed(mono))

    def finish(self) -> list[Transcript]:
        """End the stream, and with it the utterance in progress."""
        splitter, self._splitter = self._open(), None
        return self._transcribe(splitter.finish())

    def run(self, chunks: Iterable[ArrayLike]) -> Iterator[Transcript]:
        """Feed each chunk, and then finish."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.finish()

    def _open(self) -> Splitter:
        if self._splitter is None:
            raise InputError("this stream has finished: start another")
        return self._splitter

    def _transcribe(self, pieces: list[Piece]) -> list[Transcript]:
        return [each for piece in pieces for each in self._scribe.transcribe([piece])]


def transcribe_long(
    id: str, blocks: Iterator[Audio], decoders: Sequence[Decoder], write: Write
) -> Transcript:
    """One transcript for the consecutive blocks of a recording."""
    first = next(blocks)
    scribe, splitter = _Scribe(first.rate, decoders, write), Splitter(first.rate)
    parts: list[Transcript] = []
    group: list[Piece] = []
    for block in chain([first], blocks):
        group += splitter.feed(block.samples)
        if sum(piece.audio.seconds for piece in group) >= GROUP_SECONDS:
            parts += scribe.transcribe(group)
            group = []
    parts += scribe.transcribe(group + splitter.finish())
    if lost := [part.id for part in parts if not part.words]:
        where = " ".join(lost[:MOST_NAMED]) + " ..." * (len(lost) > MOST_NAMED)
        log.warning("%s: speech outside the pattern was left out at %s s", id or "audio", where)
    return joined(id, parts)


def joined(id: str, parts: Sequence[Transcript]) -> Transcript:
    """Consecutive transcripts as one. Each further alternative differs in one of them."""
    spoken = [part for part in parts if part.words]
    if not spoken:  # under a pattern, the best of the rejected guesses remains
        return replace(max(parts, key=attrgetter("confidence"), default=Transcript(id)), id=id)
    best = [part.alternatives[0] for part in spoken]
    swaps = [(i, other) for i, part in enumerate(spoken) for other in part.alternatives[1:]]
    swaps.sort(key=lambda swap: -swap[1].confidence / (best[swap[0]].confidence or 1))
    n_others = max(len(part.alternatives) for part in spoken) - 1
    choices = [best, *([*best[:i], other, *best[i + 1 :]] for i, other in swaps[:n_others])]
    first, *_ = alternatives = tuple({one.text: one for one in map(_in_turn, choices)}.values())
    words = tuple(word for part in spoken for word in part.words)
    rejected = all(part.rejected for part in spoken)
    return Transcript(
        id, words, first.text, first.literal, first.confidence, rejected, alternatives
    )


def _in_turn(parts: Sequence[Alternative]) -> Alternative:
    return Alternative(
        " ".join(part.text for part in parts),
        " ".join(part.literal for part in parts),
        round(math.prod(part.confidence for part in parts), DECIMALS),
    )


class _Scribe:
    """Decodes the pieces of one recording."""

    def __init__(self, rate: int, decoders: Sequence[Decoder], write: Write) -> None:
        self.decoders, self.write = decoders, write
        self.narrow_seconds = 0.0  # by which refused pieces outlast the others
        Sound.of(Audio.from_array([], rate), decoders)  # refuses at once a rate that cannot serve

    def transcribe(self, pieces: Sequence[Piece]) -> list[Transcript]:
        """Those in which any word is heard. Pieces that sound alike share their adaptation."""
        alike: dict[Decoder, dict[int, Sound]] = defaultdict(dict)
        for index, piece in enumerate(pieces):
            if (sound := self._sound(piece)) and not sound.silent:
                alike[sound.decoder][index] = sound
        done = {}
        for sounds in alike.values():
            own = list(sounds.values())
            hearings = hear_together(own, one_speaker=len(own) > 1 and _spread(own) < VOICE_SPREAD)
            for index, hearing in zip(sounds, hearings, strict=True):
                transcript = self.write(_name(pieces[index]), hearing)
                if transcript.alternatives and transcript.alternatives[0].text:
                    done[index] = _delayed(transcript, pieces[index].start)
        return [done[index] for index in sorted(done)]

    def _sound(self, piece: Piece) -> Sound | None:
        try:
            sound = Sound.of(piece.audio, self.decoders)
        except InputError as error:
            self.narrow_seconds += piece.audio.seconds
            if self.narrow_seconds > NARROW_SECONDS:
                raise
            log.warning("%s s was left out: %s", _name(piece), error)
            return None
        self.narrow_seconds -= piece.audio.seconds
        return sound


def _spread(sounds: Sequence[Sound]) -> float:
    """The F ratio of loud cepstra: their variance between the sounds, over that within one."""
    cosines = sounds[0].decoder.model.acoustics.front_end.cosines[:, 1:]
    cepstra = [sound.log_mel[is_loud(sound.log_mel)] @ cosines for sound in sounds]
    frames = np.concatenate(cepstra)
    means = np.concatenate([np.broadcast_to(own.mean(axis=0), own.shape) for own in cepstra])
    ratios = np.linalg.pinv(np.cov(frames - means, rowvar=False)) @ np.cov(means, rowvar=False)
    return float(np.diagonal(ratios).mean()) * len(frames) / (len(sounds) - 1)


def _name(piece: Piece) -> str:
    return f"{piece.start:.2f}-{piece.start + piece.audio.seconds:.2f}"


def _delayed(transcript: Transcript, seconds: float) -> Transcript:
    words = (
        replace(word, start=round(seconds + word.start, 2), end=round(seconds + word.end, 2))
        for word in transcript.words
    )
    return replace(transcript, words=tuple(words))

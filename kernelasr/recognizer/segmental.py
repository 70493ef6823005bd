"""Decoding with no HMM: the kernel machines choose the words and their boundaries."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.frontend.augment import warp_matrix
from kernelasr.frontend.mfcc import is_loud
from kernelasr.frontend.speech import Speech
from kernelasr.hybrid.evidence import Columns, Heard, Verdicts
from kernelasr.hybrid.segmental import Weigher
from kernelasr.language.grammar import Grammar
from kernelasr.language.pattern import Pattern
from kernelasr.recognizer.decoding import LIST_LENGTH, Decoder
from kernelasr.recognizer.model import Model
from kernelasr.search.graph import Graph
from kernelasr.search.hypotheses import Hypotheses
from kernelasr.search.segmental import SegmentSearch, WordTree
from kernelasr.search.viterbi import Beam
from kernelasr.search.vocabulary import Vocabulary

SEGMENTAL, JOINED = "segmental", "joined"
BEAM = Beam(width=9.0, margin=7.0, max_active=100)  # in nats of the weighted total
# Under a pattern or a transcript, the path that leads now may never be able to end.
WIDE_BEAM = Beam(width=18.0, margin=7.0, max_active=400)
WARPS = (1.0, 0.96, 1.04, 0.92, 1.08, 0.88, 1.12, 1.16)  # of the frequencies, for a voice
WARP_FRAMES = 500  # loud frames are enough to choose one
GUESTS = 5  # of the best segmental hypotheses may join the HMM's list


class SegmentalDecoder(Decoder):
    """Of `model.acoustics` it reads the front end, the projection and the tree: no mixtures."""

    def __init__(self, model: Model, name: str = SEGMENTAL, pattern: Pattern | None = None) -> None:
        assert model.segmental is not None
        self.model, self.name, weights = model, name, model.rankers[name].weights
        self.vocabulary = Vocabulary(model.lexicon, model.acoustics.phones)
        self.segmental = model.segmental
        self.weigher = Weigher(model.segmental, self.vocabulary, weights)
        self.panel = self.weigher.panel
        self.beam = BEAM if pattern is None else WIDE_BEAM
        self.warps = [warp_matrix(model.acoustics.front_end.centres_hz, warp) for warp in WARPS]
        words, tied = self.vocabulary.words, model.segmental.classes(model.acoustics.tree)
        self.searcher: SegmentSearch = SegmentSearch(  # type: ignore[assignment]
            self.vocabulary,
            tied,
            WordTree.of(self.vocabulary, tied),
            model.ngram.grammar(words),
            None if pattern is None else pattern.grammar(words),
            weights["language"],
            weights["word count"],
        )

    def hear(self, log_mel: Speech) -> Iterator[Heard]:
        return self.hear_as_it_is(warped(log_mel, self.best_warps(log_mel)))

    def hear_as_it_is(self, log_mel: Speech) -> Iterator[Heard]:
        for frames in self.model.acoustics.features(log_mel).utterances:
            scores = {"regions": self.segmental.frames.log_ratios(frames)}
            yield Heard({"adapted": frames}, scores, adapted=False)

    def best_warps(self, log_mel: Speech) -> list[Floats]:
        """Vocal tract length normalisation: for each utterance, the warp that suits its voice."""
        if log_mel.one_speaker:
            return [self._clearest(log_mel)] * len(log_mel)
        return [self._clearest(Speech.of([frames])) for frames in log_mel.utterances]

    def search(self, heard: Heard, n: int = LIST_LENGTH) -> Hypotheses:
        return self.searcher.best(self.weigher.scores(heard), n, self.beam)

    def align(self, heard: Heard, words: Sequence[str], graph: Graph | None = None) -> Hypotheses:
        only = Grammar.of_sentence([self.vocabulary.number[word] for word in words])
        return replace(self.searcher, pattern=only).best(self.weigher.scores(heard), 1, WIDE_BEAM)

    def columns(self, heard: Heard, hypotheses: Hypotheses, verdicts: Verdicts) -> Columns:
        return super().columns(heard, hypotheses, verdicts) | {
            "duration": self.weigher.durations_of(hypotheses)
        }

    def _clearest(self, voice: Speech) -> Floats:
        loud = np.flatnonzero(is_loud(voice.frames))
        at = loud[:: len(loud) // WARP_FRAMES + 1]

        def clarity(warp: Floats) -> float:
            features = self.model.acoustics.features(voice.with_frames(voice.frames @ warp))
            return self.segmental.clarity(features, at)

        return max(self.warps, key=clarity)


def warped(log_mel: Speech, warps: Sequence[Floats]) -> Speech:
    return log_mel.times(np.array(warps))


class JoinedDecoder(Decoder):
    """The hybrid, whose lists also hold the segmental decoder's best texts."""

    def __init__(self, model: Model, name: str = JOINED, pattern: Pattern | None = None) -> None:
        super().__init__(model, "hybrid", pattern)
        self.guest = SegmentalDecoder(model, pattern=pattern)

    def hear(self, log_mel: Speech) -> Iterator[Heard]:
        for own, other in zip(super().hear(log_mel), self.guest.hear(log_mel), strict=True):
            extra = {"warped": other.views["adapted"], "regions": other.scores["regions"]}
            yield replace(own, views={**own.views, **extra})

    def search(self, heard: Heard, n: int = LIST_LENGTH) -> Hypotheses:
        """New texts get the HMM's boundaries, which the hybrid's machines were trained on."""
        found, views = super().search(heard, n), heard.views
        other = Heard({"adapted": views["warped"]}, {"regions": views["regions"]}, adapted=False)
        texts = [text for text in self.guest.search(other, GUESTS).texts if text not in found.texts]
        return Hypotheses.joined([found, *(self.align(heard, text) for text in texts)])


DECODERS: dict[str, type[Decoder]] = {SEGMENTAL: SegmentalDecoder, JOINED: JoinedDecoder}

"""From log mel energies to ranked hypotheses: adapt, search, rescore."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.frontend.mfcc import with_differences
from kernelasr.frontend.speech import Speech
from kernelasr.hmm.mixtures import Mixtures, Shares
from kernelasr.hybrid.evidence import Columns, Heard, Panel, Verdicts, columns_of
from kernelasr.hybrid.frames import FrameModel
from kernelasr.hybrid.ranking import Ranked
from kernelasr.hybrid.weights import total
from kernelasr.language.pattern import Pattern
from kernelasr.recognizer.acoustics import (
    ALIGNMENT_BEAM,
    crossed_transforms,
    speaker_transform,
    transformed,
)
from kernelasr.recognizer.model import Model
from kernelasr.search.graph import Graph, transcript_graph, word_loop
from kernelasr.search.hypotheses import Hypotheses
from kernelasr.search.viterbi import Beam, Search
from kernelasr.search.vocabulary import Vocabulary

LIST_LENGTH = 50
LANGUAGE_WEIGHT = 14.0  # in the search, against a frame's log likelihood
FRAME_WEIGHTS = {"hmm": 0.45, "frames": 1.2}  # in the search, where a model has both
LEAST_LOG_RATIO = -7.0  # a frame model is too sure that a rare word was not said
LEAST_SPEAKER_FRAMES = 500  # with less of a speaker, adaptation learns nothing
# A search that only has to tell which states a speaker's frames are in scores every other frame.
# Cheap words let it keep a narrow beam, since a path pays for a word as it enters it.
ROUGH_STRIDE, ROUGH_LANGUAGE_WEIGHT, ROUGH_BEAM = 2, 7.0, Beam(width=70.0, max_active=300)
BEAM = Beam(width=175.0, margin=100.0, max_active=1200)  # only many words fill it
UNADAPTED_BEAM = replace(BEAM, width=190.0)  # a voice that the model does not fit strays further


class Decoder:
    """One model made ready for one pattern. It changes no state, so threads can share it."""

    rescorer: Callable[[Sequence[str]], float] | None = None  # replaces the n-gram's scores
    unrestricted: "Decoder | None" = None  # under a pattern, the same decoder without it

    def __init__(self, model: Model, name: str = "hybrid", pattern: Pattern | None = None) -> None:
        self.model, self.name = model, name
        self.vocabulary = Vocabulary(model.lexicon, model.acoustics.phones)
        self.frames = model.frames if name == "hybrid" else None
        self.panel = Panel(model.judges if name == "hybrid" else (), self.vocabulary)
        words, tied = self.vocabulary.words, model.acoustics.tree.tied
        language = model.ngram.grammar(words)
        allowed = None if pattern is None else pattern.grammar(words)
        wanted = None if allowed is None else np.unique(allowed.words).tolist()
        graph = word_loop(self.vocabulary, tied, language.unigram_scores(len(words)), wanted)
        states = tied[graph.triphones].ravel()
        self.searcher = Search(self.vocabulary, graph, states, language, allowed, LANGUAGE_WEIGHT)

    def decode(self, log_mel: Speech, n: int = LIST_LENGTH) -> Iterator[Ranked]:
        return (self.rank(heard, self.search(heard, n)) for heard in self.hear(log_mel))

    def hear(self, log_mel: Speech) -> Iterator[Heard]:
        """Score each utterance's frames, after adapting to the speaker if they share one."""
        acoustics = self.model.acoustics
        cepstra = acoustics.front_end.cepstra(log_mel)
        features, mixtures = acoustics.projected(cepstra), acoustics.mixtures
        enough = log_mel.one_speaker and len(features.frames) >= LEAST_SPEAKER_FRAMES
        if enough and acoustics.adapted is not None:
            features, mixtures = self._adapt(features, acoustics.adapted), acoustics.adapted
        adapted = mixtures is acoustics.adapted or acoustics.voice is not None
        views = {"adapted": features.utterances}
        if any(judge.view == "mfcc" for judge in self.panel.judges):
            views["mfcc"] = with_differences(cepstra).utterances
        for index, frames in enumerate(views["adapted"]):
            own = {name: view[index] for name, view in views.items()}
            yield Heard(own, _scores(frames, mixtures, self.frames), adapted)

    def search(self, heard: Heard, n: int = LIST_LENGTH) -> Hypotheses:
        beam = BEAM if heard.adapted else UNADAPTED_BEAM
        return self.searcher.best(_combined(heard.scores), n, beam)

    def align(self, heard: Heard, words: Sequence[str], graph: Graph | None = None) -> Hypotheses:
        """The one best path through `words`, or none if the audio is too short for them."""
        numbers = [self.vocabulary.number[word] for word in words]
        graph = graph or transcript_graph(self.vocabulary, numbers)
        states = self.model.acoustics.tree.tied[graph.triphones].ravel()
        search = Search(self.vocabulary, graph, states, self.searcher.language, None, 1.0)
        return search.best(_combined(heard.scores), 1, ALIGNMENT_BEAM)

    def rank(self, heard: Heard, hypotheses: Hypotheses) -> Ranked:
        if self.rescorer is not None:
            scores = np.array([self.rescorer(text) for text in hypotheses.texts])
            hypotheses = replace(hypotheses, language=scores)
        verdicts = self.panel.verdicts(heard, hypotheses)
        columns = self.columns(heard, hypotheses, verdicts)
        weights = self.model.rankers[self.name].weights
        return Ranked(heard, hypotheses, verdicts, columns, total(columns, weights))

    def columns(self, heard: Heard, hypotheses: Hypotheses, verdicts: Verdicts) -> Columns:
        return columns_of(heard, hypotheses, verdicts)

    def _adapt(self, features: Speech, mixtures: Mixtures) -> Speech:
        """Two rounds of guessing the states and fitting fMLLR to the guess."""
        states = self._guess(features, self.model.acoustics.mixtures, None)
        roughly = transformed(features, speaker_transform(mixtures, features.frames, states))
        states = self._guess(roughly, mixtures, self.frames)
        return transformed(features, crossed_transforms(mixtures, features, states))

    def _guess(self, features: Speech, mixtures: Mixtures, model: FrameModel | None) -> Shares:
        """The states of a quick search; silence where it finds no path."""
        states = np.zeros(len(features.frames), np.int32)
        searcher = replace(self.searcher, weight=ROUGH_LANGUAGE_WEIGHT)
        for frames, start in zip(features.utterances, features.bounds, strict=False):
            scores = _combined(_scores(frames, mixtures, model, ROUGH_STRIDE))
            scores = scores.repeat(ROUGH_STRIDE, axis=0)[: len(frames)]
            for path in searcher.best(scores, 1, ROUGH_BEAM).states:
                states[start : start + len(path)] = path
        return Shares.of_path(states)


def _scores(
    frames: Floats, mixtures: Mixtures, model: FrameModel | None, stride: int = 1
) -> dict[str, Floats]:
    scores = {"hmm": mixtures.log_likelihoods(frames[::stride])}
    if model is not None:
        scores["frames"] = np.maximum(model.log_ratios(frames, stride), LEAST_LOG_RATIO)
    return scores


def _combined(scores: Mapping[str, Floats]) -> Floats:
    if len(scores) == 1:
        return scores["hmm"]
    return FRAME_WEIGHTS["hmm"] * scores["hmm"] + FRAME_WEIGHTS["frames"] * scores["frames"]

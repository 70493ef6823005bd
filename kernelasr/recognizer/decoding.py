"""From log mel energies to ranked hypotheses: adapt, search, rescore."""

from collections.abc import Iterator, Sequence

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.frontend.mfcc import differences, project
from kernelasr.frontend.speech import Speech
from kernelasr.hmm.mixtures import Shares
from kernelasr.hmm.transforms import apply_affine
from kernelasr.hybrid.evidence import Heard, Panel
from kernelasr.hybrid.ranking import Ranked
from kernelasr.hybrid.weights import total
from kernelasr.language.pattern import Pattern
from kernelasr.recognizer.acoustics import ALIGNMENT_BEAM, speaker_transform
from kernelasr.recognizer.model import Model
from kernelasr.search.graph import Graph, transcript_graph, word_loop
from kernelasr.search.hypotheses import Hypotheses
from kernelasr.search.viterbi import Beam, Search
from kernelasr.search.vocabulary import Vocabulary

LIST_LENGTH = 50
LANGUAGE_WEIGHT = 14.0  # in the search, against a frame's log likelihood
FRAME_WEIGHTS = {"hmm": 0.4, "frames": 1.3}  # in the search, where a model has both
ROUGH_BEAM = Beam(width=110.0, max_active=300)  # enough to tell the states of a speaker's frames
BEAM = Beam(width=150.0, margin=120.0, max_active=1200)  # only many words fill it
PATTERN_WIDENING = 2.0  # under a pattern, the path that leads now may never be able to end


class Decoder:
    """One model made ready for one pattern. It changes no state, so threads can share it."""

    def __init__(self, model: Model, name: str = "hybrid", pattern: Pattern | None = None) -> None:
        self.model, self.name = model, name
        self.vocabulary = Vocabulary(model.lexicon, model.acoustics.phones)
        self.frames = model.frames if name == "hybrid" else None
        self.panel = Panel(model.judges if name == "hybrid" else (), self.vocabulary)
        self.beam = BEAM if pattern is None else Beam(PATTERN_WIDENING * BEAM.width, BEAM.margin)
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
        features, transform = acoustics.projected(cepstra), None
        if log_mel.one_speaker and acoustics.adapted is not None:
            transform = speaker_transform(acoustics.adapted, features.frames, self._guess(features))
            features = features.with_frames(apply_affine(features.frames, transform))
        views = {"adapted": features.utterances}
        if any(judge.view == "mfcc" for judge in self.panel.judges):
            views["mfcc"] = project(cepstra, differences(cepstra.frames.shape[1])).utterances
        mixtures = acoustics.mixtures_for(transform)
        for index, frames in enumerate(views["adapted"]):
            scores = {"hmm": mixtures.log_likelihoods(frames)}
            if self.frames is not None:
                scores["frames"] = self.frames.log_ratios(frames)
            own = {name: view[index] for name, view in views.items()}
            yield Heard(own, scores, adapted=transform is not None or acoustics.voice is not None)

    def search(self, heard: Heard, n: int = LIST_LENGTH) -> Hypotheses:
        return self.searcher.best(_search_scores(heard), n, self.beam)

    def align(self, heard: Heard, words: Sequence[str], graph: Graph | None = None) -> Hypotheses:
        """The one best path through `words`, or none if the audio is too short for them."""
        numbers = [self.vocabulary.number[word] for word in words]
        graph = graph or transcript_graph(self.vocabulary, numbers)
        states = self.model.acoustics.tree.tied[graph.triphones].ravel()
        search = Search(self.vocabulary, graph, states, self.searcher.language, None, 1.0)
        return search.best(_search_scores(heard), 1, ALIGNMENT_BEAM)

    def rank(self, heard: Heard, hypotheses: Hypotheses) -> Ranked:
        columns = self.panel.columns(heard, hypotheses)
        weights = self.model.rankers[self.name].weights
        return Ranked(heard, hypotheses, columns, total(columns, weights))

    def _guess(self, features: Speech) -> Shares:
        """The states of a quick search with the unadapted model; silence where it finds no path."""
        states = np.zeros(len(features.frames), np.int32)
        for frames, start in zip(features.utterances, features.bounds, strict=False):
            scores = self.model.acoustics.mixtures.log_likelihoods(frames)
            for path in self.searcher.best(scores, 1, ROUGH_BEAM).states:
                states[start : start + len(path)] = path
        return Shares.of_path(states)


def _search_scores(heard: Heard) -> Floats:
    if len(heard.scores) == 1:
        return heard.scores["hmm"]
    hmm, frames = (FRAME_WEIGHTS[name] * heard.scores[name] for name in ("hmm", "frames"))
    return hmm + frames

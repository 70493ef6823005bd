"""Decoding with no HMM: the kernel machines choose the words and their boundaries."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kernelasr.frontend.speech import Speech
from kernelasr.hybrid.evidence import Heard
from kernelasr.hybrid.ranking import Ranked
from kernelasr.hybrid.segmental import Scorer
from kernelasr.hybrid.weights import total
from kernelasr.language.grammar import Grammar
from kernelasr.language.pattern import Pattern
from kernelasr.recognizer.decoding import LIST_LENGTH, PATTERN_WIDENING, Decoder
from kernelasr.recognizer.model import Model
from kernelasr.search.graph import Graph
from kernelasr.search.hypotheses import Hypotheses
from kernelasr.search.segmental import SegmentSearch, WordTree
from kernelasr.search.viterbi import Beam
from kernelasr.search.vocabulary import Vocabulary

SEGMENTAL = "segmental"
BEAM = Beam(width=18.0, margin=10.0, max_active=50)  # in nats of the weighted total


class SegmentalDecoder(Decoder):
    """Of `model.acoustics` it reads the front end, the projection and the tree: no mixtures."""

    def __init__(self, model: Model, name: str = SEGMENTAL, pattern: Pattern | None = None) -> None:
        assert model.segmental is not None
        self.model, self.name, self.weights = model, name, model.rankers[name].weights
        self.vocabulary = Vocabulary(model.lexicon, model.acoustics.phones)
        self.regions = model.segmental.frames
        self.scorer = Scorer(model.segmental, self.vocabulary, self.weights)
        self.panel = self.scorer.panel
        self.beam = BEAM if pattern is None else replace(BEAM, width=PATTERN_WIDENING * BEAM.width)
        words, tied = self.vocabulary.words, model.acoustics.tree.tied
        self.stacks = SegmentSearch(
            self.vocabulary,
            tied,
            WordTree.of(self.vocabulary, tied),
            model.ngram.grammar(words),
            None if pattern is None else pattern.grammar(words),
            self.weights["language"],
            self.weights["word count"],
        )

    def hear(self, log_mel: Speech) -> Iterator[Heard]:
        for frames in self.model.acoustics.features(log_mel).utterances:
            scores = {"regions": self.regions.log_ratios(frames)}
            yield Heard({"adapted": frames}, scores, adapted=False)

    def search(self, heard: Heard, n: int = LIST_LENGTH) -> Hypotheses:
        return self.stacks.best(self.scorer.scores(heard), n, self.beam)

    def align(self, heard: Heard, words: Sequence[str], graph: Graph | None = None) -> Hypotheses:
        only = Grammar.of_sentence([self.vocabulary.number[word] for word in words])
        beam = replace(BEAM, width=PATTERN_WIDENING * BEAM.width)
        return replace(self.stacks, pattern=only).best(self.scorer.scores(heard), 1, beam)

    def rank(self, heard: Heard, hypotheses: Hypotheses) -> Ranked:
        columns = self.panel.columns(heard, hypotheses)
        columns["duration"] = self.scorer.duration_column(hypotheses)
        return Ranked(heard, hypotheses, columns, total(columns, self.weights))

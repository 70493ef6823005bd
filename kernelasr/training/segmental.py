"""Train the segmental decoder, in rounds that add the wrong segments which it proposes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.frontend.speech import Speech
from kernelasr.hmm.mixtures import Shares
from kernelasr.hybrid.segmental import TICK, Segmental
from kernelasr.language.ngram import NGram
from kernelasr.parallel import each
from kernelasr.recognizer.decoding import Decoder
from kernelasr.recognizer.model import Model, Ranker
from kernelasr.recognizer.segmental import JOINED, SEGMENTAL, SegmentalDecoder, warped
from kernelasr.search.hypotheses import Hypotheses, Spans
from kernelasr.search.segmental import region_codes
from kernelasr.search.vocabulary import Vocabulary
from kernelasr.training.batches import Batch, sample
from kernelasr.training.passes import Aligned
from kernelasr.training.rankers import fit_ranker
from kernelasr.training.rivals import RIVAL_LIST_LENGTH, Segments, segments_of
from kernelasr.training.settings import MachineSettings, Settings
from kernelasr.training.sources import WANTED_FRAMES, Sources

# The augmented speech for each round, against the amount that the rescorer's machines get.
FIRST_EFFORT, REHEARSAL_EFFORT, FINAL_EFFORT = 0.1, 0.25, 1.5
FIRST_STRIDE = 2  # the first machines err so often that one batch in this many shows enough
LONGEST_QUANTILE = 0.998  # of the phones in training fit the longest segment
MAX_FRAMES = 80  # in a phone, whatever a bad alignment says
DURATION_BLUR = 0.2  # the spread of a duration's logarithm
DURATION_PRIOR = 10  # examples' worth of all phones' durations, added to each phone's own

# Each column's usual weight, and how far from it a fit is expected to move.
USUAL_WEIGHTS = {
    "regions": (0.055, 0.015),
    "duration": (0.3, 0.1),
    "language": (1.0, 0.2),
    "word count": (1.8, 0.7),
    "phone count": (0.6, 0.3),
    "phone": (0.4, 0.1),
    "phone prior": (0.0, 0.1),
    "word": (0.4, 0.15),
    "word prior": (-0.1, 0.1),
}


@dataclass(frozen=True)
class _Item:
    regions: Aligned  # with no fMLLR, and each phone cut into its three regions
    truths: list[Hypotheses]  # by utterance, the HMM's alignment of the transcript


@dataclass(frozen=True)
class _WarpedBatch(Batch):
    warps: Sequence[Floats] = ()  # by utterance

    def log_mel(self) -> Speech:
        return warped(super().log_mel(), self.warps)


def train_segmental(
    model: Model,
    known: Sequence[Batch],
    held_out: Sequence[Batch],
    ngram: NGram,
    settings: Settings,
) -> Model:
    """`model` with the segmental decoder added.

    The first two rounds and `ngram` know nothing of `held_out`, on which the weights are fitted.
    """
    known = sample(known, WANTED_FRAMES["softmax"])
    aligner = Decoder(model, "hmm")
    items = list(each(partial(_align, aligner), [*known, *held_out]))
    rounds = _Rounds(replace(model, ngram=ngram), aligner.vocabulary, items, settings)

    # A model that has had time to learn the training voices would find them all clear as they are.
    first = SegmentalDecoder(rounds.train(items[: len(known)], FIRST_EFFORT))
    items = list(each(partial(_normalised, first), items))
    rounds.add_rivals(first, items[: len(known) : FIRST_STRIDE])

    rehearsal = rounds.train(items[: len(known)], REHEARSAL_EFFORT)
    rounds.add_rivals(SegmentalDecoder(rehearsal), items)
    ranker = fit_ranker(rehearsal, SEGMENTAL, held_out, _usual(rehearsal), SegmentalDecoder)

    final = rounds.train(items, FINAL_EFFORT)
    weights = final.rankers[SEGMENTAL].weights  # a judge that the rehearsal lacked keeps its usual
    ranker = replace(ranker, weights={k: ranker.weights.get(k, v) for k, v in weights.items()})
    rankers = {**model.rankers, SEGMENTAL: ranker, JOINED: model.rankers["hybrid"]}
    return replace(model, segmental=final.segmental, rankers=rankers)


class _Rounds:
    """Holds the segments found so far. The first round has only the true ones."""

    def __init__(
        self, model: Model, vocabulary: Vocabulary, items: Sequence[_Item], settings: Settings
    ) -> None:
        self.model = model
        truths = [truth for item in items for truth in item.truths]
        phones = Spans.joined([truth.phones for truth in truths], [1] * len(truths))
        self.durations = duration_table(phones, len(vocabulary.phones))
        segments = replace(settings.segments, units=("phone", "word"), view="adapted")
        machine = settings.machine
        machine = replace(machine, kind="softmax") if machine.kind == "none" else machine
        self.sources = Sources(
            replace(settings, segments=segments, machine=machine), vocabulary, beside_hmm=False
        )
        # For settings that give the rescorer no model of frames, which this search cannot lack.
        only_frames = replace(settings, segments=replace(segments, units=()))
        self.spare = Sources(
            replace(only_frames, machine=MachineSettings()), vocabulary, beside_hmm=False
        )
        self.cutters = list(self.sources.cutters.values())
        for item in items:
            stem, pairs = item.regions.batch.stem, zip(item.truths, item.truths, strict=True)
            self.sources.segments[stem] = segments_of(self.cutters, pairs)
            self.spare.segments[stem] = []

    def train(self, items: Sequence[_Item], effort: float) -> Model:
        aligned = [item.regions for item in items]
        trained = self.sources.train(self.model, aligned, effort)
        frames = trained.frames or self.spare.train(self.model, aligned, effort).frames
        assert frames is not None
        model = replace(self.model, segmental=Segmental(frames, self.durations, trained.judges))
        ranker = Ranker({name: centre for name, (centre, _) in _usual(model).items()})
        return replace(model, rankers={SEGMENTAL: ranker})

    def add_rivals(self, decoder: SegmentalDecoder, items: Sequence[_Item]) -> None:
        def find(item: _Item) -> list[Segments]:
            hearings = decoder.hear_as_it_is(item.regions.batch.log_mel())
            pairs = (
                (truth, decoder.search(heard, RIVAL_LIST_LENGTH) if len(truth) else truth)
                for heard, truth in zip(hearings, item.truths, strict=True)
            )
            return segments_of(self.cutters, pairs)

        for item, found in zip(items, each(find, items), strict=True):
            stem = item.regions.batch.stem
            self.sources.segments[stem] = list(map(_added, self.sources.segments[stem], found))


def duration_table(phones: Spans, n_phones: int) -> Floats:
    """(longest, n_phones) the log of each phone's smoothed histogram of lengths in ticks."""
    lengths = (phones.end - phones.start).clip(max=MAX_FRAMES) / TICK
    ticks = np.arange(1, np.ceil(np.quantile(lengths, LONGEST_QUANTILE)) + 1)
    seen, which = np.unique(lengths, return_inverse=True)
    counts = np.zeros((len(seen), n_phones))
    np.add.at(counts, (which, phones.label), 1)
    blur = 1 / (1 + (np.log(ticks[:, None] / seen) / DURATION_BLUR) ** 2) ** 2
    table = blur / blur.sum(axis=0) @ counts
    table += DURATION_PRIOR * table.sum(axis=1, keepdims=True) / table.sum()
    return np.log(table / table.sum(axis=0)).astype(np.float32)


def _align(aligner: Decoder, batch: Batch) -> _Item:
    vocabulary, truths, parts = aligner.vocabulary, [], []
    hearings = aligner.hear(batch.log_mel())
    for heard, words, first in zip(
        hearings, batch.transcripts, batch.bounds.tolist(), strict=False
    ):
        truth = aligner.align(heard, [vocabulary.words[word] for word in words])
        codes = region_codes(vocabulary, truth.words.label, truth.phones, truth.states.shape)
        shares = Shares.of_path(codes.ravel())
        parts.append(shares._replace(frames=shares.frames + first))
        truths.append(truth)
    return _Item(Aligned(batch, Shares(*map(np.concatenate, zip(*parts, strict=True)))), truths)


def _normalised(decoder: SegmentalDecoder, item: _Item) -> _Item:
    batch = item.regions.batch
    batch = _WarpedBatch(**vars(batch), warps=decoder.best_warps(batch.log_mel()))
    return replace(item, regions=replace(item.regions, batch=batch))


def _added(old: Segments, new: Segments) -> Segments:
    rivals = new.spans[np.flatnonzero(~new.true)]
    spans = Spans.joined([old.spans, rivals], [0, 0])
    return Segments(spans, np.append(old.true, np.zeros(len(rivals), bool)))


def _usual(model: Model) -> dict[str, tuple[float, float]]:
    """A corpus of one word may have no judge of words."""
    assert model.segmental is not None
    absent = {"phone", "word"} - {judge.unit for judge in model.segmental.judges}
    return {
        name: usual
        for name, usual in USUAL_WEIGHTS.items()
        if name.removesuffix(" prior") not in absent
    }

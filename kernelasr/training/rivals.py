"""The segments that a judge learns from: true ones, and those of competing hypotheses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kernelasr.arrays import Bools, Ints
from kernelasr.hybrid.evidence import Heard
from kernelasr.hybrid.units import Cutter
from kernelasr.recognizer.decoding import Decoder
from kernelasr.search.hypotheses import Hypotheses, Spans
from kernelasr.training.passes import Aligned

RIVAL_LIST_LENGTH = 30
# By its overlap with the nearest true segment (intersection over union), a rival segment is
# another example of that unit, or of no unit, or too doubtful to use.
SAME_OVERLAP, WRONG_OVERLAP = 0.8, 0.7
WRONG = -1


@dataclass(frozen=True)
class Segments:
    """Of one batch and unit. `spans.owner` is the utterance, and times count from its start."""

    spans: Spans  # labelled by the cutter's names, or WRONG
    true: Bools  # (n_spans,) from the transcript's own alignment


def find_segments(
    decoder: Decoder, cutters: Sequence[Cutter], rivals: bool, item: Aligned
) -> list[Segments]:
    """For each cutter, the segments of a batch."""
    acoustics, words = decoder.model.acoustics, decoder.vocabulary.words
    mixtures = acoustics.mixtures_for(item.transform)
    pairs = []
    utterances = item.features(acoustics).utterances
    for frames, transcript, graph in zip(
        utterances, item.batch.transcripts, item.batch.graphs(), strict=True
    ):
        heard = Heard({}, {"hmm": mixtures.log_likelihoods(frames)}, item.transform is not None)
        truth = decoder.align(heard, [words[word] for word in transcript], graph)
        others = decoder.search(heard, RIVAL_LIST_LENGTH) if rivals and len(truth) else truth
        pairs.append((truth, others))
    return segments_of(cutters, pairs)


def segments_of(
    cutters: Sequence[Cutter], pairs: Iterable[tuple[Hypotheses, Hypotheses]]
) -> list[Segments]:
    """For each cutter, the segments of a batch, from each utterance's truth and its rivals."""
    found: list[list[tuple[Spans, Bools]]] = [[] for _ in cutters]
    for truth, others in pairs:
        for cutter, parts in zip(cutters, found, strict=True):
            parts.append(_labelled(cutter, truth, others))
    return [
        Segments(
            Spans.joined([spans for spans, _ in parts], [1] * len(parts)),
            np.concatenate([true for _, true in parts]),
        )
        for parts in found
    ]


def _labelled(cutter: Cutter, truth: Hypotheses, others: Hypotheses) -> tuple[Spans, Bools]:
    true, rivals = cutter.cut(truth)[0], cutter.cut(others)[0]
    stride = truth.states.shape[1] + 1
    fresh = np.setdiff1d(rivals.start * stride + rivals.end, true.start * stride + true.end)
    start, end = np.divmod(fresh, stride)
    label, usable = label_spans(true, start, end)
    columns = (true.label, label), (true.start, start), (true.end, end)
    label, start, end = (np.append(own, theirs[usable]) for own, theirs in columns)
    return Spans(np.zeros_like(label), label, start, end), np.arange(len(label)) < len(true)


def label_spans(true: Spans, start: Ints, end: Ints) -> tuple[Ints, Bools]:
    """The label that each span deserves, and whether that is clear enough to train on."""
    if not len(true):
        return np.full(len(start), WRONG), np.ones(len(start), bool)
    shared = np.minimum(end[:, None], true.end) - np.maximum(start[:, None], true.start)
    covered = np.maximum(end[:, None], true.end) - np.minimum(start[:, None], true.start)
    overlap, nearest = (shared / covered).max(axis=1), (shared / covered).argmax(axis=1)
    same = overlap >= SAME_OVERLAP
    return np.where(same, true.label[nearest], WRONG), same | (overlap < WRONG_OVERLAP)

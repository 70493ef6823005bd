"""What each knowledge source says about each hypothesis, as named columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernelasr.arrays import Floats
from kernelasr.hybrid.judge import OTHER, Judge
from kernelasr.hybrid.units import UNITS, Cutter
from kernelasr.search.hypotheses import Hypotheses, Spans
from kernelasr.search.vocabulary import Vocabulary

Columns = dict[str, Floats]  # each (n_hypotheses,)

LEAST_LOG_POSTERIOR = -8.0  # no machine is trusted to be surer than this
OTHER_SHARE = -4.0  # the log chance that a segment judged OTHER is a real unit after all


@dataclass(frozen=True)
class Heard:
    """One utterance as the models hear it."""

    views: Mapping[str, Floats]  # frames (n_frames, n_values), by the name that a Judge asks for
    scores: Mapping[str, Floats]  # (n_frames, n_states), by source: "hmm" and perhaps "frames"
    adapted: bool


class Verdict(NamedTuple):
    """What one judge says of its segments in a list of hypotheses."""

    spans: Spans
    log_posteriors: Floats  # of each one's label
    log_priors: Floats


Verdicts = dict[str, Verdict]  # by unit


class Panel:
    """The judges of a model, ready for one vocabulary."""

    def __init__(self, judges: Sequence[Judge], vocabulary: Vocabulary) -> None:
        self.judges = sorted(judges, key=lambda judge: list(UNITS).index(judge.unit))
        self.cutters = [Cutter(judge.unit, vocabulary) for judge in self.judges]
        self.classes = []  # by judge, the class of each of its cutter's names, or -1
        for judge, cutter in zip(self.judges, self.cutters, strict=True):
            numbers = {name: number for number, name in enumerate(judge.classes)}
            self.classes.append(np.array([numbers.get(name, -1) for name in cutter.names]))

    def verdicts(self, heard: Heard, hypotheses: Hypotheses) -> Verdicts:
        """Ask each judge, from the smallest unit to the largest.

        A label may also be right when the judge says OTHER, as far as the next smaller unit
        agrees. That is the only way for a label that the judge has no class for.
        """
        verdicts = {}
        by_phone = np.zeros(len(hypotheses.phones))  # the last judge's word, at its first phone
        for judge, cutter, classes in zip(self.judges, self.cutters, self.classes, strict=True):
            spans, first = cutter.cut(hypotheses)
            table = judge.log_posteriors(heard.views[judge.view], spans.start, spans.end)
            labels = classes[spans.label]
            own = np.where(labels >= 0, table[np.arange(len(spans)), labels], -np.inf)
            if OTHER in judge.classes:
                parts = np.add.reduceat(by_phone, first)
                own = np.logaddexp(own, table[:, judge.classes.index(OTHER)] + OTHER_SHARE + parts)
            own = np.logaddexp(own, LEAST_LOG_POSTERIOR)
            priors = np.where(labels >= 0, judge.log_priors[labels], judge.log_priors.min())
            verdicts[judge.unit] = Verdict(spans, own, priors)
            by_phone[:] = 0
            by_phone[first] = own
        return verdicts


def columns_of(heard: Heard, hypotheses: Hypotheses, verdicts: Verdicts) -> Columns:
    n, columns = len(hypotheses), {}
    for name, scores in heard.scores.items():
        cells = hypotheses.states + np.arange(0, scores.size, scores.shape[1])
        columns[name] = scores.take(cells).sum(axis=1, dtype=np.float64)
    columns["language"] = hypotheses.language
    columns["word count"] = np.bincount(hypotheses.words.owner, minlength=n)
    columns["phone count"] = np.bincount(hypotheses.phones.owner, minlength=n)
    for unit, (spans, log_posteriors, log_priors) in verdicts.items():
        columns[unit] = np.bincount(spans.owner, log_posteriors, n)
        columns[f"{unit} prior"] = np.bincount(spans.owner, log_priors, n)
    return columns

"""How sure the recognizer is of its best hypothesis, and whether to reject it."""

from dataclasses import dataclass, field

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.hybrid.clues import Clues, log_odds, text_sounds, word_clues
from kernelasr.hybrid.ranking import Ranked

USUAL_FREE_LEAD = 4.0  # nats; a pattern that only puts a mistake right seldom costs more


@dataclass(frozen=True)
class Logistic:
    """Log odds as a weighted sum of named clues."""

    weights: dict[str, float] = field(default_factory=lambda: {"list": 1.0})
    bias: float = 0.0

    def __call__(self, clues: Clues) -> Floats:
        terms = (weight * clues[name] for name, weight in self.weights.items() if name in clues)
        return sum(terms, np.full(len(clues["list"]), self.bias))


@dataclass(frozen=True)
class Calibration:
    """Fitted on held-out speakers. The defaults trust the list and reject only silence."""

    word: Logistic = Logistic()  # that a word is right
    text: Logistic = Logistic()  # that all the words are, if the speech fits the grammar
    genuine: Logistic | None = None  # that a word was said, and is not just the nearest allowed
    threshold: float = 0.0  # the least `grammar_odds` that are accepted


@dataclass(frozen=True)
class Assessment:
    words: Floats  # the chance that each word of the best hypothesis is right
    texts: Floats  # the chance that each hypothesis is right as a whole
    sounds: Ints  # for each hypothesis, the first that sounds the same
    rejected: bool


def assess(calibration: Calibration | None, ranked: Ranked, free_lead: float = 0.0) -> Assessment:
    """Of a list that holds at least one hypothesis.

    Under a pattern, `free_lead` is how many nats better the speech is explained without it.
    """
    calibration, posteriors = calibration or Calibration(), ranked.posteriors
    sounds, best = text_sounds(ranked.hypotheses), ranked.order[0]
    if not len(ranked.best.words):
        return Assessment(np.zeros(0), posteriors, sounds, rejected=True)
    clues = word_clues(ranked)
    words = chance(calibration.word(clues))

    # The best sound gets its calibrated chance. Its rivals keep their odds against it, as far as
    # they fit in what is left: the rest is the chance that the list lacks the answer.
    is_best = sounds == sounds[best]
    share = posteriors[is_best].sum()
    right = chance(calibration.text(text_clues(share, words)))[0]
    rivals = min(right / share, (1 - right) / max(1 - share, np.finfo(float).eps))
    texts = posteriors * np.where(is_best, right / share, rivals)
    if calibration.genuine is None:
        return Assessment(words, texts, sounds, rejected=False)
    odds = grammar_odds(calibration.genuine(clues)) - max(free_lead - USUAL_FREE_LEAD, 0)
    margin = odds - calibration.threshold
    return Assessment(words, texts * chance(np.array(margin)), sounds, rejected=margin < 0)


def text_clues(share: float, words: Floats) -> Clues:
    """From the best sound's share of the list, and its words' chances."""
    return {"list": log_odds(np.array([share])), "words": log_odds(words.prod(keepdims=True))}


def grammar_odds(genuine: Floats) -> float:
    """The log odds that the speech fits the grammar, from those that each word is genuine.

    Speech that does not fit has, equally often, one stray word or nothing but stray words.
    """
    one_stray = np.logaddexp.reduce(-genuine) - np.log(len(genuine))
    return float(np.log(2) - np.logaddexp(one_stray, -genuine.sum()))


def chance(odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -odds))

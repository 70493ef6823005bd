"""Fit confidences and the threshold of rejection on held-out speakers."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from kernelasr.arrays import Bools, Floats, Ints
from kernelasr.hybrid.clues import Clues, nearest_words, text_sounds, word_clues, word_sounds
from kernelasr.hybrid.confidence import Calibration, Logistic, chance, grammar_odds, text_clues
from kernelasr.hybrid.ranking import Ranked
from kernelasr.hybrid.units import UNITS
from kernelasr.language.grammar import Grammar
from kernelasr.recognizer.decoding import Decoder
from kernelasr.scoring import word_errors

# Each weight's usual value, and how far from it a fit is expected to move. The usual bias is the
# log odds of a word whose clues are average. The prior carries the fit when errors are few.
Prior = Mapping[str, tuple[float, float]]
WORD_PRIOR = {"bias": (3.5, 1.5), "list": (0.45, 0.15), "misfit": (-0.4, 0.3)}
TEXT_PRIOR = {"bias": (1.5, 1.5), "list": (0.2, 0.2), "words": (0.7, 0.3)}
GENUINE_PRIOR = {
    "bias": (0.0, 2.0),
    "misfit": (-1.0, 0.7),
    "stretch": (-2.0, 0.1),
    "haste": (-1.5, 0.03),
    # Held-out speakers flatter the judges, which also doubt a right word in a new accent.
    **dict.fromkeys(UNITS, (-0.55, 0.02)),
    # Impostors seldom leave speech to a pause, as foreign words do.
    "frames pause gap": (-0.9, 0.03),
    "hmm pause gap": (-0.45, 0.02),
}

ALLOWED_SHARES = (1.0, 0.3)  # of the unspoken words, in turn, are left to an impostor
IMPOSTOR_LIST_LENGTH = 5
USUAL_THRESHOLD = -3.0  # far more speech fits the grammar than does not
FALSE_REJECTIONS = 0.02  # the threshold is lowered if it would reject more held-out speech
CAUTION = 20.0  # it is lowered further by this over the number of held-out utterances


def calibrate(decoder: Decoder, lists: Sequence[tuple[Ranked, tuple[str, ...]]]) -> Calibration:
    """`lists` pairs each ranked list with the words that were spoken."""
    numbers = decoder.vocabulary.number
    pairs = [(one, np.array([numbers[word] for word in spoken], int)) for one, spoken in lists]
    pairs = [(ranked, spoken) for ranked, spoken in pairs if _has_words(ranked)]
    if not pairs:
        return Calibration()
    clues = [word_clues(ranked) for ranked, _ in pairs]
    marks = [_mark(ranked, spoken) for ranked, spoken in pairs]
    right = np.concatenate([words for words, _ in marks])
    word = fit_logistic(_joined(clues), right, WORD_PRIOR)

    of_texts = [
        text_clues(_best_share(ranked), chance(word(own)))
        for (ranked, _), own in zip(pairs, clues, strict=True)
    ]
    text = fit_logistic(_joined(of_texts), np.array([whole for _, whole in marks]), TEXT_PRIOR)

    strays = [*impostors(decoder, pairs), *omissions(decoder, [ranked for ranked, _ in pairs])]
    if not strays or not right.any():
        return Calibration(word, text)
    said = {name: values[right] for name, values in _joined(clues).items()}
    both = _joined([said, *strays])
    is_genuine = np.arange(len(both.pop("list"))) < right.sum()
    genuine = fit_logistic(both, is_genuine, GENUINE_PRIOR)
    odds = [grammar_odds(genuine(own)) for own in clues]
    lowest = float(np.quantile(odds, FALSE_REJECTIONS)) - CAUTION / len(odds)
    return Calibration(word, text, genuine, min(USUAL_THRESHOLD, lowest))


def impostors(decoder: Decoder, pairs: Sequence[tuple[Ranked, Ints]]) -> Iterator[Clues]:
    """Speech from outside the grammar, made by decoding with the spoken words forbidden."""
    rng, sounds = np.random.default_rng(0), word_sounds(decoder.vocabulary)
    for turn, (ranked, spoken) in enumerate(pairs):
        share = ALLOWED_SHARES[turn % len(ALLOWED_SHARES)]
        allowed = ~np.isin(sounds, sounds[spoken]) & (rng.random(len(sounds)) < share)
        narrowed = copy(decoder)
        narrowed.searcher = replace(decoder.searcher, pattern=_any_of(np.flatnonzero(allowed)))
        found = narrowed.search(ranked.heard, IMPOSTOR_LIST_LENGTH)
        if _has_words(impostor := decoder.rank(ranked.heard, found)):
            yield word_clues(impostor)


def omissions(decoder: Decoder, lists: Sequence[Ranked]) -> Iterator[Clues]:
    """Speech too long for the grammar: the word that must cover for one that was left out."""
    rng = np.random.default_rng(0)
    for ranked in lists:
        best = ranked.best
        (text,), lost = best.texts, rng.integers(len(best.words))
        if len(text) < 2:
            continue
        path = decoder.align(ranked.heard, text[:lost] + text[lost + 1 :])
        if _has_words(shorter := decoder.rank(ranked.heard, path)):
            middle = (best.words.start[lost] + best.words.end[lost]) // 2
            nearest = nearest_words(shorter.hypotheses.words, np.array([middle]))
            yield {name: own[nearest] for name, own in word_clues(shorter).items()}


def fit_logistic(clues: Clues, truth: Bools, prior: Prior) -> Logistic:
    """The likeliest weights under a Gaussian prior, in which `misfit` stands for unlisted clues."""
    from scipy.optimize import Bounds, minimize

    names = "bias", *clues
    centre, spread = np.array([prior.get(name) or prior["misfit"] for name in names]).T
    table = np.column_stack(list(clues.values()))
    means = table.mean(axis=0)
    table = np.column_stack([np.ones(len(table)), table - means])

    def loss(moves: Floats) -> tuple[float, Floats]:
        odds = table @ (centre + spread * moves)
        misfit = np.logaddexp(0, np.where(truth, -odds, odds)).sum()
        return misfit + moves @ moves / 2, spread * ((chance(odds) - truth) @ table) + moves

    # A misfit never counts in a word's favour, whatever a few examples suggest.
    limits = Bounds(ub=np.where(centre < 0, -centre / spread, np.inf))
    moves = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=limits).x
    bias, *weights = (centre + spread * moves).tolist()
    return Logistic(dict(zip(clues, weights, strict=True)), float(bias - means @ weights))


def _has_words(ranked: Ranked) -> bool:
    return bool(len(ranked.hypotheses) and len(ranked.best.words))


def _mark(ranked: Ranked, spoken: Ints) -> tuple[Bools, bool]:
    """Which words of the best hypothesis sound right, and whether the whole text does."""
    vocabulary = ranked.hypotheses.vocabulary
    heard = vocabulary.word_of[ranked.best.words.label]
    said, found = (list(map(str, word_sounds(vocabulary)[words])) for words in (spoken, heard))
    marked = word_errors(said, found)
    return np.array(marked.correct), not marked.errors


def _best_share(ranked: Ranked) -> float:
    sounds = text_sounds(ranked.hypotheses)
    return float(ranked.posteriors[sounds == sounds[ranked.order[0]]].sum())


def _joined(parts: Sequence[Clues]) -> Clues:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _any_of(words: Ints) -> Grammar:
    """Any string of these words."""
    n, zero = len(words), np.zeros(1, np.float32)
    offsets, backoff = np.array([0, n], np.int32), np.array([-1], np.int32)
    arcs = words.astype(np.int32), np.zeros(n, np.int32), np.zeros(n, np.float32)
    return Grammar(offsets, *arcs, backoff, zero, zero)

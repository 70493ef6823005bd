"""What speaks for and against each word of the best hypothesis."""

from functools import lru_cache

import numpy as np

from kernelasr.arrays import Floats, Ints
from kernelasr.hmm.triphones import STATES
from kernelasr.hybrid.ranking import Ranked
from kernelasr.search.hypotheses import Hypotheses, Spans
from kernelasr.search.vocabulary import Vocabulary

Clues = dict[str, Floats]  # each (n_words,)

LEAST_CHANCE = 1e-4  # a list holds too few hypotheses to be surer than this
LONGEST_PHONE_FRAMES, STRETCH_FRAMES = 60, 5  # and the unit in which more is counted
USUAL_WORD_FRAMES = 30  # a shorter word is hasty, and a sum over a pause is divided by it


def word_clues(ranked: Ranked) -> Clues:
    """`list` is a word's log odds in the list. The other clues need no rival: each is a misfit.

    A unit's clue is minus the mean log posterior that its judge gives the word's segments. A gap
    is how far the path's states score below each frame's best state, in the word or in the pauses
    beside it. Gaps grow far from the training data, where a judge may be as sure as ever.
    """
    best = ranked.best
    words, path = best.words, best.states[0]
    misfits: Clues = {}
    for unit, (spans, log_posteriors, _) in ranked.verdicts.items():
        own = spans.owner == ranked.order[0]
        word = words.start.searchsorted(spans.start[own], side="right") - 1
        misfits[unit] = -np.bincount(word, log_posteriors[own]) / np.bincount(word)
    frames, in_pause = np.arange(len(path)), path < STATES
    nearest = nearest_words(words, frames)
    for source, scores in ranked.heard.scores.items():
        gaps = scores.max(axis=1) - scores[frames, path]
        misfits[f"{source} gap"] = np.bincount(nearest, gaps * ~in_pause) / (
            words.end - words.start
        )
        misfits[f"{source} pause gap"] = np.bincount(nearest, gaps * in_pause) / USUAL_WORD_FRAMES
    # Frame scores are blind to time: a hum can pass for a vowel that lasts for seconds.
    excess = np.maximum(best.phones.end - best.phones.start - LONGEST_PHONE_FRAMES, 0)
    misfits["stretch"] = np.bincount(nearest[best.phones.start], excess / STRETCH_FRAMES)
    # Roots keep a single large misfit from drowning the rest.
    clues = {name: np.sqrt(np.maximum(misfit, 0)) for name, misfit in misfits.items()}
    # A scrap of speech fits some word or other: there is too little of it to misfit.
    clues["haste"] = np.maximum(np.log(USUAL_WORD_FRAMES / (words.end - words.start)), 0)
    return clues | {"list": log_odds(_word_posteriors(ranked))}


def nearest_words(words: Spans, frames: Ints) -> Ints:
    """Which word of one hypothesis each frame lies in, or closest to."""
    return np.searchsorted((words.end[:-1] + words.start[1:]) // 2, frames, side="right")


def log_odds(chances: Floats) -> Floats:
    return np.log((chances + LEAST_CHANCE) / (np.maximum(1 - chances, 0) + LEAST_CHANCE))


@lru_cache(maxsize=16)
def word_sounds(vocabulary: Vocabulary) -> Ints:
    """A number for each word, which words that sound the same share."""
    numbers: dict[frozenset[object], int] = {}
    spoken = list(zip(vocabulary.pronunciations, vocabulary.edges, strict=True))
    ways = (frozenset(spoken[way] for way in own) for own in vocabulary.variants)
    return np.array([numbers.setdefault(sound, len(numbers)) for sound in ways])


def text_sounds(hypotheses: Hypotheses) -> Ints:
    """For each hypothesis, the first one that sounds the same."""
    sounds, first = _span_sounds(hypotheses), dict[bytes, int]()
    bounds = np.searchsorted(hypotheses.words.owner, np.arange(len(hypotheses) + 1)).tolist()
    texts = (sounds[bounds[index] : bounds[index + 1]] for index in range(len(hypotheses)))
    return np.array([first.setdefault(text.tobytes(), index) for index, text in enumerate(texts)])


def _span_sounds(hypotheses: Hypotheses) -> Ints:
    vocabulary = hypotheses.vocabulary
    return word_sounds(vocabulary)[vocabulary.word_of[hypotheses.words.label]]


def _word_posteriors(ranked: Ranked) -> Floats:
    """The share of the list that has the same sound at each word's middle."""
    spans, best = ranked.hypotheses.words, ranked.best
    middle = (best.words.start + best.words.end)[:, None] // 2
    same = _span_sounds(best)[:, None] == _span_sounds(ranked.hypotheses)
    return (same & (spans.start <= middle) & (middle < spans.end)) @ ranked.posteriors[spans.owner]

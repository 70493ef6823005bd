"""The search against a list of every possible path, on problems small enough to make one."""

import re
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import softmax

from kernelasr.errors import InputError
from kernelasr.hmm.triphones import FIRST, LAST, SILENCE, STATES, context_shape
from kernelasr.language.lexicon import Lexicon
from kernelasr.language.ngram import NGram
from kernelasr.language.pattern import Pattern
from kernelasr.search.graph import transcript_graph, word_loop
from kernelasr.search.hypotheses import Hypotheses
from kernelasr.search.viterbi import Beam, Search
from kernelasr.search.vocabulary import Vocabulary

PHONES = ("sil", "x", "y", "z")
# One-phone words, variants, homophones (B and C), and words that begin or end as others do.
SPOKEN = {"A": ["x"], "B": ["x y"], "C": ["x y"], "D": ["y", "z x"], "E": ["x y z"], "F": ["x z"]}
VOCABULARY = Vocabulary(Lexicon({}).with_words(SPOKEN), PHONES)
TIED_PER_STATE = 3
N_STATES = len(PHONES) * STATES * TIED_PER_STATE
PAUSE = (None, (SILENCE,))
EVERYTHING = Beam()
SEEDS = range(6)


class Path(NamedTuple):
    score: float
    states: list[int]
    phones: list[tuple[int, int, int]]  # label, start, end
    words: list[tuple[int, int]]


def random_tying(rng):
    """Each state of each phone but silence depends at random on its whole context."""
    shape = (*context_shape(len(PHONES)), STATES)
    _, phone, _, _, state = np.indices(shape)
    choice = rng.integers(TIED_PER_STATE, size=shape) * (phone != SILENCE)
    return ((phone * STATES + state) * TIED_PER_STATE + choice).astype(np.int32)


def random_problem(seed, n_frames):
    rng = np.random.default_rng(seed)
    sentences = [rng.choice(list("ABCDE"), rng.integers(1, 4)).tolist() for _ in range(8)]
    ngram = NGram.estimate(sentences, 1 + seed % 3, SPOKEN)
    return random_tying(rng), rng.normal(0, 2, (n_frames, N_STATES)).astype(np.float32), ngram


@cache
def sayings(n_phones):
    """Every run of pauses and pronounced words with at most this many phones, even none."""
    items = [PAUSE] + [
        (word, tuple(map(PHONES.index, variant.split())))
        for word, variants in SPOKEN.items()
        for variant in variants
    ]
    fitting = [item for item in items if len(item[1]) <= n_phones]
    return [(), *((item, *rest) for item in fitting for rest in sayings(n_phones - len(item[1])))]


def text_of(saying):
    return tuple(word for word, _ in saying if word)


def chain_of(saying, tying):
    phones = [SILENCE, *(phone for _, own in saying for phone in own), SILENCE]
    positions = [
        FIRST * (index == 0) + LAST * (index == len(own) - 1)
        for _, own in saying
        for index in range(len(own))
    ]
    contexts = zip(phones, phones[1:], positions, phones[2:], strict=False)
    return np.concatenate([tying[context] for context in contexts])


@cache
def timings(n_frames, n_states):
    """(n_timings, n_frames): every way to pass through a chain, as the place at each frame."""
    moves = np.array(list(combinations(range(1, n_frames), n_states - 1)))
    return (np.arange(n_frames)[:, None] >= moves[:, None]).sum(axis=2)


def every_path(saying, tying, scores):
    chain = chain_of(saying, tying)
    places = timings(len(scores), len(chain))
    return places, chain[places], scores[np.arange(len(scores)), chain[places]].sum(axis=1)


def best_path(saying, tying, scores):
    places, states, totals = every_path(saying, tying, scores)
    best = totals.argmax()
    edges = np.searchsorted(places[best], np.arange(0, places.max() + 2, STATES)).tolist()
    phones, words = [], []
    for word, own in saying:
        if word:
            phones += zip(own, edges, edges[1:], strict=False)
            words.append((edges[0], edges[len(own)]))
        edges = edges[len(own) :]
    return Path(totals[best], states[best].tolist(), phones, words)


def best_by_text(tying, scores):
    best = {}
    for saying in sayings(len(scores) // STATES)[1:]:
        path, text = best_path(saying, tying, scores), text_of(saying)
        best[text] = max(path, best.get(text, path))
    return best


def assert_same_path(found, index, path):
    phones, words = (spans[spans.owner == index] for spans in (found.phones, found.words))
    assert found.acoustic[index] == pytest.approx(path.score, abs=1e-3)
    assert found.states[index].tolist() == path.states
    assert list(zip(phones.label, phones.start, phones.end, strict=True)) == path.phones
    assert list(zip(words.start, words.end, strict=True)) == path.words


def aligner(text, tying):
    graph = transcript_graph(VOCABULARY, [VOCABULARY.number[word] for word in text])
    return Search(VOCABULARY, graph, tying.reshape(-1, STATES)[graph.triphones].ravel())


def searcher(tying, ngram, pattern=None, weight=2.0):
    language, tied = ngram.grammar(VOCABULARY.words), tying.reshape(-1, STATES)
    allowed = pattern and Pattern.parse(pattern).grammar(VOCABULARY.words)
    graph = word_loop(VOCABULARY, tied, language.unigram_scores(len(SPOKEN)))
    states = tied[graph.triphones].ravel()
    return Search(VOCABULARY, graph, states, language, allowed, weight)


def path_scores(search, found):
    return found.acoustic + search.weight * found.language


@pytest.mark.parametrize("seed", SEEDS)
def test_alignment_finds_the_best_path_of_every_text(seed):
    tying, scores, _ = random_problem(seed, 13)
    for text, path in best_by_text(tying, scores).items():
        found = aligner(text, tying).best(scores, 1, EVERYTHING)
        assert found.texts == [text]
        assert_same_path(found, 0, path)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("pattern", [None, "[AD]{2,3}|[BF]A?"])
def test_lists_hold_the_best_distinct_texts(seed, pattern):
    tying, scores, ngram = random_problem(seed, 14)
    search, paths = searcher(tying, ngram, pattern), best_by_text(tying, scores)
    expected = {
        text: path.score + search.weight * ngram.score(text)
        for text, path in paths.items()
        if pattern is None or re.fullmatch(pattern, "".join(text))
    }
    for n in (1, 2, 7, 30, 10_000):
        found = search.best(scores, n, EVERYTHING)
        assert len(set(found.texts)) == len(found) == min(n, len(expected))
        ranked = sorted(expected.values(), reverse=True)[:n]
        assert path_scores(search, found) == pytest.approx(ranked, abs=1e-3)
        for index, text in enumerate(found.texts):
            assert text in expected
            assert found.language[index] == pytest.approx(ngram.score(text), abs=1e-4)
            assert_same_path(found, index, paths[text])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_margin_keeps_exactly_the_texts_within_it(seed):
    tying, scores, ngram = random_problem(seed, 20)
    search = searcher(tying, ngram)
    every = search.best(scores, 500, EVERYTHING)
    totals = path_scores(search, every)
    near = {text for text, total in zip(every.texts, totals, strict=True) if total > totals[0] - 9}
    assert len(near) < len(every)
    assert set(search.best(scores, 500, Beam(margin=9)).texts) == near


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("beam", [Beam(width=4), Beam(max_active=8)])
def test_a_pruned_search_reports_true_scores(seed, beam):
    tying, scores, ngram = random_problem(seed, 60)
    found = searcher(tying, ngram).best(scores, 10, beam)
    assert len(set(found.texts)) == len(found) > 0
    assert found.acoustic == pytest.approx(scores[range(60), found.states].sum(axis=1), abs=1e-2)
    assert found.language == pytest.approx([ngram.score(text) for text in found.texts], abs=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("text", ["", "A", "D", "AA", "DB", "DAD"])
def test_baum_welch_sums_over_every_path(seed, text):
    tying, scores, _ = random_problem(seed, 14)
    ways = [way for way in sayings(len(scores) // STATES)[1:] if text_of(way) == tuple(text)]
    paths = [every_path(way, tying, scores)[1:] for way in ways]
    states, totals = map(np.concatenate, zip(*paths, strict=True))
    expected, found = np.zeros((2, *scores.shape))
    np.add.at(expected, (np.arange(len(scores)), states), softmax(totals)[:, None])
    search = aligner(text, tying)
    frames, nodes, weights = search.occupancies(scores, EVERYTHING, soft=True)
    np.add.at(found, (frames, search.states[nodes]), weights)
    assert found == pytest.approx(expected, abs=1e-4)
    _, nodes, _ = search.occupancies(scores, EVERYTHING)
    assert search.states[nodes].tolist() == states[totals.argmax()].tolist()


@pytest.mark.parametrize("n_frames", [0, 1, 8])
def test_too_few_frames_give_no_path(n_frames):
    tying, scores, _ = random_problem(0, n_frames)
    search = aligner("E", tying)
    assert search.best(scores, 3, EVERYTHING).texts == []
    for soft in (False, True):
        assert search.occupancies(scores, EVERYTHING, soft=soft)[2].sum() == 0


def test_joined_lists_keep_each_path():
    tying, scores, _ = random_problem(0, 13)
    texts, paths = [("D", "A"), (), ("E", "E"), ("B",)], best_by_text(tying, scores)
    found = Hypotheses.joined([aligner(text, tying).best(scores, 1, EVERYTHING) for text in texts])
    assert found.texts == [text for text in texts if text in paths] != texts
    for index, text in enumerate(found.texts):
        assert_same_path(found, index, paths[text])


def test_a_phone_that_the_model_lacks_is_named():
    with pytest.raises(InputError, match=r"word G .* lacks: w\."):
        Vocabulary(Lexicon({"G": (("x", "w"),)}), PHONES)

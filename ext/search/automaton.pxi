# An n-gram or a pattern, as both searches read it.

cimport cython
from libc.math cimport INFINITY


@cython.final
cdef class Automaton:
    """A view of a Grammar."""

    cdef const int[::1] offsets, words, targets, backoff
    cdef const float[::1] scores, backoff_score, final_score

    def __init__(self, grammar):
        self.offsets, self.words, self.targets = grammar.offsets, grammar.words, grammar.targets
        self.scores, self.final_score = grammar.scores, grammar.final_score
        self.backoff, self.backoff_score = grammar.backoff, grammar.backoff_score

    cdef float advance(self, int* state, int word) noexcept nogil:
        """Move `state` over a word and return the word's score."""
        cdef int here = state[0], low, count, half
        cdef float score = 0
        while here >= 0:
            low = self.offsets[here]
            count = self.offsets[here + 1] - low
            if word < count and self.words[low + word] == word:  # as where every word is listed
                low, count = low + word, 1
            while count > 1:  # a binary search with no branch to mispredict
                half = count >> 1
                low += half * (self.words[low + half] <= word)
                count -= half
            if count and self.words[low] == word:
                state[0] = self.targets[low]
                return score + self.scores[low]
            score += self.backoff_score[here]
            here = self.backoff[here]
        return -INFINITY

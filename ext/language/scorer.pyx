"""The score of a whole sentence, by the walk that the searches make."""

include "../search/automaton.pxi"


cdef class Scorer:
    """Takes a sentence as word numbers, and gives its log score under a Grammar."""

    cdef object grammar
    cdef Automaton automaton

    def __init__(self, grammar):
        self.grammar, self.automaton = grammar, Automaton(grammar)

    def __reduce__(self):
        return Scorer, (self.grammar,)

    def __call__(self, word_numbers):
        cdef int state = 0, word
        cdef double total = 0
        for word in word_numbers:
            total += self.automaton.advance(&state, word) if word >= 0 else -INFINITY
        return total + self.automaton.final_score[state]

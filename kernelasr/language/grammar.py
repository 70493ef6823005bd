"""The form in which n-grams and patterns reach the search."""

from dataclasses import dataclass

from kernelasr.arrays import Floats, Ints


@dataclass(frozen=True)
class Grammar:
    """A deterministic automaton over word numbers, with back-off. State 0 is the start.

    A word with no arc out of a state is tried again from that state's `backoff`, at the price of
    its `backoff_score`. Where there is none (-1) the word is forbidden. Scores are natural logs.
    """

    offsets: Ints  # (n_states + 1,) int32: state s owns arcs offsets[s]:offsets[s + 1]
    words: Ints  # (n_arcs,) int32, ascending within a state
    targets: Ints  # (n_arcs,) int32
    scores: Floats  # (n_arcs,) float32
    backoff: Ints  # (n_states,) int32
    backoff_score: Floats  # (n_states,) float32
    final_score: Floats  # (n_states,) float32, back-off included; -inf where no sentence ends

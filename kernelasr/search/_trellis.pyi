from kernelasr.arrays import Floats, Ints
from kernelasr.language.grammar import Grammar
from kernelasr.search.graph import Graph

class Trellis:
    score: float
    def __init__(
        self,
        graph: Graph,
        columns: Ints,
        word_of: Ints,
        scores: Floats,
        language: Grammar | None,
        pattern: Grammar | None,
        weight: float,
        beam: float,
        margin: float,
        max_active: int,
    ) -> None: ...
    def best_paths(self, n: int) -> tuple[Floats, Floats, Ints, Ints, Ints]: ...
    def occupancies(self) -> tuple[Ints, Ints, Floats]: ...

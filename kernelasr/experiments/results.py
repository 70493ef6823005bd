"""What one system did, pooled over the folds, and how it is shown."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from kernelasr.experiments.tables import Column
from kernelasr.scoring import Score, score

# For the keys of `Result.row`.
COLUMNS = {
    column.key: column
    for column in (
        Column("system", "System"),
        Column("wer", "WER", ".2%"),
        Column("interval", "95% interval", ".1%"),
        Column("errors", "Errors"),
        Column("substitutions", "Sub"),
        Column("deletions", "Del"),
        Column("insertions", "Ins"),
        Column("oracle_wer", "Oracle WER", ".2%"),
        Column("p_value", "p", lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"),
        Column("vectors_per_class", "Vectors a class", ",.0f"),
        Column("parameters", "Parameters"),
        Column("train_seconds", "Train s", ",.1f"),
        Column("decode_seconds", "Decode s", ",.1f"),
    )
}


def columns(*keys: str) -> list[Column]:
    return [COLUMNS[key] for key in keys]


@dataclass(frozen=True)
class Decoding:
    """Of one system on one fold. Times are CPU seconds."""

    best: dict[str, str]  # the text that it chose, by utterance
    closest: dict[str, str]  # the entry of each list with the fewest errors
    parameters: int
    vectors_per_class: float | None
    train_seconds: float
    decode_seconds: float


@dataclass(frozen=True)
class Result:
    name: str
    folds: Sequence[Decoding]
    references: Mapping[str, Sequence[str]]
    speakers: Mapping[str, str]  # by utterance
    equivalences: Mapping[str, str]

    @cached_property
    def score(self) -> Score:
        best = {id: text for fold in self.folds for id, text in fold.best.items()}
        return score(self.references, best, self.equivalences)

    def only(self, ids: Collection[str]) -> "Result":
        """The errors in these utterances alone. The times remain those of the whole."""
        return replace(self, references={id: self.references[id] for id in ids})

    def row(self, baseline: "Result | None" = None) -> dict[str, Any]:
        """Sizes and training time are means over the folds. Decoding time is their sum."""
        own, folds = self.score, self.folds
        closest = {id: text for fold in folds for id, text in fold.closest.items()}
        vectors = [fold.vectors_per_class for fold in folds if fold.vectors_per_class is not None]
        other = None if baseline is None or baseline is self else baseline.score
        return {
            "system": self.name,
            "wer": own.wer,
            "interval": own.interval(self.speakers),
            "errors": own.errors,
            "words": own.words,
            "substitutions": own.substitutions,
            "deletions": own.deletions,
            "insertions": own.insertions,
            "oracle_wer": score(self.references, closest, self.equivalences).wer,
            "p_value": None if other is None else own.p_value(other, self.speakers),
            "vectors_per_class": fmean(vectors) if vectors else None,
            "parameters": round(fmean(fold.parameters for fold in folds)),
            "train_seconds": fmean(fold.train_seconds for fold in folds),
            "decode_seconds": sum(fold.decode_seconds for fold in folds),
        }

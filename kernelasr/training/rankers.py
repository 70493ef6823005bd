"""Fit each decoder's weights and confidences on speech that its models have not heard."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from rapidfuzz.distance import Levenshtein

from kernelasr.hybrid.ranking import Ranked
from kernelasr.hybrid.weights import USUAL, fit_weights, total
from kernelasr.language.subwords import join
from kernelasr.parallel import each
from kernelasr.recognizer.decoding import LANGUAGE_WEIGHT, Decoder
from kernelasr.recognizer.model import Model, Ranker
from kernelasr.training.batches import Batch
from kernelasr.training.calibration import calibrate


def fit_rankers(model: Model, held_out: Sequence[Batch]) -> dict[str, Ranker]:
    rankers = {"hmm": _fit(model, "hmm", held_out)}
    has_machines = model.judges or model.frames
    return rankers | {"hybrid": _fit(model, "hybrid", held_out) if has_machines else rankers["hmm"]}


def usual_weights(decoder: Decoder) -> dict[str, tuple[float, float]]:
    """The columns that a decoder makes, each with its usual weight and that weight's spread."""
    usual = {name: USUAL[name] for name in ("hmm", "language", "word count", "phone count")}
    if decoder.frames is not None:
        usual["frames"] = USUAL["frames"]
    elif decoder.panel.judges:
        usual["hmm"] = USUAL["hmm"][0] + USUAL["frames"][0] / 2, USUAL["hmm"][1]
    else:  # as in the search
        centres = {"hmm": 1 / LANGUAGE_WEIGHT, "language": 1.0}
        usual = {name: (centres.get(name, 0.0), spread) for name, (_, spread) in usual.items()}
    for judge in decoder.panel.judges:
        usual |= {name: USUAL[name] for name in (judge.unit, f"{judge.unit} prior")}
    return usual


def _fit(model: Model, name: str, held_out: Sequence[Batch]) -> Ranker:
    return fit_ranker(model, name, held_out, usual_weights(Decoder(model, name)))


def fit_ranker(
    model: Model,
    name: str,
    held_out: Sequence[Batch],
    usual: dict[str, tuple[float, float]],
    kind: type[Decoder] = Decoder,
) -> Ranker:
    start = Ranker({column: centre for column, (centre, _) in usual.items()})
    decoder = kind(replace(model, rankers={name: start}), name)
    lists = [pair for part in each(partial(_decode, decoder), held_out) for pair in part]
    # No acoustic evidence can tell apart words that sound the same.
    first = {variants: word for word, variants in reversed(model.lexicon.pronunciations.items())}
    alike = {word: first[variants] for word, variants in model.lexicon.pronunciations.items()}

    def errors(ranked: Ranked, spoken: tuple[str, ...]) -> list[int]:
        texts = map(join, (spoken, *ranked.hypotheses.texts))
        heard = [[alike.get(word, word) for word in text] for text in texts]
        return [Levenshtein.distance(heard[0], text) for text in heard[1:]]

    scored = [(ranked.columns, np.array(errors(ranked, spoken))) for ranked, spoken in lists]
    weights = fit_weights(scored, usual)
    lists = [(replace(one, totals=total(one.columns, weights)), spoken) for one, spoken in lists]
    decoder = kind(replace(model, rankers={name: Ranker(weights)}), name)
    return Ranker(weights, calibrate(decoder, lists))


def _decode(decoder: Decoder, batch: Batch) -> list[tuple[Ranked, tuple[str, ...]]]:
    """A model serves speakers and loose utterances alike, so it is fitted on both."""
    log_mel, words = batch.log_mel(), decoder.vocabulary.words
    spoken = [tuple(words[word] for word in transcript) for transcript in batch.transcripts]
    return [
        pair
        for one_speaker in sorted({log_mel.one_speaker, False})
        for pair in zip(
            decoder.decode(replace(log_mel, one_speaker=one_speaker)), spoken, strict=True
        )
    ]

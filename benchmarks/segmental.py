"""The segmental decoder under AN4 cross-validation: errors, speed, pruning, growth and parts.

usage: python benchmarks/segmental.py AN4_FOLDER MODEL_FOLDER [--folds 0 1 ...]

A fold's model is trained unless MODEL_FOLDER holds it. Times are CPU seconds on one thread.
"""

import argparse
import resource
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from kernelasr import Recognizer, train
from kernelasr.corpus import read_corpus
from kernelasr.corpus.speakers import folds, without_speakers
from kernelasr.frontend.speech import FRAMES_PER_SECOND, Speech
from kernelasr.hybrid.weights import fit_weights, total
from kernelasr.parallel import workers
from kernelasr.recognizer.model import Ranker
from kernelasr.recognizer.segmental import SegmentalDecoder
from kernelasr.scoring import word_errors
from kernelasr.search.viterbi import Beam
from kernelasr.training.segmental import USUAL_WEIGHTS

RUNS = [("hybrid", True), ("joined", True), ("segmental", True), ("segmental", False)]
NO_BEAM = Beam(max_active=10**7)
UNPRUNED_ONE_IN = 3  # utterances, since that search is fifty times slower
WITHOUT_PHONES = {"regions": 0.085, "duration": 0.5, "phone count": 0.05}  # weights, from fold 0
LENGTHS = (15, 30, 60, 120)  # seconds
BARE, AFTERWARDS = "regions and durations", "both machines, only rescoring"
PARTS = {BARE: (), "with phones": ("phone",), "with words": ("word",), "both": ("phone", "word")}


def errors(spoken, heard):
    return word_errors(spoken, heard, {"OH": "O"}).errors


def with_units(model, units):
    """The decoder with only some of its segment machines."""
    dropped = {"phone", "word"} - set(units)
    weights = model.rankers["segmental"].weights | (WITHOUT_PHONES if "phone" in dropped else {})
    weights = {k: v for k, v in weights.items() if k.removesuffix(" prior") not in dropped}
    judges = tuple(judge for judge in model.segmental.judges if judge.unit in units)
    part = replace(model.segmental, judges=judges)
    return SegmentalDecoder(replace(model, segmental=part, rankers={"segmental": Ranker(weights)}))


def hearings(decoder, utterances):
    log_mel = decoder.model.acoustics.front_end.log_mel
    for _, own in groupby(sorted(utterances, key=lambda u: u.speaker), lambda u: u.speaker):
        own = list(own)
        speech = Speech.of([log_mel(u.audio()) for u in own], one_speaker=True)
        yield from zip(own, decoder.hear(speech), strict=True)


def best_score(decoder, scores, beam):
    search = decoder.searcher
    found = search.best(scores, 1, beam)
    return found.acoustic[0] + search.weight * found.language[0] + search.bonus * len(found.words)


def look_inside(model, test, counts):
    """Each part's lists, as columns and errors. Counts what pruning loses and the machines move."""
    decoders = {name: with_units(model, units) for name, units in PARTS.items()}
    full, lists = decoders["both"], defaultdict(list)
    for index, (utterance, heard) in enumerate(hearings(full, test)):
        found = {name: decoder.search(heard) for name, decoder in decoders.items()}
        for name, hypotheses in (*found.items(), (AFTERWARDS, found[BARE])):
            wrong = np.array([errors(utterance.text, text) for text in hypotheses.texts])
            lists[name].append((decoders.get(name, full).columns(heard, hypotheses), wrong))
        bare, judged = (found[name].only(0).phones for name in (BARE, "both"))
        if np.array_equal(bare.label, judged.label):
            counts["phones compared"] += len(bare)
            counts["moved"] += int(((bare.start != judged.start) | (bare.end != judged.end)).sum())
        if index % UNPRUNED_ONE_IN == 0:
            scores = full.scorer.scores(heard)
            pruned, exact = (best_score(full, scores, beam) for beam in (full.beam, NO_BEAM))
            counts["searched with no pruning"] += 1
            counts["lost"] += int(pruned < exact - 1e-3)
    return lists


def refitted_errors(by_fold):
    """With weights fitted on the other folds, so that each set of parts gets its own best."""
    usual = {name: USUAL_WEIGHTS[name] for name in by_fold[0][0][0]}
    if "phone" not in usual:
        usual |= {name: (weight, usual[name][1]) for name, weight in WITHOUT_PHONES.items()}
    count = 0
    for own in by_fold:
        weights = fit_weights([one for fold in by_fold if fold is not own for one in fold], usual)
        count += sum(wrong[total(columns, weights).argmax()] for columns, wrong in own)
    return count


def cost_of_length(path, test, seconds):
    """CPU seconds and added megabytes for one utterance of that length. Needs a new process."""
    with workers(1):
        decoder = Recognizer.load(path).decoders("segmental")[0]
        log_mel = decoder.model.acoustics.front_end.log_mel
        piece = np.concatenate([log_mel(utterance.audio()) for utterance in test[:6]])
        frames = np.resize(piece, (seconds * FRAMES_PER_SECOND, piece.shape[1]))
        before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        next(decoder.decode(Speech.of([frames])))
        after = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return time.process_time() - started, (after - before) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("an4", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--folds", type=int, nargs="+", default=range(5))
    options = parser.parse_args()
    etc, splits = options.an4 / "etc", folds(read_corpus(options.an4 / "etc/an4_train.fileids"))
    wrong, seconds, counts, parts = defaultdict(list), Counter(), Counter(), defaultdict(list)
    found = Counter()
    for fold in options.folds:
        (known, test), path = splits[fold], options.models / f"fold{fold}.kasr"
        if not path.exists():
            train(known, lexicon=etc / "an4.dic", lm=etc / "an4.lm", decoder="segmental").save(path)
        recognizer = Recognizer.load(path)
        counts["words"] += sum(len(u.text.split()) for u in test)
        counts["seconds"] += round(sum(u.audio().seconds for u in test))
        recorded = {word for utterance in known for word in utterance.text.split()}
        unseen = [(i, w) for i, u in enumerate(test) for w in u.text.split() if w not in recorded]
        counts["words with no recordings"] += len(unseen)
        for run in RUNS:
            started, heard = time.process_time(), test if run[1] else without_speakers(test)
            results = list(recognizer.transcribe_all(heard, decoder=run[0], jobs=1))
            seconds[run] += time.process_time() - started
            wrong[run].append(sum(map(errors, [u.text for u in test], [r.text for r in results])))
            found[run] += sum(word in results[index].text.split() for index, word in unseen)
        with workers(1):
            for name, lists in look_inside(recognizer.model, test, counts).items():
                parts[name].append(lists)
        print(f"fold {fold}:", *(own[-1] for own in wrong.values()), flush=True)

    print(dict(counts))
    for (name, speakers), own in wrong.items():
        speed = counts["seconds"] / seconds[name, speakers]
        print(f"{name}, {speakers=}: {sum(own)} errors {own}, {speed:.0f} times real time")
        print(f"  finds {found[name, speakers]} of the words with no recordings")
    for name, by_fold in parts.items():
        oracle = sum(errors.min() for lists in by_fold for _, errors in lists)
        print(f"{name}: {refitted_errors(by_fold)} errors, oracle {oracle}")
    for length in LENGTHS:
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            cost = process.submit(cost_of_length, path, test, length).result()
        print("{} s of audio: {:.2f} s, {:.0f} MB".format(length, *cost))


if __name__ == "__main__":
    main()

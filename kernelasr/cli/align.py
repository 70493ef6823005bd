"""`kernelasr align`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kernelasr.cli import console
from kernelasr.cli.loading import load_recognizer
from kernelasr.cli.options import Corpus, ExtraWords, ExtraWordsFile, Jobs, ModelFile, RunCommands
from kernelasr.cli.results import successes
from kernelasr.cli.train import check_writable


def align(
    corpus: Corpus,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder to write to.")],
    model: ModelFile = None,
    words: ExtraWords = None,
    words_file: ExtraWordsFile = None,
    run_commands: RunCommands = False,
    jobs: Jobs = None,
) -> None:
    """Write when each word and phone was spoken, as TextGrids and CTM.

    An utterance that cannot be aligned is named, the rest are done, and the status is 1.
    """
    from kernelasr.corpus.reading import read_corpus
    from kernelasr.recognizer.alignment import align_all
    from kernelasr.recognizer.textgrids import write_alignments

    utterances = read_corpus(corpus, run_commands=run_commands)
    check_writable(out / "words.ctm", [])
    results = align_all(load_recognizer(model, None, words, words_file), utterances, jobs=jobs)
    with successes(results, "aligning", len(utterances)) as aligned:
        if alignments := list(aligned):
            write_alignments(alignments, out)
            console.say(f"wrote {out}: {len(alignments)} of {len(utterances)} utterances aligned")

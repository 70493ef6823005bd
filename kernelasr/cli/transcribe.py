"""`kernelasr transcribe`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kernelasr.cli import console
from kernelasr.cli.loading import load_pattern, load_recognizer
from kernelasr.cli.options import (
    ExtraWords,
    ExtraWordsFile,
    Jobs,
    LanguageModelFile,
    ModelFile,
    Regex,
    RunCommands,
    StringsFile,
)
from kernelasr.errors import InputError

LEAST_FOR_A_BAR = 20  # utterances; fewer are done before a bar could be drawn


def transcribe(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Audio files, or corpora.")],
    model: ModelFile = None,
    lm: LanguageModelFile = None,
    regex: Regex = None,
    strings: StringsFile = None,
    words: ExtraWords = None,
    words_file: ExtraWordsFile = None,
    nbest: Annotated[int, Option(metavar="N", help="Alternatives to list in jsonl.")] = 1,
    decoder: Annotated[str, Option(metavar="NAME", help="hybrid, hmm or segmental.")] = "hybrid",
    form: Annotated[str, Option("--format", metavar="NAME", help="text, jsonl or ctm.")] = "text",
    speakers: Annotated[bool, Option(help="Adapt to the speakers that a corpus names.")] = True,
    run_commands: RunCommands = False,
    jobs: Jobs = None,
) -> None:
    """Turn speech into text. A file that fails is named, the rest are done, and the status is 1."""
    from kernelasr.corpus.reading import read_inputs
    from kernelasr.corpus.speakers import without_speakers
    from kernelasr.recognizer.formats import FORMATS, render
    from kernelasr.recognizer.transcript import Failure

    form = form.lower()
    if form not in FORMATS:
        raise InputError(f"unknown format {form!r}: choose from {', '.join(FORMATS)}")
    if nbest > 1 and form != "jsonl":
        console.warn("only --format jsonl lists the alternatives that --nbest asks for")
    pattern = load_pattern(regex, strings)
    utterances = read_inputs(inputs, run_commands=run_commands)
    results = load_recognizer(model, lm, words, words_file).transcribe_all(
        utterances if speakers else without_speakers(utterances),
        pattern=pattern,
        nbest=nbest,
        decoder=decoder.lower(),
        jobs=jobs,
    )
    if len(utterances) >= LEAST_FOR_A_BAR and not sys.stdout.isatty():
        results = console.track(results, "transcribing", len(utterances))
    status = 0
    for result in results:
        if isinstance(result, Failure):
            console.error(result.message)
            status = 1
        else:
            print(render(result, form), end="", flush=True)
    raise Exit(status)

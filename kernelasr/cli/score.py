"""`kernelasr score`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kernelasr.cli import console
from kernelasr.cli.loading import parse_equivalences
from kernelasr.cli.options import AsJson, Equivalences, RunCommands, SecondsOf
from kernelasr.errors import InputError

if TYPE_CHECKING:
    from kernelasr.corpus import Utterance

MOST_NAMED = 20  # utterances in a warning; --json lists them all
FORMS = "Kaldi text, trn, CTM, JSON Lines or a corpus."


def score(
    references: Annotated[Path, Argument(metavar="REF", help=FORMS)],
    hypotheses: Annotated[Path, Argument(metavar="HYP", help=FORMS)],
    corpus: Annotated[
        Path | None,
        Option("--corpus", metavar="CORPUS", help="Its audio gives CEPS, and its speakers group."),
    ] = None,
    seconds_of: SecondsOf = "files",
    against: Annotated[
        Path | None, Option(metavar="HYP", help="Other hypotheses, for a paired test.")
    ] = None,
    same: Equivalences = None,
    lexicon: Annotated[
        Path | None, Option(metavar="FILE", help="Split words as training with this lexicon does.")
    ] = None,
    verbatim: Annotated[
        bool, Option("--verbatim", help="Split words at white space only.")
    ] = False,
    as_json: AsJson = False,
    run_commands: RunCommands = False,
) -> None:
    """Count word and character errors, matching utterances by ID.

    Words are split as training splits them: punctuation and tags go, and A19 is A ONE NINE.
    """
    from kernelasr import scoring
    from kernelasr.corpus import read_corpus, read_transcripts
    from kernelasr.language.lexicon import Lexicon

    if verbatim and lexicon:
        raise InputError("give --verbatim or --lexicon, not both")
    if seconds_of == "speech" and corpus is None:
        raise InputError("--seconds-of speech needs the audio: give --corpus")
    equivalences = parse_equivalences(same)
    words = Lexicon.alphadigits() if lexicon is None else Lexicon.read(lexicon)

    def read(path: Path) -> dict[str, Any]:
        texts = read_transcripts(path)
        return texts if verbatim else {id: words.split(text) for id, text in texts.items()}

    if not (spoken := read(references)):
        raise InputError(f"{references} holds no references")
    result = scoring.score(spoken, read(hypotheses), equivalences)
    _name(result.missing, "with no hypothesis, counted as deletions")
    _name(result.extra, "with no reference, not scored")
    seconds, speakers = None, None
    if corpus is not None:
        utterances = [u for u in read_corpus(corpus, run_commands=run_commands) if u.id in spoken]
        if lacking := spoken.keys() - {utterance.id for utterance in utterances}:
            count = console.counted(len(lacking), "reference")
            raise InputError(f"{corpus} has no audio for {count}, such as {min(lacking)}")
        seconds = sum(_seconds(utterance, seconds_of) for utterance in utterances)
        speakers = {u.id: u.speaker for u in utterances if u.speaker}
    summary = result.summary(seconds)
    summary["interval"] = [x if math.isfinite(x) else None for x in result.interval(speakers)]
    summary["confusions"] = result.confusions()
    if against is not None:
        other = scoring.score(spoken, read(against), equivalences)
        _name(other.missing, f"missing from {against}, counted as deletions")
        summary["against"] = {"errors": other.errors, "p_value": result.p_value(other, speakers)}
    if as_json:
        console.print_json(summary)
    else:
        _show(summary)


def _seconds(utterance: "Utterance", seconds_of: str) -> float:
    from kernelasr.detection import speech_seconds

    return utterance.seconds() if seconds_of == "files" else speech_seconds(utterance.audio())


def _name(ids: tuple[str, ...], what: str) -> None:
    if ids:
        named = " ".join(ids[:MOST_NAMED]) + " ..." * (len(ids) > MOST_NAMED)
        console.warn(f"{console.counted(len(ids), 'utterance')} {what}: {named}")


def _show(summary: dict[str, Any]) -> None:
    def shown(rate: float | None, form: str = ".2%") -> str:
        return "infinite" if rate is None else format(rate, form)

    def count(key: str, noun: str = "") -> str:
        return console.counted(summary[key], noun or key.removesuffix("s"))

    low, high = map(shown, summary["interval"])
    kinds = ", ".join(map(count, ("substitutions", "deletions", "insertions")))
    print(f"WER   {shown(summary['wer'])}  {count('errors')} in {count('words')}: {kinds}")
    print(f"      95% interval {low} to {high}")
    character_errors = f"{count('character_errors', 'error')} in {count('characters')}"
    print(f"CER   {shown(summary['cer'])}  {character_errors}")
    if "ceps" in summary:
        print(f"CEPS  {shown(summary['ceps'], '.3f')}")
    if other := summary.get("against"):
        errors = console.counted(other["errors"], "error")
        print(f"The other hypotheses have {errors}: p = {other['p_value']:.2g}")
    if confusions := summary["confusions"]:
        print("Confusions:", ", ".join(f"{said} as {heard} ({n})" for said, heard, n in confusions))

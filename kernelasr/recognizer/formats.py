"""Transcripts as lines of text."""

import json
from collections.abc import Callable

from kernelasr.errors import InputError
from kernelasr.recognizer.transcript import Transcript


def as_text(transcript: Transcript) -> str:
    """Kaldi's `ID WORD WORD`."""
    return " ".join([_one_field(transcript.id), *transcript.text.split()]) + "\n"


def as_jsonl(transcript: Transcript) -> str:
    return json.dumps(transcript.to_dict(), ensure_ascii=False) + "\n"


def as_ctm(transcript: Transcript) -> str:
    """NIST's `ID CHANNEL START DURATION WORD CONFIDENCE`, a line for each word."""
    id = _one_field(transcript.id)
    return "".join(
        f"{id} 1 {word.start:.2f} {word.end - word.start:.2f} {word.word} {word.confidence:.4f}\n"
        for word in transcript.words
    )


FORMATS: dict[str, Callable[[Transcript], str]] = {
    "text": as_text,
    "jsonl": as_jsonl,
    "ctm": as_ctm,
}


def render(transcript: Transcript, format: str = "text") -> str:
    """Whole lines, each with its newline."""
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}: choose from {', '.join(FORMATS)}")
    return FORMATS[format](transcript)


def _one_field(id: str) -> str:
    return "_".join(id.split()) or "_"

"""Read references and hypotheses for scoring. No audio is needed."""

import re
from collections import defaultdict
from pathlib import Path

from kernelasr.corpus.faults import Fault, raise_fatal
from kernelasr.corpus.files import as_id
from kernelasr.corpus.lines import Entry, Line, by_id, entries_in, id_first, lines_in, parse_seconds
from kernelasr.corpus.manifest import Record, is_manifest, records_in, utterances_from
from kernelasr.corpus.reading import read_corpus
from kernelasr.corpus.sphinx import TRN_LINE, id_last
from kernelasr.errors import InputError
from kernelasr.language.text import read_text

# ID CHANNEL START DURATION WORD. The decimal point tells it from `ID A 1 2 B`, a string of symbols.
CTM_LINE = re.compile(r"\S+\s+\S+\s+\d*\.?\d+\s+\d*\.\d+\s+\S+(\s+\S+)?")
TRN_SUFFIXES = (".trn", ".transcription")


def read_transcripts(path: str | Path) -> dict[str, str]:
    """Text by utterance ID, from Kaldi text, trn, CTM, JSON Lines or any corpus.

    Utterances of a corpus that have no transcript are left out.
    """
    path = Path(path)
    if path.is_dir() and (path / "text").is_file():
        path = path / "text"
    is_part = path.suffix == ".transcription" and path.with_suffix(".fileids").exists()
    if path.is_dir() or path.suffix in (".fileids", ".scp") or is_part:
        # Commands would run only if audio were read.
        corpus = read_corpus(path, run_commands=True)
        texts = {u.id: u.text for u in corpus if u.text is not None}
        if not texts:
            raise InputError(f"{path}: holds no transcripts")
        return texts
    faults: list[Fault] = []
    texts = _read_file(path, faults)
    raise_fatal(faults)
    return texts


def _read_file(path: Path, faults: list[Fault]) -> dict[str, str]:
    text = read_text(path)
    lines, suffix = lines_in(text, path), path.suffix.lower()

    def mostly(form: re.Pattern[str]) -> bool:
        return 2 * sum(bool(form.fullmatch(line)) for _, line in lines) > len(lines)

    if not lines:
        return {}
    if is_manifest(path) or lines[0][1].startswith("{"):
        return _of_manifest(records_in(text, path, faults), path, faults)
    if suffix == ".ctm" or mostly(CTM_LINE):
        return _of_ctm(lines, faults)
    is_trn = suffix in TRN_SUFFIXES or (path.name != "text" and mostly(TRN_LINE))
    entries = entries_in(lines, faults, id_last if is_trn else id_first)
    return {entry.id: entry.value for entry in entries.values()}


def _of_manifest(records: list[Record], path: Path, faults: list[Fault]) -> dict[str, str]:
    if records and not any("text" in fields for _, fields in records):
        raise InputError(f"{path}: holds no transcripts; name their column or key `text`")
    if all(fields.get("id") for _, fields in records):
        entries = (Entry(as_id(f["id"]), f["text"], source) for source, f in records if "text" in f)
        return {entry.id: entry.value for entry in by_id(entries, faults).values()}
    utterances = utterances_from(records, path.parent, faults)
    return {u.id: u.text for u in utterances if u.text is not None}


def _of_ctm(lines: list[Line], faults: list[Fault]) -> dict[str, str]:
    words = defaultdict(list)
    for source, line in lines:
        try:
            key, _, start, _, word, *_ = line.split()
            words[key].append((parse_seconds(start), word))
        except ValueError:
            faults.append(Fault(source, None, "expected ID CHANNEL START DURATION WORD"))
    return {
        key: " ".join(word for _, word in sorted(timed, key=lambda pair: pair[0]))
        for key, timed in words.items()
    }

"""Arguments and options that several commands and recipes share.

Use one as a type, with the default that its comment gives: `def check(jobs: Jobs = None)`.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Corpus = Annotated[
    Path,
    Argument(
        metavar="CORPUS",
        help="A Kaldi data directory, a Sphinx database, a CSV or TSV table, a JSON Lines "
        "manifest, or a folder of audio with transcripts of the same stem.",
    ),
]

# These default to None.
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, max=1024, metavar="N", help="Threads. The default is all cores."),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting. `kernelasr settings` lists them."),
]
ModelFile = Annotated[
    Path | None,
    Option("--model", metavar="MODEL", help="The default is the built-in letters and digits."),
]
LexiconFile = Annotated[
    Path | None,
    Option("--lexicon", metavar="FILE", help="Pronunciations, in the CMU, Sphinx or Kaldi form."),
]
LanguageModelFile = Annotated[
    Path | None, Option("--lm", metavar="FILE", help="An n-gram language model.")
]

# These default to False.
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
RunCommands = Annotated[
    bool, Option("--run-commands", help="Run the shell commands in a Kaldi wav.scp.")
]

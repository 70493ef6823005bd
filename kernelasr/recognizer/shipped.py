"""The models that come with the package."""

from pathlib import Path

from kernelasr.recognizer.storage import SUFFIX

NAMES = ("wideband", "telephone")


def shipped_path(name: str) -> Path:
    from kernelasr import models

    return Path(models.__file__).with_name(name + SUFFIX)

"""Speech recognition for small vocabularies with sparse kernel machines."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kernelasr.errors import InputError

if TYPE_CHECKING:
    from kernelasr.recognizer.recognizer import Recognizer
    from kernelasr.training.interface import train
    from kernelasr.training.settings import Settings

__all__ = ["InputError", "Recognizer", "Settings", "train"]

# Imported on first use, so that recognition never pays for training's libraries.
_HOMES = {
    "Recognizer": "recognizer.recognizer",
    "Settings": "training.settings",
    "train": "training.interface",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

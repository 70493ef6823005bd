"""Train a recognizer whose best path is all that a study needs."""

from collections.abc import Sequence

from kernelasr.corpus import Utterance
from kernelasr.language.lexicon import Lexicon
from kernelasr.parallel import workers
from kernelasr.recognizer.recognizer import Recognizer
from kernelasr.training.pipeline import train_model
from kernelasr.training.settings import Settings


def train_for_study(
    utterances: Sequence[Utterance], lexicon: Lexicon | None, settings: Settings
) -> Recognizer:
    """An HMM alone keeps the search's own weights, which spares decoding held-out speech."""
    is_held_out = (lambda utterance: False) if settings.machine.kind == "none" else None
    with workers():
        return Recognizer(train_model(utterances, lexicon, None, settings, is_held_out=is_held_out))

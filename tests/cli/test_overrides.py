from dataclasses import dataclass, field
from typing import Annotated, Literal

import pytest

from kernelasr import InputError, Settings, train
from kernelasr.training.overrides import list_settings, with_overrides
from kernelasr.training.settings import HmmSettings


@dataclass(frozen=True)
class Inner:
    rate: Annotated[int, 8, 48] = 0
    """Two lines
    of text."""
    share: float = 0.5
    kinds: tuple[Literal["a", "b"], ...] = ("a",)


@dataclass(frozen=True)
class Outer:
    inner: Inner = field(default_factory=Inner)
    is_on: bool = True


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ([" Inner.Rate = 1_6 "], Outer(Inner(rate=16))),
        (["inner.rate=9", "inner.rate=0"], Outer()),
        (["inner.share=1e-3", "is-on=No"], Outer(Inner(share=0.001), False)),
        (["inner.kinds=B,a"], Outer(Inner(kinds=("b", "a")))),
        (["inner.kinds=['b', \"a\"]"], Outer(Inner(kinds=("b", "a")))),
    ],
)
def test_values_are_read_by_type(typed, expected):
    assert with_overrides(Outer(), typed) == expected


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("inner.rate=7", "0, or a whole number from 8 to 48"),
        ("inner.rate=9.5", "whole number"),
        ("inner.share=-1", "0 or more"),
        ("inner.share=nan", "a number"),
        ("inner.share=inf", "a number"),
        ("inner.share=0,5", "'0,5'"),
        ("inner.kinds=a,a", "once"),
        ("inner.kinds=", "a or b"),
        ("is_on=maybe", "true or false"),
        ("is_on", "KEY=VALUE"),
        ("iner.shar=1", "mean inner.share"),
        ("rat=1", "mean inner.rate"),
        ("inner=1", "group of inner.rate"),
    ],
)
def test_a_bad_override_is_explained(typed, message):
    with pytest.raises(InputError, match=message):
        with_overrides(Outer(), [typed])


def test_docstrings_describe_the_settings():
    assert [s.description for s in list_settings(Outer())][:2] == ["Two lines of text.", ""]
    assert not [setting.key for setting in list_settings(Settings()) if not setting.description]


def test_train_checks_settings_made_in_python():
    with pytest.raises(InputError, match=r"hmm\.gaussians"):
        train([], settings=Settings(hmm=HmmSettings(gaussians=-1)))


def test_more_filters_than_the_spectrum_can_fill_are_refused(tiny_corpus):
    with pytest.raises(InputError, match="64 mel filters are too many at 8000 Hz"):
        train(tiny_corpus / "train.csv", settings=["front_end.filters=64"])

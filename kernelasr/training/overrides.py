"""Read, change and check a tree of frozen dataclasses by dotted keys, as `--set KEY=VALUE` does.

A setting's type says what it takes. A number is 0 or more, unless `Annotated[int, least, most]`
gives other limits, and its default is always allowed. The docstring under it describes it.
"""

import ast
import inspect
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from difflib import get_close_matches
from itertools import pairwise
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from kernelasr.errors import InputError

Tree = TypeVar("Tree")

TRUTHS = dict.fromkeys(("true", "yes", "on", "1"), True)
TRUTHS |= dict.fromkeys(("false", "no", "off", "0"), False)
CLOSE_ENOUGH = 0.6  # difflib's similarity, for a key's last part alone


@dataclass(frozen=True)
class Setting:
    """One leaf of a tree."""

    key: str
    value: Any
    default: Any
    kind: Any  # its annotation
    owner: type

    @property
    def text(self) -> str:
        """The value in the form that `with_overrides` reads."""
        return as_text(self.value)

    @property
    def takes(self) -> str:
        """What the value may be, in words."""
        words = _takes(self.kind)
        return words if _fits(self.kind, self.default) else f"{as_text(self.default)}, or {words}"

    @property
    def description(self) -> str:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(self.owner))).body
        for line, below in pairwise(ast.iter_child_nodes(definition)):
            match line, below:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    if name == self.key.rpartition(".")[2]:
                        return " ".join(text.split())
        return ""


def list_settings(tree: Any, prefix: str = "") -> Iterator[Setting]:
    kinds = get_type_hints(type(tree), include_extras=True)
    for field in fields(tree):
        key, value = prefix + field.name, getattr(tree, field.name)
        if is_dataclass(value):
            yield from list_settings(value, f"{key}.")
        else:
            yield Setting(key, value, field.default, kinds[field.name], type(tree))


def with_overrides(tree: Tree, overrides: Iterable[str] | None) -> Tree:
    """A copy changed by each `KEY=VALUE` in turn."""
    settings = {setting.key: setting for setting in list_settings(tree)}
    for override in overrides or ():
        typed_key, equals, text = (part.strip() for part in override.partition("="))
        if not (typed_key and equals):
            raise InputError(f"a setting is changed by KEY=VALUE, not {override!r}")
        key = typed_key.lower().replace("-", "_")
        if key not in settings:
            raise InputError(f"there is no setting {typed_key!r}: {_advice(key, list(settings))}")
        value = _parse(settings[key].kind, text)
        _check(settings[key], value, text)
        tree = _replaced(tree, key.split("."), value)
    return tree


def check_settings(tree: Any) -> None:
    """Raise an InputError for the first value that its setting does not take."""
    for setting in list_settings(tree):
        _check(setting, setting.value, setting.value)


def as_text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check(setting: Setting, value: Any, typed: Any) -> None:
    if value != setting.default and not _fits(setting.kind, value):
        raise InputError(f"{setting.key} takes {setting.takes}, not {typed!r}")


def _advice(key: str, keys: list[str]) -> str:
    if inside := [known for known in keys if known.startswith(f"{key}.")]:
        return f"it is the group of {', '.join(inside)}"
    ends = {known: known.rpartition(".")[2] for known in keys}
    close = [] if "." in key else get_close_matches(key, ends.values(), 1, CLOSE_ENOUGH)
    nearest = [known for known in keys if ends[known] in close]
    return f"did you mean {' or '.join(nearest or get_close_matches(key, keys, 1, 0))}?"


def _replaced(tree: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    return replace(tree, **{name: _replaced(getattr(tree, name), rest, value) if rest else value})


def _unpack(kind: Any) -> tuple[Any, float, float]:
    """The bare type, and its limits."""
    return get_args(kind) if get_origin(kind) is Annotated else (kind, 0, math.inf)


def _parse(kind: Any, text: str) -> Any:
    """Text that cannot be read stays text, which `_fits` then refuses."""
    kind, text = _unpack(kind)[0], text.strip("\"'")
    if get_origin(kind) is tuple:
        return tuple(_parse(get_args(kind)[0], part) for part in re.findall(r"[^][(),;\s]+", text))
    if get_origin(kind) is Literal:
        return next((each for each in get_args(kind) if str(each).lower() == text.lower()), text)
    if kind is bool:
        return TRUTHS.get(text.lower(), text)
    try:
        return kind(text)
    except ValueError:
        return text


def _fits(kind: Any, value: Any) -> bool:
    kind, least, most = _unpack(kind)
    if get_origin(kind) is tuple:
        inner = get_args(kind)[0]
        if not isinstance(value, tuple | list) or not all(_fits(inner, each) for each in value):
            return False
        return get_origin(inner) is not Literal or 0 < len(set(value)) == len(value)
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if kind in (int, float):
        is_number = isinstance(value, Integral if kind is int else Real)
        return is_number and least <= value <= most and value != math.inf
    return isinstance(value, kind)


def _takes(kind: Any) -> str:
    kind, least, most = _unpack(kind)
    if get_origin(kind) is tuple:
        return f"a list with commas, each item once: {_takes(get_args(kind)[0])}"
    if get_origin(kind) is Literal:
        *others, last = map(str, get_args(kind))
        return f"{', '.join(others)} or {last}" if others else last
    if kind in (int, float):
        limits = f"from {least:g} to {most:g}" if most < math.inf else f"of {least:g} or more"
        return f"a {'whole ' if kind is int else ''}number {limits}"
    return "true or false" if kind is bool else "text"

"""A tree of dataclasses as JSON and named arrays. Only annotated classes are ever built."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from kernelasr.arrays import Floats

Arrays = dict[str, Floats]  # by their path in the tree, such as "judges/0/machine/bias"

MAX_SPARSE_SIZE = 1 << 28  # elements of a matrix that is stored without its zeros
MAX_VALUE = 1e9  # far above any trained number; larger ones overflow in decoding

_annotations = cache(get_type_hints)


def flatten(value: Any, arrays: Arrays, path: str = "") -> Any:
    """The JSON form of `value`, whose arrays are added to `arrays`."""
    if isinstance(value, np.ndarray):
        return _store(value, arrays, path)
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"class": type(value).__name__, **flatten(parts, arrays, path)}
    if isinstance(value, Mapping):
        return {key: flatten(part, arrays, _within(path, key)) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return [flatten(part, arrays, _within(path, i)) for i, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def rebuild(kind: Any, value: Any, arrays: Arrays, path: str = "") -> Any:
    """The inverse of `flatten`, for a value annotated as `kind`. A misfit is a ValueError."""
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, UnionType):
        kind = next((option for option in arguments if _fits(option, value)), arguments[0])
        return rebuild(kind, value, arrays, path)
    if not _fits(kind, value):
        raise ValueError(f"{path or 'its root'} has the wrong type")
    if kind == Floats:
        return _fetch(value, arrays, path)
    if is_dataclass(origin) and isinstance(origin, type):
        kinds, names = _annotations(origin), value.keys() - {"class"}
        if unknown := names - kinds.keys():
            raise ValueError(f"{_within(path, min(unknown))} is unknown to this release")
        return origin(**{n: rebuild(kinds[n], value[n], arrays, _within(path, n)) for n in names})
    if origin is dict:
        return {k: rebuild(arguments[1], v, arrays, _within(path, k)) for k, v in value.items()}
    if origin is tuple:
        each = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        parts = enumerate(zip(each, value, strict=True))
        return tuple(rebuild(own, part, arrays, _within(path, i)) for i, (own, part) in parts)
    return value


def _fits(kind: Any, value: Any) -> bool:
    if kind in (int, float):
        return isinstance(value, int | kind) and abs(value) <= MAX_VALUE
    if kind in (str, bool, NoneType):
        return isinstance(value, kind)
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        return isinstance(value, dict) and value.get("class") == kind.__name__
    return isinstance(value, list if get_origin(kind) is tuple else dict)


def _store(array: Floats, arrays: Arrays, path: str) -> dict[str, Any]:
    """A matrix is stored sparsely where its values and their places are fewer numbers."""
    is_matrix = array.ndim == 2 and array.dtype.kind == "f" and array.size <= MAX_SPARSE_SIZE
    if is_matrix and 2 * np.count_nonzero(array) < array.size:
        places = np.flatnonzero(array).astype(np.int32)
        arrays[f"{path}/places"], arrays[f"{path}/values"] = places, array.take(places)
        return {"array": "sparse", "shape": list(array.shape)}
    arrays[path] = np.asarray(array, order="C")
    return {"array": "dense"}


def _fetch(entry: dict[str, Any], arrays: Arrays, path: str) -> Floats:
    if entry["array"] == "dense":
        return arrays[path]
    if math.prod(map(int, entry["shape"])) > MAX_SPARSE_SIZE:
        raise ValueError(f"{path} is too large")
    places, values = arrays[f"{path}/places"], arrays[f"{path}/values"]
    array = np.zeros(entry["shape"], values.dtype)
    array.reshape(-1)[places] = values
    return array


def _within(path: str, name: object) -> str:
    return f"{path}/{name}" if path else str(name)

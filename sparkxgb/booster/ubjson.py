"""The part of Universal Binary JSON that XGBoost writes and reads.

The package runs from a zip with numpy alone, so it cannot depend on a UBJSON library.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

_NUMBERS = {"i": "i1", "U": "u1", "I": ">i2", "l": ">i4", "L": ">i8", "d": ">f4", "D": ">f8"}
_CONSTANTS = {"T": True, "F": False, "Z": None}


class Cursor:
    """Reads typed values off a buffer. numpy refuses any that would run past its end."""

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, dtype: Any, count: int = 1) -> np.ndarray:
        if count < 0:
            raise ValueError(f"a length of {count}")
        values = np.frombuffer(self.data, dtype, count, self.at)
        self.at += values.nbytes
        return values

    def text(self, length: int) -> str:
        return self.take("u1", length).tobytes().decode()

    def skip(self, expected: bytes) -> bool:
        found = self.data.startswith(expected, self.at)
        self.at += len(expected) * found
        return found


def decode(data: bytes) -> Any:
    return _value(Cursor(data))


def _value(cursor: Cursor) -> Any:
    marker = cursor.text(1)
    if marker in _NUMBERS:
        return cursor.take(_NUMBERS[marker]).item()
    if marker == "S":
        return cursor.text(_value(cursor))
    if marker == "{":
        members = {}
        while not cursor.skip(b"}"):
            key = cursor.text(_value(cursor))
            members[key] = _value(cursor)
        return members
    if marker == "[":
        dtype = _NUMBERS[cursor.text(1)] if cursor.skip(b"$") else None
        cursor.skip(b"#")
        count = _value(cursor)
        if dtype:
            return cursor.take(dtype, count).tolist()
        return [_value(cursor) for _ in range(count)]
    return _CONSTANTS[marker]


def encode(value: Any, element_types: dict[str, str]) -> Iterator[bytes]:
    """In pieces. A list under a key of `element_types` is packed as numbers of that marker."""
    if isinstance(value, dict):
        yield b"{"
        for key, member in value.items():
            yield _text(key)
            if isinstance(member, list) and (marker := element_types.get(key)):
                yield b"[$" + marker.encode() + b"#" + _integer(len(member))
                yield np.array(member, _NUMBERS[marker]).tobytes()
            else:
                yield from encode(member, element_types)
        yield b"}"
    elif isinstance(value, list):
        yield b"[#" + _integer(len(value))
        for member in value:
            yield from encode(member, element_types)
    elif isinstance(value, str):
        yield b"S" + _text(value)
    elif isinstance(value, float):
        yield b"d" + np.array(value, _NUMBERS["d"]).tobytes()
    else:
        yield _integer(value)


def _text(value: str) -> bytes:
    data = value.encode()
    return _integer(len(data)) + data


def _integer(value: int) -> bytes:
    return b"L" + value.to_bytes(8, "big", signed=True)

"""Matches names as users spell them, and advises where none matches."""

import difflib
from collections.abc import Callable, Iterable


def did_you_mean(name: str, known: Iterable[str], otherwise: str) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"Did you mean {close[0]!r}?" if close else otherwise


def matches(known: list[str], name: str, fold: Callable[[str], str] = str.lower) -> list[int]:
    """Where a column's name stands: as it is, or else in any letter case and without backticks."""
    if exact := [at for at, each in enumerate(known) if each == name]:
        return exact
    if len(name) > 2 and name[0] == name[-1] == "`":
        name = name[1:-1].replace("``", "`")
    return [at for at, each in enumerate(known) if fold(each) == fold(name)]

"""Versions as tuples, which compare rightly where text does not."""

import re

Version = tuple[int, int, int]


def parse_version(text: str) -> Version:
    """Read the leading numbers of a version, without a vendor's suffix.

    >>> parse_version("3.5.1-amzn-0"), parse_version("3.5")
    ((3, 5, 1), (3, 5, 0))
    """
    match = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?", text)
    if match is None:
        raise ValueError(f"A version looks like 3.5.1; got {text!r}.")
    return int(match[1]), int(match[2]), int(match[3] or 0)


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))

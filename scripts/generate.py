"""Writes the parameters' type stub and docs page, and the API reference.

python -m scripts.generate [--check]
"""

from __future__ import annotations

import argparse
import itertools
import keyword
import sys
from pathlib import Path

from scripts import api_reference
from sparkxgb.params import ClassifierParams, EvaluatorParams, XGBoostParams
from sparkxgb.params.base import keywords, options
from sparkxgb.params.option import Keyword, Option, Refused, Translated, accessors, snake
from sparkxgb.versions import dotted

ROOT = Path(__file__).parent.parent

STUB = """\
# Written by scripts/generate.py from the declarations in this package.
# ruff: noqa: E501
# fmt: off
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from pyspark.ml.param import Param, Params
from typing_extensions import Self, Unpack

_Keywords = TypedDict("_Keywords", {{
{keywords}
}}, total=False)

class _ClassifierKeywords(_Keywords, total=False):
{classifier_keywords}

class XGBoostParams(Params):
    def __init__(self, **params: Unpack[_Keywords]) -> None: ...
    def __init_subclass__(cls, documented: bool = False) -> None: ...
    def setParams(self, **params: Unpack[_Keywords]) -> Self: ...
    def set_params(self, **params: Unpack[_Keywords]) -> Self: ...
{members}

class ClassifierParams(XGBoostParams):
    def __init__(self, **params: Unpack[_ClassifierKeywords]) -> None: ...
    def setParams(self, **params: Unpack[_ClassifierKeywords]) -> Self: ...
    def set_params(self, **params: Unpack[_ClassifierKeywords]) -> Self: ...
{classifier_members}

class _EvaluatorKeywords(TypedDict, total=False):
{evaluator_keywords}

class EvaluatorParams(Params):
    def __init__(self, **params: Unpack[_EvaluatorKeywords]) -> None: ...
    def __init_subclass__(cls, documented: bool = False) -> None: ...
    def setParams(self, **params: Unpack[_EvaluatorKeywords]) -> Self: ...
{evaluator_members}
"""

PAGE = """\
# Parameters

<!-- Written by scripts/generate.py from the declarations in sparkxgb/params. -->

Each parameter has a snake_case and a camelCase spelling, as keyword, attribute, getter and setter:
`max_depth`, `maxDepth`, `get_max_depth()`, `setMaxDepth(4)`. `None` unsets one. A default in
brackets is native XGBoost's: the parameter is sent only when you set it. One that the chosen
objective or booster does not read is named in a warning.
"""


def declared(cls: type) -> list[Keyword]:
    return [k for name, k in keywords(cls).items() if name == k.name]


def members(group: list[Keyword]) -> str:
    lines = []
    for each in group:
        kind = each.annotation
        if isinstance(each, Option):
            names = [name for name in each.spellings if not keyword.iskeyword(name)]
            lines += [f"{name}: Param[{kind}]" for name in names]
            optional = each.default is None and each.native_default is None
            returns = f"{kind} | None" if optional and kind != "Any" else kind
            lines += [
                f"def {name}(self) -> {returns}: ..." for name in accessors("get", each.spellings)
            ]
        lines += [
            f"def {name}(self, value: {kind} | None) -> Self: ..."
            for name in accessors("set", each.spellings)
        ]
    return "\n".join(f"    {line}" for line in lines)


def fields(group: list[Keyword]) -> str:
    return "\n".join(f"    {name}: {k.annotation} | None" for k in group for name in k.spellings)


def stub() -> str:
    shared = [k for k in declared(XGBoostParams) if not isinstance(k, Refused) or k.accepted]
    own = [k for k in declared(ClassifierParams) if k.name not in keywords(XGBoostParams)]
    return STUB.format(
        keywords="\n".join(
            f'    "{name}": {k.annotation} | None,' for k in shared for name in k.spellings
        ),
        classifier_keywords=fields(own),
        evaluator_keywords=fields(declared(EvaluatorParams)),
        members=members([k for k in shared if not isinstance(k, Refused)]),
        classifier_members=members(own),
        evaluator_members=members(declared(EvaluatorParams)),
    )


def names(each: Keyword) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(map(snake, (each.name, *each.also))))


def row(option: Option) -> str:
    default = "" if option.native_default is None else f"(`{option.native_default!r}`)"
    if option.default is not None:
        default = f"`{option.default!r}`"
    jar = f" Needs jar {dotted(option.since)}." if option.since else ""
    return f"| {names(option)} | {option.kind.rule} | {default} | {option.doc}{jar} |"


def page() -> str:
    lines = [PAGE]
    ordered = options(XGBoostParams) + [
        o for o in options(ClassifierParams) if o.name not in keywords(XGBoostParams)
    ]
    ordered += options(EvaluatorParams)
    for group, each in itertools.groupby(ordered, lambda option: option.group):
        lines += [
            f"## {group.__doc__}\n",
            "| Name | Value | Default | Meaning |",
            "|---|---|---|---|",
        ]
        lines += [*map(row, each), ""]
    lines += ["## Keywords of other libraries\n", "| Name | Taken as | Note |", "|---|---|---|"]
    for each in declared(XGBoostParams):
        if isinstance(each, Translated):
            lines.append(f"| {names(each)} | another parameter | {each.doc} |")
        elif isinstance(each, Refused):
            accepted = " or ".join(f"`{value!r}`" for value in each.accepted)
            lines.append(
                f"| {names(each)} | {f'{accepted} only' if accepted else 'an error'} | {each.doc} |"
            )
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is stale")
    check = parser.parse_args().check
    files = {"sparkxgb/params/__init__.pyi": stub(), "docs/parameters.md": page()}
    for name, text in {**files, "docs/api.md": api_reference.page()}.items():
        if not check:
            (ROOT / name).write_text(text, encoding="utf-8")
        elif (ROOT / name).read_text(encoding="utf-8") != text:
            sys.exit(f"{name} is stale. Run: make generate")


if __name__ == "__main__":
    main()

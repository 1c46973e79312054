"""Builds the API reference from the public names' signatures and docstrings."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from typing import Any

import sparkxgb
import sparkxgb.mlflow
from sparkxgb.estimators import XGBoostEstimator
from sparkxgb.models import XGBoostModel

HEAD = """\
# API reference

<!-- Written by scripts/generate.py from the docstrings. -->

Estimators and models also have pyspark's own methods, such as `fit`, `transform`, `save` and
`load`, and a getter and a setter for each [parameter](parameters.md).
"""


def page() -> str:
    names: dict[Any, list[str]] = {XGBoostEstimator: ["Every estimator"]}
    names[XGBoostModel] = ["Every model"]
    for name in sorted(sparkxgb.__all__, key=lambda name: (name.startswith("Spark"), name)):
        if callable(value := getattr(sparkxgb, name)):
            names.setdefault(value, []).append(name)
    names[sparkxgb.mlflow.log_model] = ["mlflow.log_model"]
    sections = (line for value, known_as in names.items() for line in _section(value, *known_as))
    return "\n".join([HEAD, *sections])


def _section(value: Any, name: str, *aliases: str) -> Iterator[str]:
    yield f"## {name}\n"
    if aliases:
        yield f"Also named `{'`, `'.join(aliases)}`.\n"
    if not inspect.isclass(value):
        yield f"`{name}{_signature(value)}`\n\n{_text(value.__doc__)}"
        return
    if value.__doc__:
        yield _text(value.__doc__.partition("\n\nParameters\n")[0])
    for member, attribute in vars(value).items():
        if member.startswith("_"):
            continue
        if isinstance(attribute, property):
            returns = inspect.signature(attribute.fget).return_annotation
            yield f"**`{member}: {returns}`**\n\n{_text(attribute.__doc__)}"
        elif inspect.isroutine(method := getattr(value, member)):
            yield f"**`{member}{_signature(method)}`**\n\n{_text(method.__doc__)}"


def _signature(function: Any) -> str:
    """Annotations are text, which `inspect` shows in quotes."""
    shown = re.sub(r"(: |-> )'(.*?)'", r"\1\2", str(inspect.signature(function)))
    return re.sub(r"^\(self(, )?", "(", shown)


def _text(docstring: str | None) -> str:
    """With examples and lists of arguments as blocks."""
    text = inspect.cleandoc(docstring or "")
    prose, _, arguments = text.partition("\n\nParameters\n----------\n")
    parts = [f"```pycon\n{p}\n```" if p.startswith(">>>") else p for p in prose.split("\n\n")]
    return "\n\n".join([*parts, f"```text\n{arguments}\n```"] if arguments else parts) + "\n"

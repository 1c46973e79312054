"""The examples in the docs and docstrings run, and the docs quote real messages."""

import doctest
import importlib
import pkgutil
import re

import pytest
from samples import ROOT

import sparkxgb


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide.md", "docs/models.md", "docs/spark-submit.md"]
)
def test_a_pages_examples_run(spark, needs, page):
    needs(3, 0)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {})


def test_docstring_examples_run(spark):
    names = [found.name for found in pkgutil.walk_packages(sparkxgb.__path__, "sparkxgb.")]
    modules = [importlib.import_module(name) for name in names if name != "sparkxgb.__main__"]
    results = [doctest.testmod(module, extraglobs={"spark": spark}) for module in modules]
    examples = sum(path.read_text().count(">>> ") for path in (ROOT / "sparkxgb").rglob("*.py"))
    assert [sum(counts) for counts in zip(*results)] == [0, examples]


def test_troubleshooting_quotes_messages_that_exist():
    source = "".join(path.read_text() for path in (ROOT / "sparkxgb").rglob("*.py"))
    joined = re.sub(r'"\s+f?"', "", source)
    quoted = re.findall(
        r"^\| `(.*?)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE
    )
    assert len(quoted) > 20
    assert [words for words in quoted if words not in joined] == []

"""The examples in the docs and docstrings run, and the docs quote real messages."""

import doctest
import re

import pytest
from samples import ROOT

from sparkxgb import estimators


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide.md", "docs/models.md", "docs/spark-submit.md"]
)
def test_a_pages_examples_run(spark, needs, page):
    needs(3, 0)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec"), {})


def test_docstring_examples_run(spark):
    failed, attempted = doctest.testmod(estimators, extraglobs={"spark": spark})
    assert (failed, attempted) == (0, 9)


def test_troubleshooting_quotes_messages_that_exist():
    source = "".join(path.read_text() for path in (ROOT / "sparkxgb").rglob("*.py"))
    joined = re.sub(r'"\s+f?"', "", source)
    quoted = re.findall(
        r"^\| `(.*?)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE
    )
    assert len(quoted) > 20
    assert [words for words in quoted if words not in joined] == []

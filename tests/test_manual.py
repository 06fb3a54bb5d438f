"""The manual's examples run, a page at a time, and the manual leaves nothing out."""

import re
from pathlib import Path

import matplotlib
import pytest

import cvxpen

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The estimators' page reads a file, so tests/estimators runs it on one.
RUN_HERE = [page for page in [ROOT / "README.md", *PAGES] if page.stem != "estimators"]


@pytest.mark.parametrize(
    "page",
    [page for page in RUN_HERE if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda page: page.stem,
)
def test_the_examples_run_and_their_results_are_certified(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        above = "\n" * text.count("\n", 0, example.start(1))  # so that errors give the page's line
        exec(compile(above + example[1], page, "exec"), names)
        assert all(names[name].certificate.ok for name in names.keys() & {"fit", "solution"})
    plt.close("all")


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"^::: cvxpen\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert not set(cvxpen.__all__) - set(listed) - {"estimators"}


def test_every_worked_problem_that_is_named_exists():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(r"problems/\w+\.py", text))
    assert named and not [name for name in named if not (ROOT / name).exists()]

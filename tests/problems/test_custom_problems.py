import re
from pathlib import Path

import pytest

from problems import cross_check_solver, custom_penalty, reference_solve


def test_the_custom_penalties_are_solved_and_checked(capsys):
    custom_penalty.main()
    printed = capsys.readouterr().out
    assert printed.count("Solver: proximal gradient") == printed.count("Certificate(ok") == 2
    assert float(re.search(r"Largest error.*: (.*)", printed)[1]) < 0.4
    assert re.findall(r"Penalty check: (ok|prox)", printed) == ["ok", "prox"]


def test_both_routes_give_the_closed_form(capsys):
    reference_solve.main()
    printed = capsys.readouterr().out
    assert printed.count("x = [1. 1. 4.], value 5.500000") == 2
    assert printed.count("multiplier 1.000000; Certificate(ok") == 2


def test_only_the_tight_answer_passes(capsys):
    cross_check_solver.main()
    assert re.findall(r"Cross-check: (\w+)", capsys.readouterr().out) == ["FAILED", "ok"]


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("custom-penalties", "Certificate(ok"),
        ("reference-solving", "Certificate(ok"),
        ("cross-checking", "candidate: duality gap"),
    ],
)
def test_the_manuals_examples_run(page, printed, capsys):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert printed in capsys.readouterr().out

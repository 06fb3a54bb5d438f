import re

import matplotlib
import pytest

from problems import glinternet, hiernet
from problems.benchmarks.case import discover
from problems.benchmarks.race import race
from problems.benchmarks.settings import Settings


def test_hiernet_finds_the_planted_interactions(capsys, tmp_path):
    matplotlib.use("Agg")
    hiernet.main(tmp_path / "hiernet.png")
    output = capsys.readouterr().out
    assert "[('x0', 'x1'), ('x2', 'x3')]. Hierarchy holds: True" in output
    assert "Without them: Certificate(not optimal" in output
    assert re.search(r"By hand: (\S+) As a method: \1", output)
    assert "hierarchy does not hold" in output
    assert (tmp_path / "hiernet.png").stat().st_size > 0


def test_glinternet_finds_the_planted_interactions(capsys):
    glinternet.main(genes=100)
    assert "[('gene3', 'gene7'), ('dose', 'site'), ('dose', 'age')]" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["hiernet-weak", "hiernet-strong"])
def test_the_benchmarks_objective_is_the_models(name):
    case = next(case for case in discover() if case.name == name)
    settings = Settings(scale=0.1, repeats=1, peers=[])
    claimed = case.fit(case.inputs(settings)).objectives
    assert abs(race(case, settings).ours.objectives - claimed).max() < 1e-12

import matplotlib

from problems import graphical_lasso, graphical_lasso_by_hand
from problems.benchmarks.case import discover
from problems.benchmarks.race import race
from problems.benchmarks.settings import Settings


def test_every_rule_finds_the_whole_grid(capsys, tmp_path):
    matplotlib.use("Agg")
    graphical_lasso.main(tmp_path / "graph.png")
    output = capsys.readouterr().out
    assert output.count("49 of 49") == 3
    assert "Without weak edges: Certificate(not optimal" in output
    assert (tmp_path / "graph.png").stat().st_size > 0


def test_the_problems_by_hand(capsys):
    graphical_lasso_by_hand.main()
    output = capsys.readouterr().out
    assert all(text in output for text in ["[0.4 1. ]", "280 edges", "singular", "unbounded"])


def test_the_benchmarks_objective_is_the_models():
    case = next(case for case in discover() if case.name == "graphical-path")
    settings = Settings(scale=0.05, repeats=1, peers=[])
    claimed = case.fit(case.inputs(settings)).objectives
    assert abs(race(case, settings).ours.objectives - claimed).max() < 1e-9

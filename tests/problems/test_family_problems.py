import re

import numpy as np
import pytest

from problems import cooperative, families, survival
from problems.benchmarks.case import discover
from problems.benchmarks.settings import Settings


def figures(pattern, text):
    return [float(found) for found in re.findall(pattern, text)]


def test_the_right_family_recovers_more(capsys):
    families.main()
    output = capsys.readouterr().out
    gaussian, huber, apart, together = figures(r"off by ([\d.]+)", output)
    assert huber < gaussian / 3 and together < apart
    assert "ignored: selects ['x0', 'x1']" in output and "offset: selects ['x0']" in output
    assert "one decimal: Certificate(not optimal" in output


def test_the_survival_curves_are_close_to_the_truth(capsys):
    survival.main()
    output = capsys.readouterr().out
    curves = np.reshape(figures(r"(0\.\d*)[ \]]", output.split("Survival")[1]), (2, 2, 4))
    assert np.abs(curves[:, 0] - curves[:, 1]).max() < 0.08
    assert "Efron's problem: Certificate(not optimal" in output


def test_agreement_beats_early_fusion(capsys):
    cooperative.main()
    early, *others = figures(r"([\d.]+) +[\d.]+  \{", capsys.readouterr().out)
    assert min(others) < 0.95 * early


@pytest.mark.parametrize(
    "name", ["poisson-lasso", "multinomial-grouped", "cox-efron", "cooperative"]
)
def test_the_benchmarks_objective_is_the_models_up_to_its_floor(name):
    case = next(case for case in discover() if case.name == name)
    inputs = case.inputs(Settings(scale=0.05))
    path = case.fit(inputs)
    assert np.ptp(case.objective(inputs, case.read(path)) - path.objectives) < 1e-9
    assert np.abs(path.coefs[0]).max() < 1e-9 < np.abs(path.coefs[1]).max()

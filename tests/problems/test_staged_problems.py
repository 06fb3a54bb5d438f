import re

import matplotlib
import pytest
from numpy.testing import assert_allclose

from problems import cross_validation, pretrained_lasso, unilasso
from problems.benchmarks.case import discover
from problems.benchmarks.race import race
from problems.benchmarks.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score")


def numbers(output, row):
    line = next(line for line in output.splitlines() if line.startswith(row))
    return [float(number) for number in re.findall(r"[\d.]+", line)]


def test_the_stricter_rules_select_less_and_still_classify(capsys, tmp_path):
    matplotlib.use("Agg")
    cross_validation.main(tmp_path / "cv.png")
    output = capsys.readouterr().out
    rows = [numbers(output, rule) for rule in ("least", "one standard", "BIC")]
    assert rows[0][1] > max(rows[1][1], rows[2][1]) and min(row[3] for row in rows) > 0.8
    assert (tmp_path / "cv.png").stat().st_size > 0


def test_unilasso_is_sparser_than_the_lasso_and_finds_nothing_in_noise(capsys):
    unilasso.main()
    output = capsys.readouterr().out
    lasso, guided = numbers(output, "lasso"), numbers(output, "uniLasso")
    assert guided[0] < lasso[0] and guided[1] == 0
    (variance,) = numbers(output, "Pure noise")
    assert min(numbers(output, "stage one in each")) > 0.9 * variance
    assert min(numbers(output, "stage one on all")) < 0.7 * variance


def test_pretraining_beats_both_extremes(capsys):
    pretrained_lasso.main()
    output = capsys.readouterr().out
    errors = [numbers(output, name)[-1] for name in ("pretrained", "overall", "individual")]
    assert errors[0] < min(errors[1:])


def test_the_benchmarks_objective_is_that_of_stage_two():
    case = next(case for case in discover() if case.name == "unilasso")
    settings = Settings(scale=0.05, repeats=1, peers=[])
    assert_allclose(
        race(case, settings).ours.objectives, case.fit(case.inputs(settings)).objectives
    )

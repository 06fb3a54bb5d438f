import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen
from problems import correlated_blocks, quickstart
from problems.correlated_blocks import EXAMPLES, data_for

CORRECTED = {"exercise 3": [22 / 57, 25 / 114], "exercise 5": [4 / 9, 7 / 36, 0]}
OBJECTIVES = [0.32, 0.27625, 0.30611111, 0.24730864, 0.375, 0.32, 0.32390351, 0.31319444]


@pytest.mark.parametrize(("name", "objective"), list(zip(EXAMPLES, OBJECTIVES)))
def test_examples_match_their_closed_forms_and_wrong_answers_are_rejected(name, objective):
    example = EXAMPLES[name]
    on_data = cvxpen.elastic_net(*data_for(example), lam=example.lam, l1_ratio=example.l1_ratio)
    for model, constant in (example.model(), 0.5), (on_data, 0.0):
        fit = model.solve()
        assert_allclose(fit.coef, CORRECTED.get(name, example.printed), atol=1e-9)
        assert fit.objective + constant == pytest.approx(objective, abs=1e-8)
        assert_allclose(
            fit.kkt_table()["association"], example.c - example.gram @ fit.coef, atol=1e-12
        )
        assert model.certify(example.printed).ok == (name not in CORRECTED)


def test_the_grouping_bound():
    assert cvxpen.grouping_bound(0.8, 8, 64, 0.2, 0.5) == pytest.approx(np.sqrt(40))
    assert cvxpen.grouping_bound(0.8, 8, 64, 0.2, 1.0) == np.inf
    with pytest.raises(ValueError, match="correlation"):
        cvxpen.grouping_bound(1.2, 8, 64, 0.2, 0.5)


def test_the_scripts_print_their_findings(capsys):
    correlated_blocks.main()
    assert capsys.readouterr().out.count("WRONG") == 2
    quickstart.main()
    printed = capsys.readouterr().out
    assert all(
        part in printed for part in ("working set", "50 certified", "radius", "Cross-check: ok")
    )

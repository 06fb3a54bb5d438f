"""The benchmark measures the right thing. Nothing here depends on how long anything takes."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from cvxpen import Certificate
from problems.benchmarks import formulas, peer, report
from problems.benchmarks.__main__ import main
from problems.benchmarks.case import Case, discover, read_path
from problems.benchmarks.cases import grid, linear
from problems.benchmarks.peers import _exchange as exchange
from problems.benchmarks.race import Result, Run, race
from problems.benchmarks.scaling import JOBS, Job
from problems.benchmarks.settings import Settings

CASES = {case.name: case for case in discover()}
ONCE = Settings(repeats=1)


def toy_case(peers, value=1.0, gap=0.0):
    """A case whose answers are their own objectives."""
    return Case(
        name="toy",
        inputs=lambda settings: {"X": np.eye(2)},
        fit=lambda inputs: SimpleNamespace(certificates=[Certificate(gap, 0.0, 1e-6)]),
        read=lambda fitted: {"value": value},
        objective=lambda inputs, answer: answer["value"],
        peers=peers,
        target=2,
    )


@pytest.fixture
def add_driver(tmp_path, monkeypatch):
    monkeypatch.setattr(peer, "DRIVERS", tmp_path)

    def add(name, value, tolerance=None, first_line=""):
        (tmp_path / f"{name}.py").write_text(
            f"{first_line}\nPACKAGE, TOLERANCE = 'numpy', {tolerance}\n"
            f"def fit(data, tol): return {value}\n"
            "def read(result, data): return {'value': result}\n"
        )

    return add


def test_cases_have_distinct_names_and_known_peers():
    assert len(CASES) == len(discover())
    assert {name for case in CASES.values() for name in case.peers} <= set(peer.drivers())


def test_exchange_keeps_arrays_sparse_matrices_and_nesting(tmp_path):
    cube, matrix = np.arange(24.0).reshape(2, 3, 4), sp.csr_array(np.eye(2, 3, k=1))
    exchange.save(tmp_path, {"cube": cube, "X": matrix, "groups": [np.arange(2)], "n": np.int64(3)})
    loaded = exchange.load(tmp_path)
    assert_array_equal(loaded["cube"], cube)
    assert_array_equal(loaded["X"].toarray(), matrix.toarray())
    assert_array_equal(cube[loaded["groups"][0]], cube)
    assert loaded["n"] == 3


@pytest.mark.parametrize(
    ("model", "lam_max", "penalty"),
    [
        ({"method": "lasso"}, 4, 7),
        ({"method": "elastic_net", "l1_ratio": 0.5}, 8, 7 / 2 + 25 / 4),
        ({"method": "group_lasso", "groups": [0, 0]}, 5, 5),
        # (3 - lam/2)² + (4 - lam/2)² = (lam/2)²
        ({"method": "sparse_group_lasso", "groups": [0, 0], "l1_ratio": 0.5}, 14 - 96**0.5, 6),
        ({"method": "overlapping_group_lasso", "groups": [[0, 1]]}, 5, 5),
    ],
)
def test_formulas_on_an_orthogonal_design(model, lam_max, penalty):
    X, coef = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]]), np.array([3.0, -4])
    inputs = {"X": X, "y": X @ coef + 1, "family": "gaussian", "lams": np.array([2.0]), **model}
    assert_allclose(formulas.lam_max(inputs), lam_max)
    answer = {"coefs": coef[None], "intercepts": [0.0]}
    assert_allclose(formulas.objective(inputs, answer), 1 / 2 + 2 * penalty)


@pytest.mark.parametrize("default", [1e-4, 1e-9])
def test_equal_accuracy_is_the_loosest_tolerance_that_suffices(add_driver, default):
    add_driver("rival", "1 + 2 * tol", default)
    result = race(toy_case(["rival"]), ONCE)
    assert_allclose(result.error(result.defaults["rival"]), 2 * default, rtol=1e-5)
    assert_allclose(result.equals["rival"].tolerance, 10**-6.5)


def test_a_better_objective_disqualifies_earlier_runs(add_driver):
    add_driver("early", "1 + 2 * tol", 1e-3)
    add_driver("late", "1.0")
    result = race(toy_case(["early", "late"], value=1.01), ONCE)
    assert_allclose(result.equals["early"].tolerance, 10**-6.5)
    assert "objectives differ" in report.verdict(result)


def test_a_case_without_an_objective_is_timed_at_defaults(add_driver):
    add_driver("rival", "1.0", 1e-3)
    result = race(replace(toy_case(["rival"]), objective=None), ONCE)
    assert not result.equals
    assert "2× at defaults" in report.speed_table([result])


def test_absent_and_failing_peers_are_reported(add_driver, tmp_path):
    add_driver("absent", "1.0", first_line="import no_such_package")
    add_driver("broken", "1 / 0")
    (tmp_path / "in_r.R").touch()
    settings = replace(ONCE, rscript=str(tmp_path / "Rscript"))
    text = report.peer_list([race(toy_case(["absent", "broken", "in_r"]), settings)])
    assert "absent skipped, since no_such_package is not installed" in text
    assert "ZeroDivisionError" in text
    assert "in_r skipped, since Rscript was not found" in text


def test_a_peer_that_hangs_is_stopped(add_driver):
    add_driver("stuck", "threading.Event().wait()", first_line="import threading")
    result = race(toy_case(["stuck"]), replace(ONCE, timeout=0.5))
    assert result.notes == {"stuck": "stopped after 0.5 s"}


def test_an_uncertified_point_is_an_error():
    with pytest.raises(RuntimeError, match="not certified"):
        race(toy_case([], gap=1.0), ONCE)


@pytest.mark.parametrize(("seconds", "verdict"), [(2.1, "2×"), (1.9, "2× **missed**")])
def test_a_missed_target_is_marked(seconds, verdict):
    equals = {"rival": Run("rival", [seconds], None)}
    result = Result(toy_case([]), (2, 2), Run("cvxpen", [1.0], None), equals=equals)
    assert report.verdict(result) == verdict


def test_the_overview_averages_the_grid_and_names_the_losses(tmp_path):
    def result(name, ours, theirs):
        equals = {"rival": Run("rival", [theirs], None)}
        case = replace(toy_case([]), name=name)
        return Result(case, (2, 2), Run("cvxpen", [ours], None), equals=equals)

    results = [result("grid-a", 1, 32), result("grid-b", 0.002, 0.001), result("c", 2, 1)]
    assert report.overview(results) == (
        "Geometric mean of 2 grid cells: 4.0×. Slower than a peer that takes over 0.01 s: c."
    )
    assert report.speed_table(results).splitlines()[-1].startswith("| grid-a")
    report.plot(results, tmp_path / "times.png")
    assert (tmp_path / "times.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("family", ["poisson", "huber", "cox", "multinomial", "responses"])
def test_the_formulas_agree_with_cvxpen_in_every_family(family):
    inputs = grid.cell_inputs(replace(ONCE, scale=0.4), ["group", family, "path", "small"])
    model, lams = linear.declare(inputs), inputs["lams"][[0, 30]]
    assert_allclose(lams[0], model.lam_max)
    path = model.path(lams)
    found = formulas.objective(inputs | {"lams": lams}, read_path(path))
    assert_allclose(np.diff(found), np.diff(path.objectives))  # they differ by a constant


@pytest.mark.parametrize(
    ("name", "rival"),
    [
        ("elastic-net", "scikit-learn"),
        ("plain-group-lasso", "clarabel"),
        ("grid-net-gaussian-plain-tall", "scikit-learn"),
        ("grid-lasso-responses-estimator-square", "scikit-learn"),
    ],
)
def test_cvxpen_and_a_peer_fit_the_same_model(name, rival):
    result = race(CASES[name], replace(ONCE, scale=0.05, peers=[rival]))
    assert result.is_accurate(result.ours)
    assert result.is_accurate(result.equals[rival])


def test_growth_is_measured_against_the_smaller_job(monkeypatch):
    monkeypatch.setattr(Job, "usage", lambda job, settings, n, p: np.array([n * p**2, n * p]))
    linear, paired = (job.row(ONCE)[2:6] for job in (JOBS[0], JOBS[-1]))
    assert linear == ["10.0×", "10.0×", "100.0× **missed**", "10.0×"]
    assert paired == ["10.0×", "10.0×", "100.0×", "10.0×"]


def test_the_command_reports_growth(capsys):
    main(["scaling-lasso", "--scale", "0.05", "--repeats", "1"])
    assert "| lasso, 50 × 50 |" in capsys.readouterr().out


def test_the_command_says_what_it_skipped(capsys):
    main(["bardet*"])
    assert "Skipped for want of `--data`: bardet-group-lasso." in capsys.readouterr().out


@pytest.mark.parametrize("arguments", [["no-such-case"], ["--repeats", "0"], ["--data", __file__]])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(SystemExit):
        main(arguments)

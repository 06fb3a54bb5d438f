"""Data frames in every method, each against the same model on arrays."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import cvxpen
from tests.data.every_method import CASES, DECLARE, INTERACTIONS, METHODS, Case, over

pytestmark = pytest.mark.filterwarnings("error", "ignore:The best cross-validated score")
NAMES, ROWS = list("abcdef"), np.arange(40)
SITES = np.array(["north", "south", "west"])[ROWS % 3]
SHUFFLED = np.random.default_rng(0).permutation(40)
libraries = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])


def close(found, expected):
    assert_allclose(found, expected, atol=1e-4, equal_nan=False)


def with_site(X):
    return {**dict(zip(NAMES[:3], X.T)), "site": SITES}


def typed(library, X):
    """Whole numbers in every dtype that can hold them. The last two columns are 0 or 1."""
    if library is pd.DataFrame:
        types = ["Int64", "Float32", object, pd.SparseDtype(float, 0), "boolean", bool]
        return pd.DataFrame(X, SHUFFLED, NAMES).astype(dict(zip(NAMES, types)))
    types = [pl.Int8, pl.Float32, pl.Decimal(9, 2), pl.Int64, pl.UInt8, pl.Boolean]
    return pl.DataFrame(X, NAMES).cast(dict(zip(NAMES, types)))


@libraries
@over(METHODS)
def test_any_numeric_dtype_fits_and_new_columns_are_matched_by_name(case, frame):
    X, y = case.data()
    X = np.c_[np.round(3 * X[:, :4]), X[:, 4:] > 0]
    given, expected = typed(frame, X), case.predictions(X, y)
    fit = case.fit(given, y)
    assert [name.split(":")[-1] for name in fit.feature_names] == NAMES
    close(case.predict(fit, given[NAMES[::-1]]), expected)
    close(case.predict(fit, frame({"extra": SITES, **dict(zip(NAMES, X.T))})), expected)
    close(case.predict(fit, X), expected)
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        case.predict(fit, given[["a", "b", "d", "e", "f"]])


@libraries
@over(METHODS, but=["hiernet"])
def test_text_becomes_indicators_whose_levels_are_matched_by_name(case, frame):
    X, y = case.data()
    columns, y = with_site(X), y + 2 * (SITES == "south")
    coded, by_column = np.c_[X[:, :3], np.eye(3)[ROWS % 3]], {}
    if case.method == "glinternet":
        coded, by_column = np.c_[X[:, :3], ROWS % 3], {"categorical": [3]}
    if grouped := "group" in case.method or case.method == "overlapping":
        by_column = {"groups": [0, 1, 2, 3, 3, 3]}
    expected = case.predictions(coded, y, **by_column)
    fit = case.fit(frame(columns), y, **{"groups": None} if grouped else {})
    order = ["west", "unused", "south", "north"]
    site = pd.Categorical(SITES, order)
    if frame is pl.DataFrame:
        site = pl.Series(SITES.tolist(), dtype=pl.Enum(order))
    close(case.predict(fit, frame(dict(reversed((columns | {"site": site}).items())))), expected)
    close(case.predict(fit, frame(columns)[:2]), expected[:2])  # with a level absent
    with pytest.raises(ValueError, match=r"'site' .* unseen level 'east'"):
        case.predict(fit, frame(columns | {"site": ["east"] * 40}))


@libraries
def test_methods_for_continuous_data_name_the_column_and_another_method(base, frame):
    given = frame(with_site(base[0]))
    with pytest.raises(ValueError, match=r"'site' of X is categorical.* glinternet"):
        cvxpen.hiernet(given, base[1])
    with pytest.raises(ValueError, match=r"'site' of data is categorical.* group_lasso"):
        cvxpen.graphical_lasso(data=given)


@libraries
def test_the_graphical_lasso_reads_frames_by_name(base, frame):
    X = np.c_[np.round(3 * base[0][:, :4]), base[0][:, 4:] > 0]
    plain = cvxpen.graphical_lasso(data=X, lam=0.1, zeros=[(0, 1)]).solve()
    fit = cvxpen.graphical_lasso(data=typed(frame, X), lam=0.1, zeros=[("b", "a")]).solve()
    close(fit.log_likelihood(typed(frame, X)[NAMES[::-1]]), plain.log_likelihood(X))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.array([1, None] * 20, "Int64"), r"missing value .* column 'b' \(row 1\)"),
        (pd.array([True, None] * 20, "boolean"), r"missing value .* column 'b' \(row 1\)"),
        (pd.array(["x", None] * 20, "string"), "'b' of X has a missing value"),
        (pd.Categorical(["x", None] * 20), "'b' of X has a missing value"),
        (np.array([1.5, "x"] * 20, object), "'b' of X"),
        (np.array([Decimal(1), None] * 20), "missing value .* column 'b'"),
        (pd.date_range("2020", periods=40), "'b' of X holds Datetime"),
        (ROWS * 1j, "'b' of X .* complex"),
        (pl.Series([1, None] * 20), r"missing value .* column 'b' \(row 1\)"),
        (pl.Series([True, None] * 20), r"missing value .* column 'b' \(row 1\)"),
        (pl.Series(["x", None] * 20), "'b' of X has a missing value"),
        (pl.Series([[1, 2]] * 40), "'b' of X"),
        (pl.Series([[1, 2]] * 40, dtype=pl.Array(pl.Int8, 2)), "'b' of X"),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_an_unusable_column_is_named(base, column, message):
    frame = pl.DataFrame if isinstance(column, pl.Series) else pd.DataFrame
    for method in (cvxpen.lasso, cvxpen.glinternet):
        with pytest.raises(ValueError, match=message):
            method(frame({"a": base[0][:, 0], "b": column}), base[1])


def test_text_that_names_rows_or_holds_numbers_draws_a_warning(base):
    X, y = base
    with pytest.warns(UserWarning, match="'b' of X is not numeric, so it becomes 40 indicators"):
        cvxpen.lasso(pd.DataFrame({"a": X[:, 0], "b": ["?", *map(str, X[1:, 1])]}), y)
    with pytest.raises(ValueError, match=r"X\.collect\(\)"):
        cvxpen.lasso(pl.LazyFrame(X), y)


def test_a_column_of_many_levels_is_encoded_like_one_of_few():
    rng = np.random.default_rng(0)
    x, codes, y = rng.standard_normal(400), np.arange(400) % 100, rng.standard_normal(400)
    given = pd.DataFrame({"site": pd.Categorical(codes), "x": x})
    fits = [cvxpen.lasso(X, y).solve(0.002) for X in (given, np.c_[np.eye(100)[codes], x])]
    assert fits[0].coef.any()
    close(*(fit.coef for fit in fits))


@over([Case(m, "binomial") for m in DECLARE] + [Case("lasso", "multinomial")])
def test_labels_come_back_as_given(case):
    X, y = case.data()
    words, expected = np.array(["no", "perhaps", "yes"])[y], case.fit(X, y)
    new = {"cooperative": ([X[:, :1], X[:, 1:]],), "pretrained": (X, ROWS % 2)}.get(
        case.method, [X]
    )
    for labels in (
        pd.Series(words, dtype="category"),
        pd.Series(y + 1, dtype="Int64"),
        pl.Series(words.tolist(), dtype=pl.Categorical),
        pl.DataFrame({"y": words}),
    ):
        given = np.unique(np.array(labels))[expected.predict_class(*new)].tolist()
        assert repr(case.fit(X, labels).predict_class(*new).tolist()) == repr(given)


@pytest.mark.parametrize("names", [NAMES, [5, 4, 3, 2, 1, 0], [1, 2, 3, 4, 5, 6]], ids=str)
@over(METHODS, but=[*INTERACTIONS, "cooperative"])
def test_factors_and_bounds_go_by_name(case, names):
    X, y = case.data()
    factors, upper = [1, 0, 2, 1, 3, np.inf], [0.2, *[np.inf] * 5]
    groups = {"groups": None} if "group" in case.method or case.method == "overlapping" else {}
    expected = case.fit(X, y, penalty_factor=factors, upper=upper, **groups)
    named = {"penalty_factor": pd.Series(factors, names)[::-1], "upper": {names[0]: 0.2}}
    close(case.fit(pd.DataFrame(X, columns=names), y, **named, **groups).coef, expected.coef)


def test_a_series_of_factors_goes_by_name_across_views(base):
    X, y = pd.DataFrame(base[0], columns=NAMES), base[1]
    views, factors = {"u": X[NAMES[:2]], "v": X[NAMES[2:]]}, np.arange(6.0)
    expected = cvxpen.cooperative(views, y, penalty_factor=factors).solve(0.1)
    named = pd.Series(factors, expected.feature_names)[::-1]
    close(cvxpen.cooperative(views, y, penalty_factor=named).solve(0.1).coef, expected.coef)


@pytest.mark.parametrize("names", [NAMES, [5, 4, 3, 2, 1, 0]], ids=str)
def test_groups_pairs_and_their_weights_go_by_name(base, names):
    (X, y), labels = base, list("uuuvvw")
    frame, series = pd.DataFrame(X, columns=names), pd.Series(labels, names)[::-1]
    expected = cvxpen.group_lasso(X, y, groups=labels, group_weights=[3, 1, 0]).solve(0.1)
    lists = series.index.to_series().groupby(series).apply(list)
    for groups in (series, lists, dict(lists)):
        weights = pd.Series({"w": 0, "u": 3})
        fit = cvxpen.group_lasso(frame, y, groups=groups, group_weights=weights).solve(0.1)
        close(fit.coef, expected.coef)
        assert sorted(fit.selected_groups) == expected.selected_groups
    paired = cvxpen.glinternet(frame, X[:, 0] * X[:, 1], pairs=[names[:2]]).solve(0.01)
    assert paired.interactions == [(0, 1)]
    graph = cvxpen.graphical_lasso(data=frame, zeros=[names[:2]]).solve(0)
    assert np.argwhere(graph.precision == 0).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": pd.Series(list("uuuvvvv"), [*NAMES, "a"])}, "names 'a' more than once"),
        ({"groups": pd.Series(list("uuuvv"), NAMES[:5])}, "label of column 'f'"),
        ({"groups": list("uuuvvv"), "group_weights": pd.Series({"x": 1, "u": 2})}, "names 'x'"),
        ({"penalty_factor": pd.Series(np.ones(6), list("abcdez"))}, "names 'z'"),
    ],
)
def test_wrong_names_are_never_read_as_positions(base, options, message):
    with pytest.raises(ValueError, match=message):
        cvxpen.group_lasso(pd.DataFrame(base[0], columns=NAMES), base[1], **options)


def test_square_frames_and_offsets_are_matched_by_name(base):
    X, y = pd.DataFrame(base[0], columns=NAMES), base[1]
    S, c, order = X.cov(), X.T @ (y - y.mean()) / 39, list("cabfed")
    found = cvxpen.covariance_lasso(S.loc[order], c[::-1]).solve(4 / 39)
    close(found.coef, cvxpen.lasso(X, y).solve(0.1).coef)
    mask = pd.DataFrame(False, order, NAMES)
    mask.loc["a", "b"] = True
    graph = cvxpen.graphical_lasso(S.loc[order], zeros=mask).solve(0.01)
    close(graph.precision, cvxpen.graphical_lasso(S, zeros=[(0, 1)]).solve(0.01).precision)
    Y, offset = X[["a", "b"]], pd.DataFrame({"b": 2.0, "a": 1.0}, ROWS)
    close(cvxpen.lasso(X, Y, offset=offset).solve(9).intercept, Y.mean() - [1, 2])


@over(CASES)
def test_rows_labelled_in_another_order_are_refused(case):
    X, y = case.data()
    frame, response = pd.DataFrame(X, SHUFFLED, NAMES), pd.DataFrame(y, SHUFFLED)
    weights = pd.Series(ROWS % 4 + 1, SHUFFLED)
    expected = case.predictions(X, y, sample_weight=weights.to_numpy())
    close(case.predictions(frame, response, sample_weight=weights), expected)
    close(case.predictions(frame, pd.DataFrame(y, ROWS + 1), sample_weight=weights), expected)
    own = {"efron": ["strata"]}.get(case.kind, [])
    own += {"pretrained": ["sample_groups", "foldid"]}.get(case.method, [])
    for name in ["y", "sample_weight", "offset", *own]:
        with pytest.raises(ValueError, match=f"{name} has the same row labels .* another order"):
            case.model(**{"X": frame, "y": response, name: weights.sort_index()})
    with pytest.raises(ValueError, match="folds has the same row labels"):
        case.model(frame, response).cv(folds=weights.sort_index())


@over([Case(method) for method in (*INTERACTIONS, "pretrained")])
def test_new_rows_labelled_in_another_order_are_refused(case):
    X, y = case.data()
    with pytest.raises(ValueError, match="offset has the same row labels"):
        case.predict(case.fit(X, y), pd.DataFrame(X, SHUFFLED), offset=pd.Series(y))


def test_views_times_and_observations_in_another_order_are_refused(base):
    X, y = pd.DataFrame(base[0]), pd.Series(base[1])
    fit = cvxpen.cooperative([X, X], y).solve(0.1)
    for attempt in (
        lambda: cvxpen.cooperative([X, X[::-1]], y),
        lambda: fit.predict([X, X[::-1]]),
        lambda: cvxpen.lasso(X, (y.abs(), (y > 0)[::-1]), family="cox"),
        lambda: cvxpen.graphical_lasso(data=X, sample_weight=y.abs()[::-1]),
        lambda: cvxpen.graphical_lasso(data=X).cv(folds=(y > 1)[::-1]),
    ):
        with pytest.raises(ValueError, match="another order"):
            attempt()

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.linalg import hadamard

import cvxpen

# The columns are orthogonal, so a lasso soft-thresholds the slopes and a group lasso shortens them.
NAMES = [r"$\no$", "_hidden", "<b>", "weak"]
FRAME = pd.DataFrame(hadamard(8)[:, 1:5].astype(float), columns=NAMES)
SLOPES = np.array([3.0, -4.0, 2.0, 0.5])
Y = FRAME.to_numpy() @ SLOPES + 1
GROUPS = {r"$\pair$": NAMES[:2], 7: ["<b>"], "_last": ["weak"]}


def drawn(plot, **options):
    ax = Figure().subplots()
    assert plot(ax=ax, **options) is ax
    ax.figure.draw_without_rendering()  # it raises if a name is taken for mathtext
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def rows(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def widths(ax):
    return [bar.get_width() for bar in ax.patches]


def test_groups_are_tabled_and_drawn_under_their_own_labels():
    fit = cvxpen.group_lasso(FRAME, Y, groups=GROUPS).solve(1, tol=1e-12)
    table = fit.summary("group")
    assert table["group"].tolist() == [r"$\pair$", 7] == fit.selected_groups
    assert table["size"].tolist() == table["nonzero"].tolist() == [2, 1]
    assert_allclose(table["norm"], [4, 1])
    assert table.to_polars().shape == table.to_pandas().shape == (2, 4)
    assert fit.summary()["group"].tolist() == ["", r"$\pair$", r"$\pair$", 7]
    assert "3 of 4 features, 2 of 3 groups" in repr(fit)
    assert_allclose(widths(drawn(fit.plot, by="group")), [4, 1])
    dots = drawn(fit.plot_kkt).collections
    assert_allclose(np.vstack([d.get_offsets() for d in dots]), [[1, 0], [1, 1], [0.5, 2]])


def test_without_groups_a_categorical_column_counts_as_one():
    frame = pd.DataFrame({"site": list("abc") * 4, "flat": np.ones(12)})
    table = cvxpen.lasso(frame, np.tile([3.0, 0, 0], 4)).solve(0.1).summary("group")
    assert [table[name].tolist() for name in ("group", "size", "nonzero")] == [["site"], [3], [1]]


def test_an_overlapping_group_is_measured_by_its_own_part():
    groups = {"both": NAMES[:2], "one": NAMES[1:2], "rest": NAMES[2:]}
    model = cvxpen.overlapping_group_lasso(FRAME, Y, groups=groups, group_weights=[1, 9, 9])
    table = model.solve(1, tol=1e-12).summary("group")
    assert table["group"].tolist() == ["both"]
    assert_allclose(table["norm"], [4])


def test_a_fit_is_drawn_from_the_largest_coefficient_down():
    fit = cvxpen.lasso(FRAME, Y).solve(1)
    ax = drawn(fit.plot, max_rows=2)
    assert rows(ax) == ["_hidden", r"$\no$"] and ax.get_title("right") == "2 of 3 shown"
    assert_allclose(widths(ax), [-3, 2])


def test_the_kkt_plot_keeps_room_for_the_nearest_miss():
    ax = drawn(cvxpen.lasso(FRAME, Y).solve(2.5).plot_kkt, max_rows=2)
    assert rows(ax) == ["_hidden", "<b>"]
    assert_allclose(widths(ax), [2, 2])
    assert_allclose(np.vstack([d.get_offsets() for d in ax.collections]), [[-1, 0], [0.8, 1]])


def test_the_kkt_plot_ignores_units_and_gives_a_free_column_no_band():
    options = {"standardize": True, "penalty_factor": {"_hidden": 0}}
    ax = drawn(cvxpen.lasso(FRAME * [1, 1, 1e3, 1e-3], Y, **options).solve(2.5).plot_kkt)
    assert rows(ax) == ["_hidden", r"$\no$", "<b>", "weak"]
    assert_allclose(widths(ax), [0, 2, 2, 2])
    dots = np.vstack([d.get_offsets() for d in ax.collections])
    assert_allclose(dots[:, 0], [0, 1, 0.8, 0.2], atol=1e-9)


def test_what_a_bound_keeps_out_is_marked_and_is_no_near_miss():
    ax = drawn(cvxpen.lasso(FRAME, Y, lower=0).solve(2.5).plot_kkt)
    assert rows(ax) == [r"$\no$", "<b>", "weak", "_hidden"]
    assert legend(ax) == ["threshold", "in", "out", "held at zero"]
    assert_allclose(ax.collections[2].get_offsets(), [[-1.6, 3]])


def test_a_stored_path_is_tabled_and_drawn_by_feature_and_by_group():
    path = cvxpen.group_lasso(FRAME, Y, groups=GROUPS).path([1, 6, 0], tol=1e-12)
    path = pickle.loads(pickle.dumps(path))
    assert path.summary()["features"].tolist() == [3, 0, 4]
    assert path.summary()["groups"].tolist() == [2, 0, 3]
    ax = drawn(path.plot)
    assert legend(ax) == ["_hidden", r"$\no$", "<b>", "weak"] and ax.get_xscale() == "symlog"
    assert_allclose(ax.lines[0].get_xydata(), [[0, -4], [1, -3.2], [6, 0]])
    ax = drawn(path.plot, by="group", max_curves=2)
    assert legend(ax) == [r"$\pair$", "7"]
    assert_allclose([line.get_ydata() for line in ax.lines], [[5, 4, 0], [2, 1, 0]])


def test_several_responses_are_told_apart():
    path = cvxpen.lasso(FRAME, pd.DataFrame({"_a": Y, r"$\b$": -2 * Y})).path([1.0])
    assert legend(drawn(path.plot))[0] == r"_hidden ($\b$)"
    ax = drawn(path[0].plot, max_rows=1)
    assert legend(ax) == ["_a", r"$\b$"]
    assert_allclose(widths(ax), path[0].coef[1])
    assert rows(drawn(path[0].plot_kkt))[0] == "_hidden"


def test_an_empty_model_draws_nothing():
    path = cvxpen.lasso(FRAME, Y).path([9.0])
    assert not drawn(path.plot).lines and not drawn(path[0].plot).patches
    assert len(path[0].summary("group")) == 0 == len(drawn(path[0].plot, by="group").patches)
    assert len(rows(drawn(path[0].plot_kkt))) == 4


def test_pretrained_fits_are_drawn_by_group():
    frame, y, site = pd.concat([FRAME] * 2), np.append(Y, 2 * Y), ["_n"] * 8 + [r"$\s$"] * 8
    options = {"sample_groups": site, "foldid": [0, 1] * 8, "pretrain": 1, "lam_overall": 1}
    path = cvxpen.pretrained_lasso(frame, y, **options).path([1.0, 5.0])
    assert path.summary()["features"].tolist() == [3, 2]
    assert legend(drawn(path.plot))[0] == r"_hidden ($\s$)"
    ax = drawn(path[0].plot, max_rows=1)
    assert dict(zip(legend(ax), widths(ax))) == pytest.approx({"_n": -3, r"$\s$": -7})


def test_paths_of_graphs_and_interactions_count_their_own_terms():
    graphs = cvxpen.graphical_lasso([[1, 0.5], [0.5, 1]]).path([0.6, 0.4])
    assert graphs.summary()["edges"].tolist() == [0, 1]
    path = cvxpen.hiernet(FRAME[NAMES[:2]], Y).path([9.0, 1.0])
    assert path.summary()["main_effects"].tolist() == [0, 2]
    assert legend(drawn(path.plot_main_effects)) == ["_hidden", r"$\no$"]


def test_a_grid_of_names_stays_text_in_the_cv_plot(base):
    frame = pd.DataFrame(base[0][:, :4], columns=NAMES)
    cv = cvxpen.lasso(frame, base[1]).cv([0.0], 2, grid={"lower": [{NAMES[0]: 0}]})
    assert NAMES[0].replace("\\", "\\\\") in legend(drawn(cv.plot))[0]
    assert not any(text.get_parse_math() for text in drawn(cv.plot).get_legend().get_texts())


def test_tables_are_short_and_keep_text_as_text():
    table = cvxpen.Table({"<i>": ["a\nb", "<b>{}"] * 25, "x": np.arange(50.0)}, "<u>\nsecond")
    assert repr(table).endswith("... and 10 more rows")
    assert len(table.to_text().splitlines()) == 53
    html = table._repr_html_()
    assert not any(tag in html for tag in ("<i>", "<b>", "<u>")) and "&lt;b&gt;{}" in html
    assert html.count("<tr>") == 41 and "&lt;u&gt;<br>second" in html


@pytest.mark.parametrize(
    ("options", "message"), [({"by": "row"}, "by must be"), ({"max_rows": 0}, "positive integer")]
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        drawn(cvxpen.lasso(FRAME, Y).solve(1).plot, **options)

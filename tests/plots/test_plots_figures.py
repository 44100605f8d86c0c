"""Each figure holds the run's numbers."""

from io import BytesIO

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

import evotrace
from evotrace import plots, views
from evotrace.algorithms import generational
from evotrace.errors import InputError
from evotrace.problems import continuous_optima

matplotlib.use("agg")  # or merely comparing the settings would choose a backend

SINGLE = [
    "plot_descent",
    "plot_diversity",
    "plot_importance",
    "plot_solutions",
    "plot_variable",
    "plot_exploration",
    "plot_exploration_index",
    "plot_family_tree",
    "plot_fitness",
    "plot_founders",
    "plot_frame",
    "plot_front",
    "plot_hypervolume",
    "plot_movement",
    "plot_operators",
    "plot_stack",
]


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    store = tmp_path_factory.mktemp("plots") / "run.zarr"
    with evotrace.trace(store, live=False):
        generational(continuous_optima(4, 2), population_size=12, generations=10)
    return evotrace.analyze(store, method="pca")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn(ax, label):
    [artist] = [child for child in ax.get_children() if child.get_label() == label]
    return np.asarray(artist.get_offsets() if artist in ax.collections else artist.get_xydata())


def same_points(a, b):
    return sorted(map(tuple, a)) == sorted(map(tuple, b))


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("name", SINGLE)
def test_a_plot_draws_on_the_given_axes_and_changes_nothing_else(analysis, name):
    settings = matplotlib.rcParams.copy()
    ax = Figure().add_subplot(projection="3d" if name == "plot_stack" else None)
    assert getattr(plots, name)(analysis, ax=ax) is ax
    ax.figure.savefig(BytesIO(), format="svg")
    assert ax.has_data() or "objectives" in ax.texts[0].get_text()
    assert matplotlib.rcParams == settings and not pyplot.get_fignums()


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figures_save_in_other_formats(analysis, kind, start):
    file = BytesIO()
    plots.plot_stack(analysis).figure.savefig(file, format=kind)
    assert file.getvalue().startswith(start)


@pytest.mark.parametrize(("history", "first"), [("previous-small", 4), ("all-grey", 0)])
def test_a_frame_shows_its_generation_its_history_and_its_ancestry(analysis, history, first):
    run, points = analysis.run, analysis.coordinates
    ax = plots.plot_frame(analysis, 5, history=history, ancestry=True)
    assert same_points(drawn(ax, "population"), points[run.born == 5])
    assert same_points(drawn(ax, "history"), points[(run.born >= first) & (run.born < 5)])
    np.testing.assert_array_equal(drawn(ax, "trajectory"), points[[run.best(g) for g in range(6)]])
    links = [
        points[[child, parent]] for child in run.population(5) for parent in run.parents(child)
    ]
    assert same_points(
        np.reshape(ax.collections[1].get_segments(), (-1, 4)), np.reshape(links, (-1, 4))
    )
    assert ax.axis() == plots.plot_frame(analysis, 0).axis()


def test_a_stack_stops_at_its_generation(analysis):
    ax = plots.plot_stack(analysis, 3)
    assert same_points(drawn(ax, "population"), analysis.coordinates[analysis.run.born <= 3])
    np.testing.assert_array_equal(ax.lines[0].get_data_3d()[2], [0, 1, 2, 3])


def test_charts_hold_the_measures(analysis):
    fitness = analysis.run.fitness.reshape(10, 12)
    ax = plots.plot_fitness(analysis)
    np.testing.assert_allclose(drawn(ax, "best")[:, 1], fitness.min(axis=1))
    ax = plots.plot_exploration(analysis)
    np.testing.assert_allclose(drawn(ax, "search space")[:, 1], analysis.exploration_rate)
    np.testing.assert_allclose(drawn(ax, "2-D map")[:, 1], analysis.map_exploration_rate)

    steps = np.linalg.norm(np.diff(analysis.run.genomes[analysis.run.trajectory], axis=0), axis=1)
    np.testing.assert_allclose(plots.plot_movement(analysis).lines[0].get_xdata(), steps[steps > 0])


def ticks_in_view(ax):
    low, high = ax.get_ylim()
    return [tick for tick in ax.get_yticks() if low <= tick <= high]


def test_a_fitness_of_zero_stays_in_view_on_a_log_axis(tmp_path):
    with evotrace.trace(tmp_path / "run.zarr", live=False):
        for step, value in enumerate([100, 1, 1e-9, 0, 0]):
            evotrace.log([[step]], [value], parents=[[0]] if step else None)
    analysis = evotrace.analyze(tmp_path / "run.zarr")
    for ax in plots.plot_fitness(analysis), plots.plot_family_tree(analysis):
        to_height = ax.transScale + ax.transLimits
        heights = to_height.transform([(0, y) for y in (0, 1e-9, 1, 100)])[:, 1]
        assert (np.diff([0, *heights, 1]) > 0.02).all()
        assert ticks_in_view(ax)[0] == 0


@pytest.mark.parametrize("values", [[900, 1100], [3, 4], [70, 900], [1e-9, 1]])
def test_a_log_axis_has_enough_ticks_to_be_read(values):
    line = views.Line("steps", [1, 2], values, "black")
    ax = plots.draw_chart(views.Chart("", "", "", [line], log_y=True))
    assert 3 <= len(ticks_in_view(ax)) <= 10


def test_the_grids_of_figures_4_and_5(analysis):
    axes = plots.plot_stacks(analysis, ["pca", "mds"])
    assert [ax.get_title() for ax in axes[0]] == ["PCA", "MDS"]
    given = Figure().subplots(4, 2)
    axes = plots.plot_history_styles(analysis, [1, 5], ax=given)
    assert (axes == given).all()
    assert [len(drawn(ax, "history")) for ax in axes[:, 1]] == [12, 12, 60, 60]


def test_the_family_tree_is_pruned_and_names_appear_as_typed(tmp_path):
    name = r"_$\bad$ <b>"
    with evotrace.trace(tmp_path / "run.zarr", live=False) as recorder:
        recorder.generation(recorder.evaluated(np.eye(3), [7.0, 8.0, 9.0]))
        recorder.generation(
            recorder.evaluated(np.eye(3) * 2, [4.0, 5.0, 6.0], [[0], [1], [2]], name)
        )
        recorder.generation(recorder.evaluated([[3, 3, 3.0]], [1.0], [[4, 3]], name))
    analysis = evotrace.analyze(tmp_path / "run.zarr")
    ax = plots.plot_family_tree(analysis, branches=1)
    assert drawn(ax, "line").tolist() == [[0, 7], [1, 4], [2, 1]]
    assert drawn(ax, "branches").tolist() == [[1, 5]]
    assert drawn(plots.plot_family_tree(analysis), "branches").tolist() == [[1, 5], [0, 8]]

    for figure in ax.figure, plots.plot_operators(analysis).figure:
        svg = BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(svg, format="svg")
        assert rb">_$\bad$ &lt;b&gt;</text>" in svg.getvalue()


def test_the_front_is_that_of_the_whole_run(tmp_path):
    with evotrace.trace(tmp_path / "run.zarr", live=False) as recorder:
        recorder.generation(recorder.evaluated(np.eye(2), [[0, 9], [5, 5]]))
        recorder.generation(recorder.evaluated(np.eye(2) * 2, [[1, 1], [2, 2]]))
    front, population = plots.plot_front(evotrace.analyze(tmp_path / "run.zarr")).collections
    assert same_points(front.get_offsets(), [[0, 9], [1, 1]])
    assert same_points(population.get_offsets(), [[1, 1], [2, 2]])


def test_a_gif_replaces_only_its_own(analysis, tmp_path):
    for frames in (1, 3):
        path = plots.save_gif(analysis, tmp_path / "run.gif", frames=frames, dpi=40, key=frames > 1)
        with Image.open(path) as film:
            assert film.n_frames == frames
    path.write_bytes(b"GIF89a of a cat")
    with pytest.raises(InputError, match="did not write"):
        plots.save_gif(analysis, path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"generation": 10}, "from 0 to 9"),
        ({"history": "gray"}, "previous-grey"),
        ({"color": "age"}, "operator"),
    ],
)
def test_a_wrong_option_names_the_right_ones(analysis, options, message):
    with pytest.raises(InputError, match=message):
        plots.plot_frame(analysis, **options)


def test_figures_of_the_solutions_hold_their_numbers(tmp_path):
    x = np.random.default_rng(0).random((100, 2))
    with evotrace.trace(tmp_path / "run.zarr", variables={"$a": (0, 2), "b": (0, 1)}) as recorder:
        for g, batch in enumerate(np.split(x, 2)):
            limits, seconds = batch[:, 1] - 0.5, np.full(50, g + 1.0)
            ids = recorder.evaluated(batch, batch @ [3, 1], constraints=limits, seconds=seconds)
            recorder.generation(ids)
    analysis = evotrace.analyze(tmp_path / "run.zarr")
    best = plots.plot_solutions(analysis, color="$a").collections[0].get_segments()[-1]
    np.testing.assert_allclose(best[:3, 1], [0, *(x[analysis.run.best()] / [2, 1])])
    bars = [bar.get_width() for bar in plots.plot_importance(analysis).patches]
    np.testing.assert_allclose(bars, [0.9, 0.1], atol=0.02)
    shares = (x[:, 1] <= 0.5).reshape(2, 50).mean(axis=1)
    np.testing.assert_allclose(drawn(plots.plot_feasibility(analysis), "feasible")[:, 1], shares)
    assert drawn(plots.plot_extra(analysis), "median")[:, 1].tolist() == [1, 2]
    heat = plots.plot_variable(analysis, "$a").collections[0].get_array()
    assert heat[:20].any(axis=0).all() and not heat[20:].any()
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(BytesIO(), format="svg")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("optimum", [None, 79.5])
def test_progress_towards_a_value_other_than_zero_is_drawn_as_a_gap(tmp_path, sign, optimum):
    gaps = 0.5 ** np.arange(30)
    with evotrace.trace(tmp_path / "run.zarr", maximize=sign < 0, optimum=optimum, live=False):
        for gap in gaps:
            evotrace.log([[gap]], [79.5 + sign * gap])
    analysis = evotrace.analyze(tmp_path / "run.zarr")
    ax = plots.plot_fitness(analysis)
    assert "log" in ax.get_yscale()
    np.testing.assert_array_equal(drawn(ax, "best")[:, 1], gaps - (0 if optimum else gaps[-1]))
    plain = plots.plot_fitness(analysis, log=False)
    np.testing.assert_array_equal(drawn(plain, "best")[:, 1], 79.5 + sign * gaps)

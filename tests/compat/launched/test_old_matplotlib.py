import io

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib import dates, patches
from mpl_toolkits.mplot3d import Axes3D


@pytest.fixture
def figure():
    plt.switch_backend("agg")
    yield plt.figure(figsize=(1, 1), dpi=20, facecolor="red")
    plt.close("all")


@pytest.mark.parametrize("backend", ["TkAgg", "Qt4Agg"])
def test_a_backend_that_cannot_open_a_window_gives_way(backend, monkeypatch):
    monkeypatch.setattr(matplotlib.cbook, "_get_running_interactive_framework", lambda: "headless")
    with pytest.warns(UserWarning, match="uses agg in place of"):
        matplotlib.use(backend, warn=False)
    assert plt.get_backend() == "agg"
    with pytest.raises(ImportError):
        plt.switch_backend("module://no_such_backend")


def test_a_canvas_gives_its_picture(figure):
    figure.canvas.set_window_title("Prices")
    figure.canvas.draw()
    assert np.fromstring(figure.canvas.tostring_rgb(), np.uint8).reshape(20, 20, 3)[0, 0].tolist() == [255, 0, 0]
    assert figure.canvas.get_window_title() == "Prices"
    figure.savefig(file := io.BytesIO(), format="rgba", frameon=False)
    assert file.getvalue()[3] == 0


def test_axes_in_three_dimensions_join_their_figure_once(figure):
    assert [Axes3D(figure)] == [figure.gca(projection="3d")] == figure.axes
    figure.clear()
    assert [plt.gca(projection="3d")] == figure.axes and plt.gca().w_zaxis is plt.gca().zaxis


def test_a_live_plot_moves_and_drops_its_lines(figure):
    axes = plt.subplot("211")
    assert plt.subplot(4 / 2, 1, 1) is axes and axes.is_first_row()
    first, second, third = axes.plot(np.eye(3))
    first.set_data(1, 2)
    assert first.get_xydata().tolist() == [[1, 2]]
    assert axes.lines.pop(0) is first
    axes.lines = [third]
    assert list(axes.lines) == [third]
    with pytest.raises(ValueError, match="add_artist"):
        axes.lines = [second]
    del axes.lines[:]
    assert not axes.lines


def test_old_arguments_are_taken(figure):
    assert plt.hist([0, 2], 1, normed=True)[0].tolist() == [0.5]
    assert plt.annotate(s="buy", xy=(0, 0)).get_text() == "buy"
    plt.yscale("log", basey=2, nonposy="clip")
    plt.xticks([0, 1], ["a", "b", "c"])
    plt.grid(b=True)
    plt.tick_params(labelbottom="off")
    tick = plt.gca().xaxis.get_major_ticks()[1]
    assert (tick.label.get_text(), tick.label.get_visible(), tick.gridline.get_visible()) == ("b", False, True)
    assert plt.gca().yaxis.get_transform().base == 2
    assert patches.Rectangle((0, 0), 1, 1, 30).angle == 30
    assert plt.colorbar(plt.cm.ScalarMappable(cmap=plt.cm.get_cmap("jet", 4))).cmap.N == 4


def test_dates_are_plotted_from_numbers(figure):
    (line,) = plt.plot_date(dates.epoch2num([86400]), [1])
    assert dates.num2date(line.get_xdata()[0]).isoformat().startswith("1970-01-02")
    assert isinstance(plt.gca().xaxis.get_major_locator(), dates.DateLocator)

import numpy as np
import pytest

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.curves import Curve
from baselines_repro.plotting.drawing import draw


def curve(task, label, points=3):
    steps = np.arange(1.0, points + 1)
    return Curve(task, label, 2, steps, 10 * steps, np.ones(points), np.full(points, 2))


def test_each_task_has_a_panel_and_each_algorithm_keeps_its_colour():
    ant, hopper = draw([curve("Ant", "a2c"), curve("Ant", "ppo2"), curve("Hopper", "ppo2")], "std").axes
    assert (ant.get_title(), hopper.get_title()) == ("Ant", "Hopper")
    assert [text.get_text() for text in ant.get_legend().get_texts()] == ["a2c, 2 seeds", "ppo2, 2 seeds"]
    assert ant.lines[0].get_color() != ant.lines[-1].get_color() == hopper.lines[-1].get_color()
    assert list(hopper.lines[-1].get_ydata()) == [10, 20, 30]
    assert set(hopper.collections[0].get_paths()[0].vertices[:, 1]) == {9, 11, 19, 21, 29, 31}


def test_a_single_episode_is_a_dot():
    assert draw([curve("Ant", "a2c", points=1)]).axes[0].lines[-1].get_marker() == "o"


def test_a_long_curve_is_thinned_but_keeps_its_ends():
    steps = draw([curve("Ant", "a2c", points=50_000)]).axes[0].lines[-1].get_xdata()
    assert (len(steps), steps[0], steps[-1]) == (2000, 1, 50_000)


def test_too_many_tasks_are_refused():
    with pytest.raises(UsageError, match="up to 64 panels"):
        draw([curve(str(task), "a2c") for task in range(65)])

import os
from pathlib import Path

import pytest

from baselines_repro import UsageError, logger
from baselines_repro.core.envs.wrappers.monitor import ResultsWriter
from baselines_repro.plotting.frames import monitor_frame, progress_frame
from baselines_repro.plotting.logs import read_monitor


def returns_in(pattern):
    return sorted(score for path in Path("logs").glob(pattern) for score in read_monitor(path).returns)


def monitor_with(name, score):
    (writer := ResultsWriter(name, {"t_start": 0})).write_row({"r": score, "l": 1, "t": 0.5})
    return writer


@pytest.mark.parametrize("name", ["logs/", "logs/0", "logs/monitor.csv"])
def test_monitors_of_one_name_keep_every_episode_and_a_later_program_keeps_them_apart(name):
    for writer in [monitor_with(name, score) for score in (1, 2)]:
        writer.close()
    monitor_with(name, 3).close()
    assert returns_in("*monitor.csv") == [1, 2, 3]
    for path in Path("logs").iterdir():
        os.utime(path, (0, 0))
    monitor_with(name, 4).close()
    assert (returns_in("*monitor.csv"), returns_in("*monitor.csv.1")) == ([4], [1, 2, 3])


def test_a_logger_overwrites_no_earlier_log():
    Path("log.txt").write_text("My notes")
    for value in (1, 2):
        with logger.scoped_configure("."):
            logger.logkv("a", value)
            logger.dumpkvs()
    texts = [Path(name).read_text() for name in ("log.txt", "progress.csv.1", "progress.csv")]
    assert texts == ["My notes", "a\n1\n", "a\n2\n"]


@pytest.mark.parametrize("read", [read_monitor, monitor_frame, progress_frame])
@pytest.mark.parametrize(
    "rows",
    ["r,l,t10.0,10,0.5\n20.0,20,1.5\n", "r,l,t\n1.0,10,0.5\n20,20,1.530,30,2.5\n", "r,l,t\n1,1,12,2,2\n3,3,3\n"],
)
def test_a_missing_line_end_is_named(read, rows):
    (path := Path("monitor.csv")).write_text(f'#{{"t_start": 1.0}}\n{rows}')
    with pytest.raises(UsageError, match="line end"):
        read(path)


def test_a_whole_last_row_needs_no_line_end():
    (path := Path("monitor.csv")).write_text("r,l,t\n1,1,20.5\n2,2,31.25\n3,3,9")
    assert progress_frame(path).t.tolist() == monitor_frame(path)[1].t.tolist() == [20.5, 31.25, 9]
    assert read_monitor(path).returns.tolist() == [1, 2, 3]

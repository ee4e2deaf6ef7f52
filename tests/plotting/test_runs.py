import pytest

from baselines_repro.core.errors import UsageError
from baselines_repro.plotting.runs import find_runs, read_run
from tests.plotting.samples import write_monitor, write_run


def read(folder):
    return read_run(folder, find_runs([folder])[folder])


def test_ranks_merge_by_their_own_steps_and_not_by_the_clock(tmp_path):
    run = read(write_run(tmp_path, [(1, 10), (2, 5), (4, 15)], [(3, 25)]))
    assert (list(run.steps), list(run.returns), run.warnings) == ([20, 30, 50, 60], [1, 2, 3, 4], [])


def test_an_environment_still_in_its_first_episode_takes_steps_too(tmp_path):
    assert list(read(write_run(tmp_path, [(1, 10)], [])).steps) == [20]


def test_ranks_whose_files_are_missing_take_steps_too(tmp_path):
    run = read(write_run(tmp_path, [(1, 10)], alg="ppo2", env="Reacher-v4", ranks=4, num_env=2))
    assert (run.task, run.algorithm, list(run.steps)) == ("Reacher-v4", "ppo2", [80])
    assert "1 of 8 monitor files" in run.warnings[0]


def test_files_that_are_out_of_step_are_reported(tmp_path):
    write_monitor(tmp_path / "train.monitor.csv", [(1, 10)] * 9)
    write_monitor(tmp_path / "eval.monitor.csv", [(1, 10)])
    assert "from 10 to 90 steps" in read(tmp_path).warnings[0]


def test_a_diverged_episode_is_reported_and_keeps_its_steps(tmp_path):
    run = read(write_run(tmp_path, [("nan", 10), (2, 10)]))
    assert (list(run.steps), list(run.returns)) == ([20], [2])
    assert "Skipped 1 of 2 episodes" in run.warnings[0]


def test_without_monitors_or_config_the_rank_logs_tell_how_many_ranks_ran(tmp_path):
    (tmp_path / "progress.csv").write_text("eprewmean,misc/total_timesteps\n7.5,64\n")
    (tmp_path / "log-rank001.txt").touch()
    run = read(tmp_path)
    assert (run.task, list(run.steps), list(run.returns), run.averaged) == ("unknown task", [128], [7.5], True)


@pytest.mark.parametrize(
    ("folder", "label"),
    [("ppo2", "ppo2"), ("ppo2-10", "ppo2"), ("a2c_seed3", "a2c"), ("sac/1", "sac"), ("lr-1e-4", "lr-1e-4")],
)
def test_without_config_the_folder_names_the_run(tmp_path, folder, label):
    run = read(write_run(tmp_path / folder, [(1, 10)]))
    assert (run.task, run.algorithm) == ("CartPole-v0", label)


def test_a_run_counts_once_however_it_is_reached(tmp_path):
    run = write_run(tmp_path / "ppo2-0", [(1, 10)])
    (tmp_path / "latest").symlink_to(run)
    (run / "up").symlink_to(tmp_path)
    assert find_runs([tmp_path, run, tmp_path / "latest"]) == {run: [run / "0.0.monitor.csv"]}


def test_two_tasks_in_one_folder_are_refused(tmp_path):
    write_monitor(tmp_path / "monitor.csv", [(1, 10)], "Ant-v4")
    with pytest.raises(UsageError, match="Ant-v4 and CartPole-v0"):
        read(write_run(tmp_path, [(1, 10)]))


@pytest.mark.parametrize(
    ("text", "message"), [('{\n"alg": ', "line 2: it is not JSON"), ('{"alg": "a2c", "ranks": "8"}', "ranks must be")]
)
def test_a_broken_config_is_refused(tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        read(write_run(tmp_path, [(1, 10)]))

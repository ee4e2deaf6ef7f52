import csv
import json
import os
from pathlib import Path

import pytest

from baselines_repro import UsageError
from baselines_repro.reproduction import jobs
from baselines_repro.reproduction.suite_files import SHIPPED, load_suite
from tests.reproduction.samples import suite_of
from tests.support import ROOT

_IMITATING = "alg = 'gail'\nexpert.alg = 'ppo2'\nexpert.timesteps = 0\nexpert.episodes = 2"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("timestep = 5", "row 1: 'timestep' is not a key here. Did you mean timesteps"),
        ("timesteps = 1.5", "timesteps must be a whole number"),
        ("published = 3", "published: It must be a table"),
        ("published.mean = nan", "mean must be a number"),
        ("published.mean = 5", "must be above random"),
        ("alg = 'ppo3'", "no algorithm called 'ppo3'"),
        ("metric = 'eval'", "no metric called 'eval'"),
        ("metric = 'eval_return_last20'", "Only bdq"),
        ("episodes = 5", "apply only to the metric eval_return"),
        ("expert = { alg = 'ppo2' }", "expert: It needs a value for timesteps"),
        ("published.expert = 500", "for a row that has an expert of its own"),
        (f"{_IMITATING}\npublished.expert = 20", "published.expert must be above random"),
        (f"{_IMITATING}\nexpert.cloning = true", "expert.cloning needs the metric eval_return"),
        ("settings.save_path = 'elsewhere'", "'save_path' cannot be one of a suite's settings"),
        ("settings.lr = 2020-01-01", "lr cannot be a date"),
        ("env = 'lab:Task-v0'", "--allow lab"),
        ("settings.wrapper = 'lab:Wrapper'", "--allow lab"),
        ("settings.policy_kwargs = { layers = ['lab:x'] }", "--allow lab"),
        (r'name = "\u001b[2J"', "control character"),
        ("[[rows]]", "Several rows are called 'CartPole-v1'"),
        ("name: yaml", "A suite is TOML.*line 9"),
    ],
)
def test_a_mistake_is_named_with_its_place(row, message):
    with pytest.raises(UsageError, match=f"mine.toml: .*{message}"):
        suite_of(row)


def test_an_unknown_or_empty_suite():
    with pytest.raises(UsageError, match="Did you mean ppo2-mujoco"):
        load_suite("ppo-mujoco")
    with pytest.raises(UsageError, match="no rows"):
        suite_of()


def test_own_code_and_files():
    with pytest.raises(UsageError):
        suite_of("env = 'lab:Task-v0'\nsettings.load_path = 'start.zip'")
    Path("paper").mkdir()
    (row,) = load_suite(str(Path("mine.toml").rename("paper/mine.toml")), ["lab"]).rows
    assert (row.env, row.settings) == ("lab:Task-v0", {"load_path": str(Path("paper/start.zip").resolve())})


def test_any_name_gets_a_folder_of_its_own_inside_out():
    suite = suite_of("name = '../a'", "name = '/a'", "name = ''", "name = 'report.json'")
    folders = {job.folder.resolve() for job in jobs.plan_jobs(suite.rows, 1, Path("out"))}
    assert len(folders) == 4
    assert {folder.parents[1] for folder in folders} == {Path("out").resolve()}


def test_rows_are_chosen_by_name_task_or_algorithm():
    zoo = load_suite("zoo-classic")
    assert [len(zoo.choose(each)) for each in ([], ["dqn"], ["Pendulum*"], ["sac", "acer-Acrobot-v1"])] == [29, 3, 6, 3]
    with pytest.raises(UsageError, match="Did you mean dqn-CartPole-v1"):
        zoo.choose(["dqn-CartPole"])


def test_each_suite_has_its_script():
    assert len(SHIPPED) == 9
    for name in SHIPPED:
        script = ROOT / "run_scripts" / f"{name}.sh"
        assert os.access(script, os.X_OK)
        assert f"reproduce {name} " in script.read_text()


def test_figures_and_the_zoos_settings_are_the_sources(shared):
    with (shared / "published/results.csv").open() as file:
        table = {
            (own["env"], int(own["timesteps"] or 0), float(own["mean"]), own["seeds"]) for own in csv.DictReader(file)
        }
    for row in (row for name in SHIPPED for row in load_suite(name).rows):
        env, budgets = row.published.env or row.env, (row.timesteps, 0)  # A picture does not give its budget.
        if row.published.expert:  # Ho and Ermon's budget, which the row's `difference` sets beside our smaller one.
            budgets = (25_050_000,)
        assert any((env, steps, row.published.mean, str(row.published.seeds)) in table for steps in budgets)
    zoo = json.loads((shared / "published/zoo_hyperparameters.json").read_text())
    for row in load_suite("zoo-classic").rows:
        theirs = zoo[f"sb2_{row.alg.lower()}"][row.published.env or row.env]
        for name in theirs.keys() - {"n_timesteps", "policy", "noise_type", "noise_std"}:
            assert row.settings[name] == theirs[name]

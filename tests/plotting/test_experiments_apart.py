from pathlib import Path

import pytest

from baselines_repro.plotting.curves import learning_curves
from baselines_repro.plotting.runs import find_runs, read_run
from tests.plotting.samples import write_run


@pytest.mark.parametrize(
    ("first", "second", "lines"),
    [
        ({}, {"env_kwargs": {"g": 1.6}}, 2),
        ({"wrapper": []}, {"wrapper": ["mine:Noisy"]}, 2),
        ({"network": "mlp"}, {"network": "lstm"}, 2),
        ({"reward_scale": 1, "settings": {"reward_scale": 1}}, {"reward_scale": 2, "settings": {"reward_scale": 1}}, 2),
        ({"settings": {"expert_path": "good.npz"}}, {"settings": {"expert_path": "poor.npz"}}, 2),
        ({"settings": {"load_path": None}}, {"settings": {"load_path": "warm.zip"}}, 2),
        (*({"num_timesteps": steps, "settings": {"lr": "lin_0.1"}} for steps in (10, 20)), 2),
        (*({"num_timesteps": steps, "settings": {"lr": 0.1}} for steps in (10, 20)), 1),
        (*({"seed": seed, "settings": {"expert_path": f"seed{seed}/e.npz", "task_name": seed}} for seed in (0, 1)), 1),
        ({"env_kwargs": {"a": 1, "b": 2}, "device": "cpu"}, {"env_kwargs": {"b": 2.0, "a": 1}, "device": "gpu"}, 1),
        ({"versions": {"numpy": "1"}}, {"versions": {"numpy": "2"}, "original_values": True}, 1),
    ],
)
def test_only_runs_of_one_experiment_are_seeds(first, second, lines):
    for name, config in (("first", first), ("second", second)):
        write_run(Path(name), [(1, 10)], alg="ppo2", **config)
    assert len(learning_curves([read_run(*found) for found in find_runs([Path()]).items()], 1)) == lines

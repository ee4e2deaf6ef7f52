"""The zoo's settings in `run`, and one spelling of a setting for all algorithms."""

import inspect
import json
from pathlib import Path

import pytest

from baselines_repro import UsageError, run
from baselines_repro.commands import run_arguments, run_setup, spellings, zoo_files, zoo_settings
from baselines_repro.core import registry

ZOO_FILE = """
atari:
  policy: 'CnnPolicy'
  n_timesteps: !!float 1e7

Pendulum-v0:
  n_envs: 2
  n_timesteps: !!float 64
  policy: 'MlpPolicy'
  n_steps: 16
  learning_rate: lin_1e-3
  ent_coef: 1e-4
  normalize: "{'norm_obs': True, 'norm_reward': False}"
  policy_kwargs: "dict(net_arch=[dict(pi=[8], vf=[8])], act_fun=tf.nn.relu)"
"""


def settings_of(*argv):
    """All of them, after the checks that a run makes."""
    args, given = run_arguments.parse(argv)
    args.env_type, args.network = "custom", args.network or "mlp"
    return args, run_setup.settings_for(args, spellings.in_own_names(args.alg, given))


@pytest.mark.parametrize("algorithm", registry.ALGORITHMS)
def test_the_table_of_spellings_has_each_algorithms_own_names(algorithm):
    own = settings_of(f"--alg={algorithm}")[1]
    for names in spellings.SPELLINGS:
        assert [name for name in names if name in own] == [name for name in names if algorithm in names[name].split()]


def test_any_spelling_sets_the_setting():
    assert settings_of("--alg=ppo2", "--learning_rate=0.5", "--n_steps=7")[1].items() >= {("lr", 0.5), ("nsteps", 7)}
    assert settings_of("--alg=sac", "--lr=0.5")[1]["learning_rate"] == 0.5
    with pytest.raises(UsageError, match="--lr and --learning_rate are one setting"):
        settings_of("--lr=1", "--learning_rate=2")
    with pytest.raises(UsageError, match="--actor_lr and --critic_lr"):
        settings_of("--alg=ddpg", "--lr=1")


@pytest.mark.parametrize("algorithm", zoo_settings.CLASS_DEFAULTS)
def test_what_an_entry_leaves_out_is_the_classs_default(algorithm):
    parameters = inspect.signature(registry.model_class(algorithm)).parameters
    defaults = {name: each.default for name, each in parameters.items() if name not in ("memory_limit", "nprocs")}
    expected = spellings.in_own_names(algorithm, defaults)
    for task_type in ("custom", "mujoco", "atari"):
        found = settings_of(f"--alg={algorithm}")[1] | registry.defaults_for(algorithm, task_type)
        found |= zoo_settings.as_config(algorithm, "Task-v0", {})["settings"]
        shared = found.keys() & expected.keys()
        assert {name: found[name] for name in shared} == {name: expected[name] for name in shared}, task_type


def test_every_shipped_entry_is_taken():
    for algorithm, entries in zoo_files.shipped().items():
        for task, entry in entries.items():
            args, settings = settings_of("--tuned", f"--alg={algorithm}", f"--env={task}")
            assert (args.num_timesteps, args.normalize) == (entry["n_timesteps"], entry.get("normalize", False))
            assert settings["gamma"] == entry.get("gamma", 0.99)


def test_typed_flags_overrule_tuned_ones_in_any_spelling():
    args, settings = settings_of("--tuned", "--env=CartPole-v0", "--learning_rate=0.5", "--num_timesteps=9")
    assert (args.num_env, args.num_timesteps, settings["nsteps"], settings["lr"]) == (8, 9, 32, 0.5)
    with pytest.raises(UsageError, match=r"of sac for MountainCarContinuous, Pendulum, and on CartPole-v1 for ppo2"):
        settings_of("--tuned", "--alg=sac", "--env=CartPole-v1")


def test_a_zoo_file_trains():
    Path("ppo2.yml").write_text(ZOO_FILE)
    run.main(["--config", "ppo2.yml", "--env", "Pendulum-v1", "--log_path", "out"])
    config = json.loads(Path("out/config.json").read_text())
    assert (config["num_env"], config["num_timesteps"], config["normalize_rewards"]) == (2, 64, "none")
    expected = {"nsteps": 16, "lr": "lin_0.001", "ent_coef": 1e-4, "num_hidden": 8, "num_layers": 1}
    assert config["settings"].items() >= (expected | {"activation": "relu", "value_network": "copy"}).items()
    assert settings_of("--config=ppo2.yml", "--env=PongNoFrameskip-v4")[0].network == "cnn"


def test_an_agents_own_config_names_its_algorithm_and_task_by_its_folders():
    (folder := Path("sac/Pendulum-v0")).mkdir(parents=True)
    pairs = "- - [batch_size, 32]\n  - [noise_type, ornstein-uhlenbeck]\n  - [noise_std, 0.5]"
    (folder / "config.yml").write_text(f"!!python/object/apply:collections.OrderedDict\n{pairs}")
    args, settings = settings_of(f"--config={folder}/config.yml")
    assert (args.alg, args.env, settings["batch_size"], settings["action_noise"]) == (
        "sac",
        "Pendulum-v0",
        32,
        "ou_0.5",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A-v0: !!python/object/apply:os.mkdir [made]", "no code in a file is run"),
        ("A-v0: {policy_kwargs: \"dict(layers=__import__('os').mkdir('made'))\"}", "only literals"),
        ("A-v0: {env_wrapper: utils.wrappers.Mine}", "Add: --wrapper"),
        ("A-v0: {policy: Mine}", "no network for the policy Mine"),
        ("A-v0: {n_stepz: 3}", "n_stepz"),
        ("A-v0: {policy_kwargs: 'dict(net_arch=[8, 4])'}", "one width"),
        ("A-v0: {}\nB-v0: {}", "Give --env one of the tasks"),
        ("a: &a [1, 1]\nb: &b [*b, *a]", "not plain YAML"),
        ("", "not a file of the zoo's"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_in_it_runs(text, message):
    Path("PPO2.YAML").write_text(text)
    with pytest.raises(UsageError, match=message):
        settings_of("--config=PPO2.YAML")
    assert not Path("made").exists()

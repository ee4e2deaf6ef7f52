"""Train from the command line: `python -m baselines_repro.run --alg ppo2 --env Hopper-v4`.

The functions are those of Baselines' `run`. Each imports what it needs, so that `--help` answers at once.
"""

import argparse
import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from baselines_repro.commands import run_arguments
from baselines_repro.commands.console import prepare_libraries, run_command
from baselines_repro.commands.signals import Requests
from baselines_repro.core import registry

__all__ = [
    "build_env",
    "get_alg_module",
    "get_default_network",
    "get_env_type",
    "get_learn_function",
    "get_learn_function_defaults",
    "main",
    "parse_cmdline_kwargs",
    "train",
]

_EPISODES_WITHOUT_A_SCREEN = 10


def main(args: Sequence[str]) -> Any:
    """Run a command line, and return the model. As in Baselines, it may start with the script's name."""
    argv = args[1:] if args and args[0].endswith(".py") else args
    prepare_libraries()  # First, since checking the flags imports NumPy.
    flags, settings = run_arguments.parse(argv)
    with (requests := Requests()).to_checkpoint():  # From the start, since SIGUSR1 would otherwise end the process.
        from baselines_repro.commands.training import train_and_save
        from baselines_repro.core.launch import launched_rank

        model, path = train_and_save(flags, settings, requests)
    if flags.play and launched_rank() == 0:
        _play(path, flags)
    return model


def _play(path: Path, flags: argparse.Namespace) -> None:
    from baselines_repro.commands import episodes
    from baselines_repro.core.envs.video import has_screen
    from baselines_repro.core.saved.policy import load

    policy, watch = load(path, seed=flags.seed), has_screen()
    if not watch:
        print("There is no screen, so only the scores are shown. For a video, use evaluate --video.")
    stock_window = {"render_mode": "human"} if watch and flags.env_type != "custom" else {}
    choices = {"env_id": flags.env, "env_kwargs": stock_window, "wrappers": flags.wrapper}
    venv, monitor = episodes.make_env(policy, flags.seed, **choices, max_steps=episodes.MAX_STEPS)
    played = episodes.play(
        policy, venv, monitor, deterministic=False, show=venv.render if watch and not stock_window else None
    )
    with contextlib.closing(venv), contextlib.suppress(KeyboardInterrupt):
        for score, _ in itertools.islice(
            played, flags.play_episodes or (None if watch else _EPISODES_WITHOUT_A_SCREEN)
        ):
            print(f"episode_rew={score}", flush=True)


def train(args: argparse.Namespace, extra_args: Mapping[str, Any]) -> tuple[Any, Any]:
    """Only the training, from `cmd_util.common_arg_parser`'s flags. Returns the model and its environment."""
    from baselines_repro.commands import run_setup, run_start, training
    from baselines_repro.core.mpi import Ranks

    args = run_arguments.with_defaults(args)
    run_start.adopt(args, extra_args, Ranks.join())
    args.network = run_setup.network_name(args)
    settings = run_setup.settings_for(args, extra_args)
    env = run_setup.build_env(args)
    return training.learn(args, settings, env), _handed_over(env)


def build_env(args: argparse.Namespace) -> Any:
    from baselines_repro.commands import run_setup

    return _handed_over(run_setup.build_env(run_arguments.with_defaults(args)))


def _handed_over(venv: Any) -> Any:
    """A script may read `info` or change the task between steps, which lean stepping would not show."""
    from baselines_repro.core.envs.mujoco import stepping

    venv.map_envs(stepping.hand_over)
    return venv


def get_env_type(args: argparse.Namespace) -> tuple[str, str]:
    """The type of task, and its id."""
    from baselines_repro.commands import run_setup

    return run_setup.env_type_of(args), args.env


def get_default_network(env_type: str) -> str:
    from baselines_repro.commands import run_setup

    return run_setup.default_network(env_type)


def get_alg_module(alg: str, submodule: str | None = None) -> ModuleType:
    return registry.algorithm_module(alg, submodule)


def get_learn_function(alg: str) -> Callable[..., Any]:
    return get_alg_module(alg).learn


def get_learn_function_defaults(alg: str, env_type: str) -> dict[str, Any]:
    return registry.defaults_for(alg, env_type)


def parse_cmdline_kwargs(args: Sequence[str]) -> dict[str, Any]:
    """`--name=value` as a dictionary of literals."""
    return run_arguments.parse_settings(args)


if __name__ == "__main__":
    run_command(main, uses_mpi=True)

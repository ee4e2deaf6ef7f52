"""The original's training function, with its own list of parameters and those of two widely copied forks."""

import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.agents.off_policy import EveryEpisodes
from baselines_repro.core.algorithms.dqn import branching
from baselines_repro.core.errors import UsageError
from baselines_repro.core.training.loop import Loop
from baselines_repro.deepq.act_wrapper import ActWrapper, load
from deepq_branching import evaluation
from deepq_branching.outputs import QStatistics, Returns
from deepq_branching.training import Training

__all__ = ["ActWrapper", "learn_continuous_tasks", "load"]

_MOST_LIKELY_EPISODES = 1_000_000  # A larger number is more likely a date.
_REQUIRED = ("env", "q_func", "env_name", "method_name", "dir_path", "time_stamp", "total_num_episodes")
_ORIGINAL = {
    "num_actions_pad": 33,
    "lr": 1e-4,
    "grad_norm_clipping": 10,
    "max_timesteps": 100_000_000,
    "buffer_size": 1_000_000,
    "exploration_fraction": None,
    "exploration_final_eps": None,
    "train_freq": 1,
    "batch_size": 64,
    "print_freq": 10,
    "learning_starts": 1000,
    "gamma": 0.99,
    "target_network_update_freq": 500,
    "prioritized_replay": False,
    "prioritized_replay_alpha": 0.6,
    "prioritized_replay_beta0": 0.4,
    "prioritized_replay_beta_iters": None,
    "prioritized_replay_eps": 1e-8,
    "independent": False,
    "dueling": True,
    "num_cpu": 16,
    "losses_version": 2,
    "epsilon_greedy": False,
    "timesteps_std": 1e6,
    "initial_std": 0.4,
    "final_std": 0.05,
    "eval_freq": 100,
    "n_eval_episodes": 10,
    "eval_std": 0.01,
    "target_version": "mean",
    "loss_type": "L2",
}
_OUR_ADDITIONS = {
    "seed": None,
    "load_path": None,
    "double_q": True,
    "stop_at_max_timesteps": True,
    "final_evaluation": True,
    "sample_last_slot": True,
    "bootstrap_time_limits": False,
    "compile_updates": None,
}
_NOT_IN_THE_FORKS = (
    *("method_name", "exploration_fraction", "exploration_final_eps", "independent", "dueling"),
    *("losses_version", "target_version", "loss_type"),
)


def _signature(without: Sequence[str] = (), **more: object) -> inspect.Signature:
    """The original's parameters, less some and with more. Those left out can still be given by name."""
    kind = inspect.Parameter
    optional = {**{name: value for name, value in _ORIGINAL.items() if name not in without}, **more, "callback": None}
    by_name = {name: value for name, value in (_ORIGINAL | _OUR_ADDITIONS).items() if name not in optional}
    return inspect.Signature(
        [kind(name, kind.POSITIONAL_OR_KEYWORD) for name in _REQUIRED if name not in without]
        + [kind(name, kind.POSITIONAL_OR_KEYWORD, default=value) for name, value in optional.items()]
        + [kind(name, kind.KEYWORD_ONLY, default=value) for name, value in by_name.items()]
    )


_SIGNATURES = (
    _signature(),
    _signature(_NOT_IN_THE_FORKS, log_index=0, log_prefix="q", loss_type="L2", model_file="./"),
    _signature(
        (*_NOT_IN_THE_FORKS, "dir_path", "prioritized_replay", "epsilon_greedy"), prioritized_replay_beta_iters=2e6
    ),
)


def learn_continuous_tasks(*args: object, **kwargs: object) -> ActWrapper:
    """Train for `total_num_episodes` in the default graph and session, and return the act function.

    The required arguments choose among three forms, which docs/branching.md describes:

        (env, q_func, env_name, method_name, dir_path, time_stamp, total_num_episodes, ...)  the original
        (env, q_func, env_name, dir_path, time_stamp, total_num_episodes, ...)  saves each best, returns the last
        (env, q_func, env_name, time_stamp, total_num_episodes, ...)  is prioritised

    The settings are those of `deepq_branching.learn`, with the original's defaults. `max_timesteps` is the horizon of
    the schedules, and ends the run unless `stop_at_max_timesteps` is off.
    """
    settings = _bind(args, kwargs)
    keeps_statistics = "model_file" in settings
    if "dir_path" not in settings:
        settings["prioritized_replay"] = kwargs.get("prioritized_replay", True)
    episodes = check.count("total_num_episodes", settings["total_num_episodes"], least=0)
    horizon = check.count("max_timesteps", settings["max_timesteps"])
    if callable(settings["lr"]):
        raise UsageError("A run that is counted in episodes has no share that remains, so lr must be a number.")
    config = branching.Config.of(settings)
    evaluating = evaluation.Config.of(settings, restore_best=not keeps_statistics)
    others = {name: settings[name] for name in ("seed", "num_cpu", "load_path", "print_freq", "callback")}
    training = Training(settings["env"], settings["q_func"], config, evaluating, horizon, **others)
    if not episodes:
        return training.act

    parts = (str(settings[name]) for name in ("method_name", "time_stamp", "env_name") if name in settings)
    stem = Path(settings.get("dir_path") or ".", "results", "_".join(parts).replace("/", "_"))
    outputs: list[Returns | QStatistics] = [Returns(training.agent, stem)]
    if keeps_statistics:
        names = (settings[name] for name in ("model_file", "log_index", "log_prefix"))
        outputs.append(QStatistics(training.agent, training.act, *names))
    steps = horizon if check.switch("stop_at_max_timesteps", settings["stop_at_max_timesteps"]) else sys.maxsize
    hooks = [*outputs, EveryEpisodes(training.agent, episodes, Loop.stop)]
    episode_steps = getattr(getattr(training.venv, "spec", None), "max_episode_steps", None) or 100

    def report(score: float, is_best: bool) -> None:
        for output in outputs:
            output.report(score, is_best)

    return training.run(steps, min(episodes * episode_steps, steps), hooks, report)


def _bind(args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, Any]:
    known = {name for signature in _SIGNATURES for name in signature.parameters}
    check.refuse_unknown(kwargs, known, "learn_continuous_tasks")
    fitting = []
    for signature in _SIGNATURES:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:
            continue
        defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
        settings = originals.defaults(defaults, __name__) | bound.arguments
        are_text = (isinstance(settings.get(name), str | os.PathLike | None) for name in _REQUIRED[3:5])
        if isinstance(settings["total_num_episodes"], Real) and all(are_text):
            fitting.append(settings)
    if len(fitting) > 1:  # Settings that were given in order can be read as a time stamp and a number of episodes.
        likely = [form for form in fitting if isinstance(form["time_stamp"], str)]
        fitting = [form for form in likely if 0 < form["total_num_episodes"] <= _MOST_LIKELY_EPISODES] or fitting
    if len(fitting) != 1:
        raise UsageError(
            f"These arguments fit {'more than one' if fitting else 'none'} of the function's three forms. Pass "
            "env_name, time_stamp and total_num_episodes by name; add dir_path for the form with model_file, log_index "
            "and log_prefix, or method_name and dir_path for the original."
        )
    return fitting[0]

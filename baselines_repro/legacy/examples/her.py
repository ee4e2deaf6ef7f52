"""`her.experiment.train` and `her.experiment.play`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.legacy.examples import flags, shared
from baselines_repro.legacy.openai import her_config as config
from baselines_repro.legacy.openai import her_ddpg, her_rollout
from baselines_repro.legacy.openai.mpi_util import fork_with

_SEEDS_BETWEEN_RANKS = 1_000_000
_OF_PLAYING = ("T", "rollout_batch_size", "noise_eps", "random_eps")
_TRAINING = {
    "env|env_name": ("FetchReach-v1", "the task's id"),
    **shared.LOGDIR,
    **flags.SEED,
    "n_epochs": (50, "how many epochs"),
    "num_cpu": (1, "how many MPI ranks to start; Plappert et al. (2018) used 19"),
    "policy_save_interval": (5, "the epochs between numbered policies, or 0 for none"),
    "replay_strategy": (("future", "none"), "none turns hindsight off"),
    "clip_return": (1, "1 to clip the critic's targets"),
    "demo_file": (str, "the demonstrations, for bc_loss=1"),
}


def _params(env: str, **changes: Any) -> dict[str, Any]:
    return {**config.DEFAULT_PARAMS, "env_name": env, **config.DEFAULT_ENV_PARAMS.get(env, {}), **changes}


def _worker(params: dict[str, Any], policy: Any, dims: Any, seed: int, tests: bool, **more: Any) -> Any:
    settings = {name: params[name] for name in _OF_PLAYING} | {"exploit": tests, "compute_Q": tests} | more
    settings["use_target_net"] = tests and params["test_with_polyak"]
    worker = her_rollout.RolloutWorker(params["make_env"], policy, dims, logger, **settings)
    worker.seed(seed)
    return worker


def train(
    policy: Any,
    rollout_worker: Any,
    evaluator: Any,
    n_epochs: int,
    n_test_rollouts: int,
    n_cycles: int,
    n_batches: int,
    policy_save_interval: int,
    save_policies: bool,
    demo_file: str | None = None,
    **kwargs: Any,
) -> None:
    her_rollout.train(
        policy=policy,
        rollout_worker=rollout_worker,
        evaluator=evaluator,
        n_epochs=n_epochs,
        n_test_rollouts=n_test_rollouts,
        n_cycles=n_cycles,
        n_batches=n_batches,
        policy_save_interval=policy_save_interval,
        save_path=logger.get_dir() if save_policies else None,
        demo_file=demo_file,
    )


def launch(
    env: str,
    logdir: str | None,
    n_epochs: int,
    num_cpu: int,
    seed: int,
    replay_strategy: str,
    policy_save_interval: int,
    clip_return: bool,
    demo_file: str | None = None,
    override_params: Mapping[str, Any] | None = None,
    save_policies: bool = True,
) -> None:
    if fork_with(num_cpu) == "parent":
        raise SystemExit(0)
    if logdir or logger.Logger.CURRENT is None:
        shared.start_log(logdir)
    seed = shared.own_seed(seed, _SEEDS_BETWEEN_RANKS)
    params = _params(env, **{"replay_strategy": replay_strategy, **(override_params or {})})
    if demo_file and not params["bc_loss"] and Path(demo_file).exists():
        logger.warn("As in Baselines, demo_file has no effect unless config.DEFAULT_PARAMS has bc_loss=1.")
    if launched_rank() == 0:
        Path(logger.get_dir() or "", "params.json").write_text(json.dumps(params))
    config.log_params(config.prepare_params(params))
    policy = config.configure_ddpg(dims := config.configure_dims(params), params, clip_return=clip_return)
    workers = (_worker(params, policy, dims, seed, tests) for tests in (False, True))
    counts = (params[name] for name in ("n_test_rollouts", "n_cycles", "n_batches"))
    train(policy, *workers, n_epochs, *counts, policy_save_interval, save_policies, demo_file)  # type: ignore[call-arg]


def main() -> None:
    launch(**vars(flags.parse(_TRAINING)))


def play() -> None:
    """Of a policy that the original pickled or that `her.learn` saved. No code from the file runs."""
    own = {"n_test_rollouts": (10, "how many episodes"), "render": (1, "1 to show them")}
    args = flags.parse({**flags.SEED, **own, "env": (str, "the task's id, if not the file's")}, "policy_file")
    if (contents := read_any(args.policy_file)).get("algorithm") != "her":
        raise UsageError(f"{args.policy_file} is not a policy of HER. Give one such as policy_best.pkl.")
    policy, seed = her_ddpg.from_contents(contents), shared.own_seed(args.seed)
    if not (args.env or policy.info["env_name"]) or (contents["task"] or {}).get("env_kwargs"):
        raise UsageError(f"{args.policy_file} is of a task that an id does not describe. Use baselines_repro.evaluate.")
    params = config.prepare_params(_params(args.env or policy.info["env_name"], rollout_batch_size=1))
    worker = _worker(params, policy, config.configure_dims(params), seed, tests=True, render=bool(args.render))
    for _ in range(args.n_test_rollouts):
        worker.generate_rollouts()
    logger.logkvs({key: np.mean(value) for key, value in worker.logs("test")})
    logger.dumpkvs()

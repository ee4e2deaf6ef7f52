"""HER's player of whole episodes, and the loop around it."""

import pickle
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro import logger
from baselines_repro.core.checkpoints.archive import Location, replacing
from baselines_repro.core.envs.goals import KEYS
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.legacy.openai import her_util
from baselines_repro.legacy.openai.mpi_util import mpi_average

_MOST_TRIES = 100
_SEEDS_BETWEEN_ENVS = 1000


class RolloutWorker(her_util.WithStoredArgs):
    """`venv` is a vector environment, or as before December 2018 a function that makes one environment.

    A vector environment resets by itself, so the last step of its episodes is left out, as in the original.
    """

    @her_util.store_args
    def __init__(
        self,
        venv: Any = None,
        policy: Any = None,
        dims: Any = None,
        logger: Any = None,
        T: int = 0,
        rollout_batch_size: int = 1,
        exploit: bool = False,
        use_target_net: bool = False,
        compute_Q: bool = False,
        noise_eps: float = 0,
        random_eps: float = 0,
        history_len: int = 100,
        render: bool = False,
        monitor: bool = False,
        **kwargs: Any,
    ) -> None:
        source = kwargs.get("make_env", venv)
        if source is None or dims is None or T < 1:
            raise UsageError("RolloutWorker needs an environment or make_env, a policy, dims, and a T of 1 or more.")
        if callable(source):
            self.make_env, self.venv, self.envs = source, None, [source() for _ in range(rollout_batch_size)]
        self.info_keys = [key.removeprefix("info_") for key in dims if key.startswith("info_")]
        self.success_history, self.Q_history = deque[Any](maxlen=history_len), deque[Any](maxlen=history_len)
        self.initial_o, self.initial_ag, self.g = (
            np.empty((rollout_batch_size, dims[key]), np.float32) for key in "ogg"
        )
        self.n_episodes = 0
        self.reset_all_rollouts()

    def seed(self, seed: int) -> None:
        if self.venv is not None:
            self.venv.seed(seed)
        for index, env in enumerate(getattr(self, "envs", ())):
            env.seed(seed + _SEEDS_BETWEEN_ENVS * index)

    def reset_rollout(self, i: int) -> None:
        self.initial_o[i], self.initial_ag[i], self.g[i] = map(self.envs[i].reset().get, KEYS)

    def reset_all_rollouts(self) -> None:
        if self.venv is None:
            for index in range(self.rollout_batch_size):
                self.reset_rollout(index)
        else:
            self.obs_dict = self.venv.reset()
            self.initial_o, self.initial_ag, self.g = (np.array(self.obs_dict[key]) for key in KEYS)

    def generate_rollouts(self) -> dict[str, np.ndarray]:
        """An episode of each environment, as [episodes, steps, size] by key. One that MuJoCo spoils is played again."""
        for _ in range(_MOST_TRIES):
            self.reset_all_rollouts()
            try:
                return self._play()
            except Exception as error:
                # It is known by its name, since only MuJoCo's tasks need mujoco_py.
                if type(error).__name__ != "MujocoException" and not isinstance(error, FloatingPointError):
                    raise
                logger.warn(f"The episodes are played again, after this: {error}")
        raise UsageError(f"The simulation broke down in {_MOST_TRIES} episodes in a row. Look for NaN in the task.")

    def _play(self) -> dict[str, np.ndarray]:
        seen, achieved = [np.array(self.initial_o, np.float32)], [np.array(self.initial_ag, np.float32)]
        noise = {name: 0.0 if self.exploit else getattr(self, name) for name in ("noise_eps", "random_eps")}
        taken, infos, values = list[Any](), list[Any](), []
        for _ in range(self.T):
            chosen = self.policy.get_actions(
                seen[-1], achieved[-1], self.g, compute_Q=self.compute_Q, use_target_net=self.use_target_net, **noise
            )
            actions = np.atleast_2d(chosen[0] if self.compute_Q else chosen)
            values += [chosen[1]] if self.compute_Q else []
            if (step := self._step(actions)) is None:
                break
            for rows, row in zip((seen, achieved, infos, taken), (*step, actions), strict=True):
                rows.append(row)
            if np.isnan(seen[-1]).any():
                raise FloatingPointError("an observation is NaN")
        self.success_history.append(np.mean([info.get("is_success", 0.0) for info in infos[-1]]))
        self.Q_history.extend([np.mean(values)] if values else [])
        self.n_episodes += len(self.g)
        episode = {"o": seen, "u": taken, "g": [self.g] * len(taken), "ag": achieved}
        for key in self.info_keys:
            episode[f"info_{key}"] = [np.array([np.ravel(info[key]) for info in own], np.float32) for own in infos]
        return her_util.convert_episode_to_batch_major(episode)

    def _step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any] | None:
        """The observations, achieved goals and infos; or None where a vector environment has begun new episodes."""
        if self.venv is None:
            each, _, _, infos = zip(*(env.step(own) for env, own in zip(self.envs, actions, strict=True)), strict=True)
            observations, dones = {key: [own[key] for own in each] for key in KEYS}, ()
        else:
            observations, _, dones, infos = self.venv.step(actions)
        for env in getattr(self, "envs", [self.venv]) if self.render else ():
            env.render()
        seen, achieved = (np.array(observations[key], np.float32) for key in KEYS[:2])
        return None if any(dones) else (seen, achieved, [dict(info) for info in infos])

    def clear_history(self) -> None:
        self.success_history.clear()
        self.Q_history.clear()

    def current_success_rate(self) -> Any:
        return np.mean(self.success_history)

    def current_mean_Q(self) -> Any:
        return np.mean(self.Q_history)

    def save_policy(self, path: Location) -> None:
        with replacing(path) as file:
            pickle.dump(self.policy, file)

    def logs(self, prefix: str = "worker") -> list[tuple[str, Any]]:
        values = {"mean_Q": self.current_mean_Q()} if self.compute_Q else {}
        return her_util.prefixed(
            prefix, {"success_rate": self.current_success_rate(), **values, "episode": self.n_episodes}
        )


def train(
    *,
    policy: Any,
    rollout_worker: RolloutWorker,
    evaluator: RolloutWorker,
    n_epochs: int,
    n_test_rollouts: int,
    n_cycles: int,
    n_batches: int,
    policy_save_interval: int,
    save_path: str | None,
    demo_file: Any,
    **kwargs: Any,
) -> Any:
    """After each epoch it tests, logs, and pickles the policy in the folder `save_path`."""
    if getattr(policy, "bc_loss", 0):
        if demo_file is None:
            raise UsageError("bc_loss=1 imitates demonstrations. Give them as demo_file.")
        policy.init_demo_buffer(demo_file)
    best = -1.0
    for epoch in range(n_epochs):
        rollout_worker.clear_history()
        for _ in range(n_cycles):
            policy.store_episode(rollout_worker.generate_rollouts())
            for _ in range(n_batches):
                policy.train()
            policy.update_target_net()
        evaluator.clear_history()
        for _ in range(n_test_rollouts):
            evaluator.generate_rollouts()
        rows = (*evaluator.logs("test"), *rollout_worker.logs("train"), *policy.logs())
        row = {key: float(mpi_average(value)) for key, value in rows}
        if launched_rank() == 0:
            logger.logkvs({"epoch": epoch, **row})
            logger.dumpkvs()
            is_best, best = row["test/success_rate"] >= best, max(best, row["test/success_rate"])
            wanted = {
                "latest": True,
                "best": is_best,
                epoch: policy_save_interval and epoch % policy_save_interval == 0,
            }
            for name in filter(wanted.get, wanted if save_path else ()):
                evaluator.save_policy(Path(str(save_path), f"policy_{name}.pkl"))
    return policy

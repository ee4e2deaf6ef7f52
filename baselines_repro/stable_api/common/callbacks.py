"""Stable Baselines' callbacks. `locals` holds the names that docs/interfaces.md lists."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

from baselines_repro import logger
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.stable_api.common.evaluation import evaluate_policy
from baselines_repro.stable_api.common.vec_env import DummyVecEnv, VecEnv, sync_envs_normalization, unwrap_vec_normalize

__all__ = [
    "BaseCallback",
    "CallbackList",
    "CheckpointCallback",
    "ConvertCallback",
    "EvalCallback",
    "EventCallback",
    "EveryNTimesteps",
    "StopTrainingOnRewardThreshold",
]


class BaseCallback:
    """Override the methods with an underscore. Training stops when `_on_step` returns False."""

    def __init__(self, verbose: int = 0) -> None:
        self.verbose = verbose
        self.model: Any = None
        self.training_env: Any = None
        self.logger: Any = None
        self.parent: Any = None
        self.locals: Any = {}
        self.globals: Any = {}
        self.n_calls = 0
        self.num_timesteps = 0

    def init_callback(self, model: Any) -> None:
        self.model, self.training_env, self.logger = model, model.get_env(), logger.Logger.CURRENT
        self._init_callback()

    def on_training_start(self, locals_: Mapping[str, Any], globals_: Mapping[str, Any]) -> None:
        self.locals, self.globals = locals_, globals_
        self._on_training_start()

    def update_locals(self, locals_: Mapping[str, Any]) -> None:
        """`self` stays the model, though these may be a runner's."""
        self.locals.update(
            {name: value for name, value in locals_.items() if name != "self" or name not in self.locals}
        )

    def on_rollout_start(self) -> None:
        self._on_rollout_start()

    def on_step(self) -> bool:
        self.n_calls += 1
        self.num_timesteps = self.model.num_timesteps
        return self._on_step()

    def on_rollout_end(self) -> None:
        self._on_rollout_end()

    def on_training_end(self) -> None:
        self._on_training_end()

    def _init_callback(self) -> None: ...

    def _on_training_start(self) -> None: ...

    def _on_rollout_start(self) -> None: ...

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None: ...

    def _on_training_end(self) -> None: ...


def _goes_on(answer: object) -> bool:
    """A callback that returns nothing does not mean to stop."""
    return answer is None or bool(answer)


class CallbackList(BaseCallback):
    def __init__(self, callbacks: Sequence["Callback"]) -> None:
        super().__init__()
        self.callbacks = [_as_callback(callback) for callback in callbacks]

    def _tell(self, event: str, *details: object) -> list:
        return [getattr(callback, event)(*details) for callback in self.callbacks]

    def _init_callback(self) -> None:
        self._tell("init_callback", self.model)

    def _on_training_start(self) -> None:
        self._tell("on_training_start", self.locals, self.globals)

    def _on_rollout_start(self) -> None:
        self._tell("on_rollout_start")

    def _on_step(self) -> bool:
        return all(map(_goes_on, self._tell("on_step")))

    def _on_rollout_end(self) -> None:
        self._tell("on_rollout_end")

    def _on_training_end(self) -> None:
        self._tell("on_training_end")


class ConvertCallback(BaseCallback):
    """Calls `callback(locals, globals)` at every step."""

    def __init__(self, callback: Callable[[dict, dict], Any] | None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = callback

    def _on_step(self) -> bool:
        return self.callback is None or self.callback(self.locals, self.globals)


Callback = BaseCallback | Callable[[dict, dict], object] | Sequence[Any] | None  # What `learn` takes.


def _as_callback(callback: Callback) -> BaseCallback:
    if isinstance(callback, BaseCallback):
        return callback
    if isinstance(callback, list | tuple):
        return CallbackList(callback)
    if isinstance(callback, type) or not (callback is None or callable(callback)):
        raise UsageError(f"A callback is an instance of BaseCallback, a function or a list of them, not {callback!r}.")
    return ConvertCallback(callback)


class EventCallback(BaseCallback):
    """Calls another callback's `on_step` whenever a subclass calls `_on_event`."""

    def __init__(self, callback: BaseCallback | None = None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = callback
        if callback is not None:
            callback.parent = self

    def init_callback(self, model: Any) -> None:
        super().init_callback(model)
        if self.callback is not None:
            self.callback.init_callback(model)

    def _on_training_start(self) -> None:
        if self.callback is not None:
            self.callback.on_training_start(self.locals, self.globals)

    def _on_event(self) -> bool:
        return self.callback is None or self.callback.on_step()


class EveryNTimesteps(EventCallback):
    def __init__(self, n_steps: int, callback: BaseCallback) -> None:
        super().__init__(callback)
        self.n_steps = n_steps
        self.last_time_trigger = 0

    def _on_step(self) -> bool:
        if self.num_timesteps - self.last_time_trigger < self.n_steps:
            return True
        self.last_time_trigger = self.num_timesteps
        return self._on_event()


class CheckpointCallback(BaseCallback):
    """Saves `<name_prefix>_<steps>_steps.zip` at every `save_freq`-th call, which is one step of each environment."""

    def __init__(
        self, save_freq: int, save_path: str | os.PathLike[str], name_prefix: str = "rl_model", verbose: int = 0
    ) -> None:
        super().__init__(verbose)
        self.save_freq, self.save_path, self.name_prefix = save_freq, save_path, name_prefix

    def _on_step(self) -> bool:
        if self.n_calls % self.save_freq == 0:
            path = Path(self.save_path, f"{self.name_prefix}_{self.num_timesteps}_steps.zip")
            self.model.save(path)
            if self.verbose > 1:
                print(f"Saved {path}")
        return True


def _tasks(env: Env | VecEnv) -> set[int]:
    """The identities of the innermost environments, or of the batch if they live in other processes."""
    inner = getattr(env, "unwrapped", env)
    return {id(getattr(own, "unwrapped", own)) for own in getattr(inner, "envs", [inner])}


@contextlib.contextmanager
def _sparing(training_env: Env | VecEnv, eval_env: VecEnv) -> Iterator[None]:
    """If evaluation borrows a training environment, put that back in the middle of its episode afterwards."""
    if not _tasks(training_env) & _tasks(eval_env):
        yield
        return
    state = eval_env.state_dict() if isinstance(eval_env, VecEnv) else None
    yield
    if state is None or not eval_env.load_state_dict(state):
        message = "Evaluating on this training environment interrupts its episodes. Give EvalCallback one of its own."
        warnings.warn(message, stacklevel=2)


class EvalCallback(EventCallback):
    """Scores the model at every `eval_freq`-th call. Keeps `evaluations.npz` and `best_model.zip` where asked."""

    def __init__(
        self,
        eval_env: Env | VecEnv,
        callback_on_new_best: BaseCallback | None = None,
        n_eval_episodes: int = 5,
        eval_freq: int = 10000,
        log_path: str | os.PathLike[str] | None = None,
        best_model_save_path: str | os.PathLike[str] | None = None,
        deterministic: bool = True,
        render: bool = False,
        verbose: int = 1,
    ) -> None:
        super().__init__(callback_on_new_best, verbose)
        self.eval_env = as_vec_env(eval_env, DummyVecEnv)
        if self.eval_env.num_envs != 1:
            raise UsageError(f"EvalCallback takes one environment, not a batch of {self.eval_env.num_envs}.")
        self.n_eval_episodes, self.eval_freq = n_eval_episodes, eval_freq
        self.deterministic, self.render = deterministic, render
        self.log_path = log_path and str(Path(log_path, "evaluations"))
        self.best_model_save_path = best_model_save_path
        self.best_mean_reward = self.last_mean_reward = -np.inf
        self.evaluations_results: list[list[float]] = []
        self.evaluations_timesteps: list[int] = []
        self.evaluations_length: list[list[int]] = []

    def _on_step(self) -> bool:
        if self.eval_freq <= 0 or self.n_calls % self.eval_freq:
            return True
        if unwrap_vec_normalize(self.eval_env):
            sync_envs_normalization(self.training_env, self.eval_env)
        with _sparing(self.training_env, self.eval_env):
            settings = self.n_eval_episodes, self.deterministic, self.render
            returns, lengths = evaluate_policy(self.model, self.eval_env, *settings, return_episode_rewards=True)
        self._record(returns, lengths)
        self.last_mean_reward = float(np.mean(returns))
        is_best = self.last_mean_reward > self.best_mean_reward
        if self.verbose > 0:
            print(
                f"Evaluation at {self.num_timesteps} steps: return {self.last_mean_reward:.2f} +/- "
                f"{np.std(returns):.2f}, length {np.mean(lengths):.1f}{', the best so far' if is_best else ''}"
            )
        if not is_best:
            return True
        self.best_mean_reward = self.last_mean_reward
        if self.best_model_save_path is not None:
            self.model.save(Path(self.best_model_save_path, "best_model.zip"))
        return self._on_event()

    def _record(self, returns: list[float], lengths: list[int]) -> None:
        self.evaluations_timesteps.append(self.num_timesteps)
        self.evaluations_results.append(returns)
        self.evaluations_length.append(lengths)
        if self.log_path:
            Path(self.log_path).parent.mkdir(parents=True, exist_ok=True)
            np.savez(
                self.log_path,
                timesteps=self.evaluations_timesteps,
                results=self.evaluations_results,
                ep_lengths=self.evaluations_length,
            )


class StopTrainingOnRewardThreshold(BaseCallback):
    """Give it to an EvalCallback as `callback_on_new_best`."""

    def __init__(self, reward_threshold: float, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.reward_threshold = reward_threshold

    def _on_step(self) -> bool:
        if self.parent is None:
            raise UsageError("StopTrainingOnRewardThreshold must be an EvalCallback's callback_on_new_best.")
        reached = self.parent.best_mean_reward >= self.reward_threshold
        if reached and self.verbose > 0:
            print(f"Stopping: the mean return, {self.parent.best_mean_reward:.2f}, has reached {self.reward_threshold}")
        return not reached

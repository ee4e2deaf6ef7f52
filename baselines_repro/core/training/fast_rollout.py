"""The fast rollout: one environment with one compiled call between its steps, or lean tasks in a compiled loop.

It does what `EnvRunner.advance` does through DummyVecEnv, VecNormalize, ClipActionsWrapper and a SnapshotCollector,
with the same results. Going through those layers takes longer than the physics of a MuJoCo task.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeGuard, cast

import numpy as np
from gymnasium import spaces

from baselines_repro.core import originals
from baselines_repro.core.acting.dense import noisy_forward
from baselines_repro.core.envs.adapter import Adapter, Step
from baselines_repro.core.envs.mujoco.stepping import LeanAdapter, LeanTask, as_lean, is_plain_adapter, reconsider
from baselines_repro.core.envs.outputs import check_observation
from baselines_repro.core.envs.patches import is_unpatched
from baselines_repro.core.envs.running_stats import KERNELS, RunningMeanStd, absorb, scale_rewards, standardize_into
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import DummyVecEnv
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.wrappers.basic import ClipActionsWrapper
from baselines_repro.core.experience.rollout import Collector, SnapshotCollector
from baselines_repro.core.jit import compiled
from baselines_repro.core.overrides import is_stock
from baselines_repro.core.training import finite
from baselines_repro.core.training.loop import EnvRunner

_FEWEST_STEPS_TO_CHECK = 60  # The check costs what 20 lean steps save, so short rollouts skip it.
_FEWEST_STEPS_OF_A_BATCH = 15  # Its tasks are stepped lean even without the loop, so that saves less.
_STEPPING = ("step", "step_async", "step_wait")
_NORMALIZING = ("_obfilt", "normalize_obs", "normalize_reward")


class _BadObservation(Exception):
    """It has the wrong length, or is not finite."""


def collect_fast(
    env_runner: EnvRunner, collector: Collector, steps: int, clip_actions: bool, is_rewarded: bool, gamma: float | None
) -> int:
    """Take the first steps of a rollout and return how many: none, if that would skip anything of the user's.

    With a `gamma`, an episode that is cut short is valued by its last observation.
    """
    normalizer = env_runner.env if _is_plain_normalizer(env_runner.env) else None
    batch = normalizer.venv if normalizer else env_runner.env
    can_act = steps and isinstance(collector, SnapshotCollector) and collector.kernel
    is_long_batch = steps >= _FEWEST_STEPS_OF_A_BATCH and batch.num_envs > 1
    is_plain = can_act and (_is_plain_batch(batch) if is_long_batch else _is_one_plain_env(batch))
    envs = batch.map_envs(lambda adapted: adapted) if is_plain else []
    tasks = _lean_tasks(envs, steps) if gamma is None or len(envs) == 1 else []
    if not (tasks or len(envs) == 1):
        if steps >= _FEWEST_STEPS_TO_CHECK:
            reconsider(getattr(env_runner.env, "unwrapped", None))
        return 0
    assert isinstance(collector, SnapshotCollector) and collector.kernel
    clippings, statistics = list(map(_plain_clipping, envs)), _pack(normalizer)
    bounds = np.array([_bounds(batch.action_space, clip_actions, clipping) for clipping in clippings])
    acting, ends = (bounds, *collector.kernel, collector.actions), np.zeros((steps, len(envs)), bool)
    collector.observations[:, 0] = env_runner.observations

    cut_short: dict[int, np.ndarray] = {}
    if tasks and gamma is None:
        seen, rewards = _step_in_kernel(env_runner, envs, tasks, acting, statistics, ends)
    else:
        step = functools.partial(Adapter.step, clippings[0]) if clippings[0] else envs[0].step
        step = tasks[0].step if tasks else step
        seen, rewards = _step_one_by_one(env_runner, envs[0], step, acting, statistics, ends[:, 0], cut_short)

    scores = earned = np.array(rewards, np.float32).reshape(len(rewards), len(envs))
    _check_finite(env_runner.steps, seen, earned if is_rewarded else np.zeros_like(earned), collector.actions)
    env_runner.note_steps(earned, ends)
    if normalizer:
        seen, earned = _catch_up(normalizer, statistics, seen, earned, ends)
    collector.record(earned, earned if originals.in_force() else scores, np.vstack([env_runner.starts, ends[:-1]]))
    for index, final in cut_short.items() if gamma is not None else ():
        valued = normalizer.normalize_obs(final) if normalizer and index == steps - 1 else final
        collector.bootstrap(seen, {0: valued}, cast(float, gamma), index)
    env_runner.observations, env_runner.starts, env_runner.steps = seen, ends[-1], env_runner.steps + ends.size
    return steps


def _lean_tasks(envs: list[Adapter], steps: int) -> list[LeanTask]:
    """One for each environment, or none. Nobody sees the `info` of a fast rollout's steps."""
    tasks = []
    for env in envs:
        if isinstance(env, LeanAdapter):
            task = env.reconsider()
        else:
            task = as_lean(env) if steps >= _FEWEST_STEPS_TO_CHECK else None
        if task is None:
            return []
        tasks.append(task)
    if len(tasks) < 2:
        return tasks
    from baselines_repro.core.envs.mujoco.batch import are_alike

    return tasks if are_alike(tasks) else []


def _check_finite(steps_before: int, last_observations: np.ndarray, rewards: np.ndarray, actions: np.ndarray) -> None:
    """Report the first step whose rewards are not finite, or else the last one's observations."""
    spoilt = np.flatnonzero(~np.isfinite(rewards[:-1]).all(axis=1))
    step, observations = (spoilt[0], 0.0) if len(spoilt) else (len(rewards) - 1, last_observations)
    finite.check_step(steps_before + (step + 1) * len(actions), observations, rewards[step], actions[:, step])


def _plain_clipping(env: Adapter) -> ClipActionsWrapper | None:
    """The outermost wrapper, if it only clips actions, which the kernels can do in its place."""
    is_plain = type(env.env) is ClipActionsWrapper and is_unpatched(env.env, "step") and is_plain_adapter(env)
    return env.env if is_plain else None


def _bounds(space: Any, clip_actions: bool, clipping: ClipActionsWrapper | None) -> np.ndarray:
    """The lowest action and the highest that the environment may be given."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.start, space.start + space.n - 1])
    if clip_actions:
        bounds = np.array([space.low, space.high], np.result_type(space.dtype, np.float32))
    else:
        bounds = np.full((2, *space.shape), [[-np.inf], [np.inf]], np.float32)
    return np.minimum(np.maximum(bounds, clipping._low), clipping._high) if clipping else bounds


def _step_one_by_one(
    env_runner: EnvRunner,
    env: Adapter,
    step: Callable[[Any], Step],
    acting: tuple,
    statistics: np.ndarray,
    ends: np.ndarray,
    cut_short: dict[int, np.ndarray],
) -> tuple[np.ndarray, Any]:
    """Fills `ends`, and returns the last observations and the rewards. It stops early at a bad observation.

    `cut_short` gets the last observation of each step that truncates an episode, normalised unless that step is last.
    """
    kernel = compiled(_pick if isinstance(env.action_space, spaces.Discrete) else _act, _one, _choose, *_HELPERS)
    act = functools.partial(kernel, acting, statistics)
    space = cast(spaces.Box, env_runner.env.unwrapped.observation_space)
    observation, rewards, dtype = np.zeros(space.shape, space.dtype), [], space.dtype
    for index in range(len(ends)):
        try:
            action = act(index, observation)
        except _BadObservation:
            break
        if index - 1 in cut_short and len(statistics):  # VecNormalize has by then counted the next episode's first.
            final, cut_short[index - 1] = cut_short[index - 1], np.empty(space.shape)
            compiled(standardize_into)(cut_short[index - 1], final, statistics)
        given, reward, terminated, truncated, info = step(action)
        rewards.append(reward)
        if "episode" in info:
            env_runner.note_episode(info["episode"], terminated or truncated)
        if terminated or truncated:
            if not terminated:
                check_observation(space, given, "step", is_last=True)
                cut_short[index] = np.array(given, dtype).ravel()
            ends[index], given = True, env.reset()[0]
        try:
            observation = np.asarray(given, dtype).ravel()
        except (ValueError, TypeError):
            break
    check_observation(space, given, "reset" if ends[len(rewards) - 1] else "step")
    return np.array([observation]), rewards


def _step_in_kernel(
    env_runner: EnvRunner,
    envs: list[Adapter],
    tasks: list[LeanTask],
    acting: tuple,
    statistics: np.ndarray,
    ends: np.ndarray,
) -> tuple[np.ndarray, Any]:
    """The same for lean tasks, which come back to Python only between episodes."""
    from baselines_repro.core.envs.mujoco.batch import Chooser, LeanBatch

    return LeanBatch(envs, tasks, Chooser(_choose, _HELPERS, acting, statistics), ends).play(env_runner.note_episode)


def _noisy_head(
    acting: tuple, statistics: np.ndarray, step: int, observations: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Count all the observations. Normalise and record those from `start` to `stop`, and run the network on them."""
    _, parameters, layers, inputs, noise, _ = acting
    if step and len(statistics):  # The first are there already.
        absorb(observations, statistics)
        for row in range(start, stop):
            standardize_into(inputs[row, step], observations[row], statistics)
    elif step:
        for row in range(start, stop):
            for index in range(observations.shape[1]):
                inputs[row, step, index] = observations[row, index]
    return noisy_forward(parameters, layers, inputs[start:stop], noise[:, start:stop], step)


def _choose(
    acting: tuple, statistics: np.ndarray, step: int, observations: np.ndarray, start: int, stop: int
) -> np.ndarray:
    """Choose, record and clip those environments' actions in a Box."""
    bounds, actions, chosen = acting[0], acting[-1], _noisy_head(acting, statistics, step, observations, start, stop)
    clipped = np.empty(chosen.shape, bounds.dtype)
    for row in range(start, stop):
        for index in range(chosen.shape[1]):
            actions[row, step, index] = value = chosen[row - start, index]
            clipped[row - start, index] = np.minimum(np.maximum(value, bounds[row, 0, index]), bounds[row, 1, index])
    return clipped


def _one(observation: np.ndarray, acting: tuple) -> np.ndarray:
    """A batch of one."""
    if len(observation) != acting[3].shape[2]:
        raise _BadObservation
    for value in observation:
        if not np.isfinite(value):
            raise _BadObservation
    return np.expand_dims(observation, 0)


def _act(acting: tuple, statistics: np.ndarray, step: int, observation: np.ndarray) -> np.ndarray:
    """The only environment's action in a Box."""
    return _choose(acting, statistics, step, _one(observation, acting), 0, 1)[0]


def _pick(acting: tuple, statistics: np.ndarray, step: int, observation: np.ndarray) -> int:
    """Choose and record its Discrete one."""
    bounds, actions = acting[0], acting[-1]
    actions[0, step] = bounds[0, 0] + _noisy_head(acting, statistics, step, _one(observation, acting), 0, 1).argmax()
    return actions[0, step]


_HELPERS = (_noisy_head, noisy_forward, *KERNELS)


def _is_plain_normalizer(env: VecEnv) -> TypeGuard[VecNormalize]:
    if not (isinstance(env, VecNormalize) and is_stock(env, VecNormalize, *_STEPPING, *_NORMALIZING)):
        return False
    as_the_originals = env.reward_mode == "scale" and env.freeze_after is None and not env.shared
    if not (as_the_originals and env.training and env.norm_obs and env.norm_reward and is_unpatched(env, "step")):
        return False
    return all(
        is_stock(own, RunningMeanStd, "update", "update_from_moments") and is_unpatched(own, "update")
        for own in (env.ob_rms, env.ret_rms)
    )


def _is_one_plain_env(batch: VecEnv) -> bool:
    return batch.num_envs == 1 and _is_plain_batch(batch)


def _is_plain_batch(batch: VecEnv) -> bool:
    if not (isinstance(batch, DummyVecEnv) and is_stock(batch, DummyVecEnv, *_STEPPING)):
        return False
    takes_vectors_or_integers = _is_vector(batch.action_space) or isinstance(batch.action_space, spaces.Discrete)
    return _is_vector(batch.observation_space) and takes_vectors_or_integers and is_unpatched(batch, "step")


def _is_vector(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 1 and space.dtype in ("f4", "f8")


def _pack(normalizer: VecNormalize | None) -> np.ndarray:
    """The observations' statistics as `absorb` takes them; empty without a normaliser."""
    if normalizer is None:
        return np.empty(0)
    rms = normalizer.ob_rms
    return np.concatenate([[rms.count, normalizer.epsilon, normalizer.clipob], rms.mean, rms.var], dtype=float)


def _catch_up(
    normalizer: Any, statistics: np.ndarray, last: np.ndarray, rewards: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the normaliser its statistics back, and have it take the last observation and all the rewards."""
    observed, returns = normalizer.ob_rms, normalizer.ret_rms
    observed.count, (observed.mean, observed.var) = float(statistics[0]), np.split(statistics[3:], 2)
    numbers = (returns.mean, returns.var, returns.count, normalizer.gamma, normalizer.epsilon, normalizer.cliprew)
    normalizer.ret = np.array(normalizer.ret, float)
    scaled, *moments = compiled(scale_rewards, *KERNELS)(rewards, ends, normalizer.ret, *map(float, numbers))
    returns.mean, returns.var, returns.count = moments
    return normalizer._obfilt(last), scaled

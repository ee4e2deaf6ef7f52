"""The fast rollout: the steps of one environment, with one compiled call between each and the next.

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
from baselines_repro.core.envs.mujoco.outcomes import HELPERS, Outcome
from baselines_repro.core.envs.mujoco.physics import simulate
from baselines_repro.core.envs.mujoco.stepping import LeanAdapter, LeanTask, as_lean, is_plain_adapter, reconsider
from baselines_repro.core.envs.outputs import check_observation
from baselines_repro.core.envs.patches import is_unpatched
from baselines_repro.core.envs.running_stats import RunningMeanStd, absorb_one, scale_rewards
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
_STEPPING = ("step", "step_async", "step_wait")
_NORMALIZING = ("_obfilt", "normalize_obs", "normalize_reward")


class _BadObservation(Exception):
    """It has the wrong length, or is not finite."""


def collect_fast(env_runner: EnvRunner, collector: Collector, steps: int, clip_actions: bool, is_rewarded: bool) -> int:
    """Take the first steps of a rollout and return how many: none, if that would skip anything of the user's."""
    normalizer = env_runner.env if _is_plain_normalizer(env_runner.env) else None
    batch = normalizer.venv if normalizer else env_runner.env
    if not (steps and _is_one_plain_env(batch) and isinstance(collector, SnapshotCollector) and collector.kernel):
        if steps >= _FEWEST_STEPS_TO_CHECK:
            reconsider(getattr(env_runner.env, "unwrapped", None))
        return 0
    env, statistics = batch.map_envs(lambda adapted: adapted)[0], _pack(normalizer)
    clipping = _plain_clipping(env)
    bounds = _bounds(batch.action_space, clip_actions, clipping)
    acting = (statistics, bounds, *collector.kernel, collector.actions)
    cast(np.ndarray, collector.observations)[:, 0] = env_runner.observations

    # Nobody sees the `info` of these steps.
    if isinstance(env, LeanAdapter):
        lean = env.reconsider()
    else:
        lean = as_lean(env) if steps >= _FEWEST_STEPS_TO_CHECK else None
    ends = np.zeros(steps, bool)
    if lean:
        observation, rewards = _step_in_kernel(env_runner, env, lean, acting, ends)
    else:
        step = functools.partial(Adapter.step, clipping) if clipping else env.step
        observation, rewards = _step_one_by_one(env_runner, env, step, acting, ends)

    seen, earned = np.array([observation]), np.array(rewards, np.float32).reshape(len(rewards))
    for index in np.flatnonzero(~np.isfinite(earned[:-1]))[: int(is_rewarded)]:
        finite.check_step(env_runner.steps + index + 1, 0.0, earned[index], collector.actions[0, index])
    last_action = collector.actions[0, len(earned) - 1]
    finite.check_step(env_runner.steps + len(earned), seen, earned[-1] if is_rewarded else 0.0, last_action)
    env_runner.note_steps(earned, ends)
    scores = earned
    if normalizer:
        seen, earned = _catch_up(normalizer, statistics, seen, earned, ends)
    collector.record(earned, earned if originals.in_force() else scores, np.append(env_runner.starts, ends[:-1]))
    env_runner.observations, env_runner.starts, env_runner.steps = seen, ends[-1:], env_runner.steps + steps
    return steps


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
    env_runner: EnvRunner, env: Adapter, step: Callable[[Any], Step], acting: tuple, ends: np.ndarray
) -> tuple[np.ndarray, list[float]]:
    """Fills `ends`, and returns the last observation and the rewards. It stops early at a bad observation."""
    kernel = compiled(_pick if isinstance(env.action_space, spaces.Discrete) else _act, _see, absorb_one, noisy_forward)
    act, space = functools.partial(kernel, *acting), cast(spaces.Box, env_runner.env.unwrapped.observation_space)
    observation, rewards, dtype = np.zeros(space.shape, space.dtype), [], space.dtype
    for index in range(len(ends)):
        try:
            action = act(index, observation)
        except _BadObservation:
            break
        given, reward, terminated, truncated, info = step(action)
        rewards.append(reward)
        if "episode" in info:
            env_runner.note_episode(info["episode"], terminated or truncated)
        if terminated or truncated:
            ends[index], given = True, env.reset()[0]
        try:
            observation = np.asarray(given, dtype).ravel()
        except (ValueError, TypeError):
            break
    check_observation(space, given, "reset" if ends[len(rewards) - 1] else "step")
    return observation, rewards


def _step_in_kernel(
    env_runner: EnvRunner, env: Adapter, lean: LeanTask, acting: tuple, ends: np.ndarray
) -> tuple[np.ndarray, list[float]]:
    """The same for a lean task, which comes back to Python only between episodes."""
    play, parts, earned = _kernel_for(lean.simulation.task_outcome), lean.simulation.for_kernel(), np.empty(len(ends))
    observation, taken = np.zeros(env.observation_space.shape or ()), 0
    while taken < len(ends) and np.isfinite(observation).all():
        first, last = taken, min(len(ends), taken + lean.steps_left)
        taken, observation, terminated = play(parts, acting, earned, first, last, observation)
        rewards = earned[first:taken].tolist()  # There are none if the first step failed.
        truncated, info = lean.count(observation, rewards, terminated) if rewards else (False, {})
        lean.simulation.raise_any_error()
        if "episode" in info:
            env_runner.note_episode(info["episode"])
        if terminated or truncated:
            ends[taken - 1], observation = True, env.reset()[0]
    return observation, earned[:taken].tolist()


@functools.cache
def _kernel_for(task_outcome: Callable[..., Outcome]) -> Callable[..., tuple[int, np.ndarray, bool]]:
    def play(
        parts: tuple, acting: tuple, earned: np.ndarray, first: int, last: int, observation: np.ndarray
    ) -> tuple[int, np.ndarray, bool]:
        for step in range(first, last):
            action = _act(*(acting + (step, observation)))  # noqa: RUF005
            has_failed, state = simulate(parts, action)
            if has_failed:
                return step, observation, False
            observation, earned[step], terminated = task_outcome(*state)
            if terminated or not np.isfinite(observation).all():
                return step + 1, observation, terminated
        return last, observation, False

    return compiled(play, _act, _see, absorb_one, noisy_forward, simulate, task_outcome, *HELPERS)


def _see(statistics: np.ndarray, inputs: np.ndarray, step: int, observation: np.ndarray) -> None:
    """Normalise and record an observation. The first is there already."""
    if len(observation) != inputs.shape[2]:
        raise _BadObservation
    for value in observation:
        if not np.isfinite(value):
            raise _BadObservation
    if step and len(statistics):
        absorb_one(observation, statistics, inputs[0, step])
    elif step:
        for index in range(len(observation)):
            inputs[0, step, index] = observation[index]


def _act(
    statistics: np.ndarray,
    bounds: np.ndarray,
    parameters: np.ndarray,
    layers: np.ndarray,
    inputs: np.ndarray,
    noise: np.ndarray,
    actions: np.ndarray,
    step: int,
    observation: np.ndarray,
) -> np.ndarray:
    """Choose, record and clip an action in a Box."""
    _see(statistics, inputs, step, observation)
    chosen, clipped = noisy_forward(parameters, layers, inputs, noise, step)[0], bounds[0].copy()
    for index in range(len(chosen)):
        actions[0, step, index] = chosen[index]
        clipped[index] = np.minimum(np.maximum(chosen[index], bounds[0, index]), bounds[1, index])
    return clipped


def _pick(
    statistics: np.ndarray,
    bounds: np.ndarray,
    parameters: np.ndarray,
    layers: np.ndarray,
    inputs: np.ndarray,
    noise: np.ndarray,
    actions: np.ndarray,
    step: int,
    observation: np.ndarray,
) -> int:
    """Choose and record a Discrete one."""
    _see(statistics, inputs, step, observation)
    actions[0, step] = bounds[0] + noisy_forward(parameters, layers, inputs, noise, step)[0].argmax()
    return actions[0, step]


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
    if not (isinstance(batch, DummyVecEnv) and is_stock(batch, DummyVecEnv, *_STEPPING) and batch.num_envs == 1):
        return False
    takes_vectors_or_integers = _is_vector(batch.action_space) or isinstance(batch.action_space, spaces.Discrete)
    return _is_vector(batch.observation_space) and takes_vectors_or_integers and is_unpatched(batch, "step")


def _is_vector(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and len(space.shape) == 1 and space.dtype in ("f4", "f8")


def _pack(normalizer: VecNormalize | None) -> np.ndarray:
    """The observations' statistics as `absorb_one` takes them; empty without a normaliser."""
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
    before = (normalizer.ret[0], returns.mean, returns.var, returns.count)
    settings = (normalizer.gamma, normalizer.epsilon, normalizer.cliprew)
    scaled, *after = compiled(scale_rewards)(rewards, ends, *map(float, before + settings))
    normalizer.ret[0], returns.mean, returns.var, returns.count = after
    return normalizer._obfilt(last), scaled

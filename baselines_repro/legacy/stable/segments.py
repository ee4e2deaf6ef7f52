"""The segments from which users' own versions of TRPO and PPO1 learn."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.experience.rollout import generalized_advantages
from baselines_repro.stable_api.common.callbacks import ConvertCallback, _goes_on

__all__ = ["add_vtarg_and_adv", "traj_segment_generator"]

_BEFORE_RELEASE_2_6 = {"ob": "observations", "ac": "actions", "rew": "rewards", "true_rew": "true_rewards"}
_OF_A_STEP = ("observations", "actions", "vpred", "episode_starts", "rewards", "true_rewards", "dones")


def traj_segment_generator(
    policy: Any, env: Any, horizon: int, reward_giver: Any = None, gail: bool = False, callback: Any = None
) -> Iterator[dict[str, Any]]:
    """`horizon` steps of one environment at a time. With `gail`, the rewards are `reward_giver`'s."""
    told = callback or ConvertCallback(None)
    obs, state, is_start, totals = env.reset(), policy.initial_state, True, np.zeros(3)
    action, value, state, _ = policy.step(np.asarray(obs)[None], state, False)
    while True:
        steps: list[tuple] = []
        episodes, goes_on = defaultdict(list), True
        told.on_rollout_start()
        while len(steps) < horizon and goes_on:
            before, taken = np.array(obs), for_env(np.asarray(action), env.action_space)[0]
            obs, true_reward, done, info = env.step(taken)
            reward = reward_giver.get_reward(before, taken).item() if gail else true_reward
            steps.append((before, action[0], value[0], is_start, reward, true_reward, done))
            if callback is not None:
                callback.update_locals(
                    {"observation": obs, "action": action, "reward": reward, "done": done, "info": info}
                )
                goes_on = _goes_on(callback.on_step())
            totals, is_start = totals + np.array([reward, true_reward, 1]), done
            if done:
                for name, total in _of_an_episode(totals, info.get("episode"), gail).items():
                    episodes[name].append(total)
                obs, totals = obs if isinstance(env, VecEnv) else env.reset(), np.zeros(3)
            action, value, state, _ = policy.step(np.asarray(obs)[None], state, done)
        told.on_rollout_end()
        segment: dict[str, Any] = dict(zip(_OF_A_STEP, map(np.array, zip(*steps, strict=True)), strict=True))
        segment |= {name: episodes[name] for name in ("ep_rets", "ep_true_rets", "ep_lens")}
        segment |= {"nextvpred": value[0] * (1 - is_start), "total_timestep": len(steps), "continue_training": goes_on}
        yield segment | {old: segment[name] for old, name in _BEFORE_RELEASE_2_6.items()}
        if not goes_on:
            return


def _of_an_episode(totals: np.ndarray, monitored: Any, gail: bool) -> dict[str, float]:
    """A Monitor's return is from before any wrapper changed the rewards."""
    true_return = monitored["r"] if monitored else totals[1]
    return {"ep_rets": totals[0] if gail else true_return, "ep_true_rets": true_return, "ep_lens": int(totals[2])}


def add_vtarg_and_adv(seg: dict[str, Any], gamma: float, lam: float) -> None:
    """Add the advantages by GAE as "adv", and the value targets as "tdlamret"."""
    values, ends = np.append(seg["vpred"], seg["nextvpred"]), np.append(seg["episode_starts"][1:], False)
    seg["adv"] = generalized_advantages(np.asarray(seg["rewards"])[None], values[None], ends[None], gamma, lam)[0]
    seg["tdlamret"] = seg["adv"] + seg["vpred"]

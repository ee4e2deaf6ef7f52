"""The earlier forms of TRPO and PPO1, and the pieces of their loops that scripts borrow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro.core import settings as check
from baselines_repro.core.experience.rollout import generalized_advantages
from baselines_repro.core.launch import launched_rank
from baselines_repro.legacy.openai import forms
from baselines_repro.legacy.openai.actor_critics import with_own_network
from baselines_repro.legacy.openai.policy_classes import FromPolicyFn
from baselines_repro.ppo1 import pposgd_simple
from baselines_repro.trpo_mpi import trpo_mpi

_Segment = dict[str, Any]


@forms.standing_for(trpo_mpi.learn)
def trpo_learn(*args: Any, **kwargs: Any) -> Any:
    given = forms.by_name(("env", "policy_fn"), args, forms.renamed(kwargs, policy_func="policy_fn"))
    if "policy_fn" not in given:
        return trpo_mpi.learn(**with_own_network(trpo_mpi, given))
    network = FromPolicyFn(given.pop("policy_fn"), given["env"])
    settings = forms.renamed({"max_timesteps": 0} | given, max_timesteps="total_timesteps", entcoeff="ent_coef")
    return trpo_mpi.learn(network=network, **settings)


@forms.standing_for(pposgd_simple.learn)
def ppo1_learn(*args: Any, **kwargs: Any) -> Any:
    settings = forms.renamed(kwargs, policy_func="policy_fn", timesteps_per_batch="timesteps_per_actorbatch")
    return pposgd_simple.learn(*args, **settings)


def _for_experts(learn: Any) -> Any:
    """gail-tf's copies also saved as they trained, and with `task="sample_trajectory"` recorded demonstrations."""

    def learn_or_sample(
        env: Any,
        policy_func: Any,
        *,
        task: str = "train",
        sample_stochastic: bool = False,
        ckpt_dir: str | None = None,
        save_per_iter: int = 100,
        load_model_path: str | None = None,
        task_name: str = "policy",
        max_sample_traj: int = 1500,
        callback: Any = None,
        **settings: Any,
    ) -> Any:
        if check.one_of("task", task, ("train", "sample_trajectory")) != "train":
            from baselines_repro.legacy.openai.gailtf import sample_trajectories

            how = settings["timesteps_per_batch"], max_sample_traj, sample_stochastic, task_name
            return sample_trajectories(env, policy_func, load_model_path, *how)

        def save(names: dict[str, Any], others: dict[str, Any]) -> None:
            if callback:
                callback(names, others)
            if ckpt_dir is not None and names["iters_so_far"] % save_per_iter == 0 and launched_rank() == 0:
                names["pi"].save(Path(ckpt_dir, f"{task_name}-{names['iters_so_far']}"))

        return learn(env, policy_func, callback=save, load_path=load_model_path, **settings)

    return learn_or_sample


gailtf_trpo_learn, gailtf_ppo1_learn = map(_for_experts, (trpo_learn, ppo1_learn))


def traj_segment_generator(pi: Any, env: Any, horizon: int, stochastic: bool) -> Iterator[_Segment]:
    """Batches of `horizon` steps, for ever, with the returns and lengths of the episodes that ended in each."""
    return gail_segment_generator(pi, env, None, horizon, stochastic)


def gail_segment_generator(pi: Any, env: Any, reward_giver: Any, horizon: int, stochastic: bool) -> Iterator[_Segment]:
    """The same with a discriminator's rewards. The task's own returns are in `ep_true_rets`."""

    def choose() -> tuple[Any, float]:
        if hasattr(pi, "act"):
            return pi.act(stochastic, observation)
        actions, values, *_ = pi.step(observation)
        return actions if hasattr(env, "num_envs") else actions[0], values[0]

    previous, observation, is_new, totals = env.action_space.sample(), env.reset(), True, np.zeros(3)
    action, value = choose()
    previous = np.reshape(previous, np.shape(action))
    while True:
        steps, episodes = [], []
        for _ in range(horizon):
            seen = np.array(observation)
            observation, earned, done, _ = env.step(action)
            earned = np.asarray(earned).item()
            reward = earned if reward_giver is None else reward_giver.get_reward(seen, action).item()
            steps.append((seen, np.float32(reward), np.float32(value), np.int32(is_new), action, previous))
            totals, is_new, previous = totals + np.array([reward, earned, 1]), bool(done), action
            if is_new:
                episodes.append(totals.tolist())
                observation, totals = env.reset(), np.zeros(3)
            action, value = choose()
        columns = zip(("ob", "rew", "vpred", "new", "ac", "prevac"), zip(*steps, strict=True), strict=True)
        yield {name: np.array(column) for name, column in columns} | {
            "nextvpred": value * (not is_new),
            "ep_rets": [episode[0] for episode in episodes],
            "ep_true_rets": [episode[1] for episode in episodes],
            "ep_lens": [int(episode[2]) for episode in episodes],
        }


def add_vtarg_and_adv(seg: _Segment, gamma: float, lam: float) -> None:
    """Add a segment's advantages as `adv`, and its value targets as `tdlamret`."""
    values, dones = np.append(seg["vpred"], seg["nextvpred"]), np.append(seg["new"][1:], 0)
    seg["adv"] = generalized_advantages(np.ravel(seg["rew"])[None], values[None], dones[None], gamma, lam)[0]
    seg["tdlamret"] = seg["adv"] + seg["vpred"]


def _trainable_in(part: str, scope: str) -> list[Any]:
    return [own for own in tf.trainable_variables(scope) if part in own.name.removeprefix(scope).split("/")]


def get_variables(scope: str) -> list[Any]:
    return tf.global_variables(scope)


def get_trainable_variables(scope: str) -> list[Any]:
    return tf.trainable_variables(scope)


def get_pi_trainable_variables(scope: str) -> list[Any]:
    return _trainable_in("pi", scope)


def get_vf_trainable_variables(scope: str) -> list[Any]:
    return _trainable_in("vf", scope)

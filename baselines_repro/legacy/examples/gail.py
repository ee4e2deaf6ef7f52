"""Baselines' `gail.run_mujoco` and `gail.behavior_clone`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.gail import behavior_clone, trpo_mpi
from baselines_repro.gail.adversary import TransitionClassifier
from baselines_repro.gail.dataset.mujoco_dset import Mujoco_Dset
from baselines_repro.gail.mlp_policy import MlpPolicy
from baselines_repro.legacy.examples import flags, shared

_EPISODES, _LONGEST = 10, 1024
_PASSED_ON = (
    *("algo", "g_step", "d_step", "policy_entcoeff", "num_timesteps", "save_per_iter", "pretrained", "BC_max_iter"),
    *("max_kl", "load_model_path"),
)
SAVING_FLAGS = {
    "load_model_path": (str, "a saved policy"),
    "save_per_iter": (100, "the iterations between saves"),
}
COMMON_FLAGS = {
    "env_id": ("Hopper-v2", "the task's id"),
    **flags.SEED,
    "checkpoint_dir": ("checkpoint", "the policy's folder"),
}
_IMITATING = COMMON_FLAGS | {
    "expert_path": ("data/deterministic.trpo.Hopper.0.00.npz", "the demonstrations"),
    "traj_limitation": (-1, "how many of them to use, or -1 for all"),
    "log_dir": ("log", "the log's folder"),
    "policy_hidden_size": (100, "the width of the policy's layers"),
    "stochastic_policy": (False, "evaluate with sampled actions"),
    "save_sample": (False, "save the evaluation's episodes"),
}


def mlp_policy_fn(width: int) -> Any:
    return lambda name, ob_space, ac_space, reuse=False: MlpPolicy(
        name, reuse, ob_space, ac_space, hid_size=width, num_hid_layers=2
    )


def monitored_env(args: Namespace) -> closing:
    return closing(shared.monitored(args.env_id, shared.own_seed(args.seed)))


def task_family(args: Namespace) -> str:
    """Hopper, of Hopper-v2."""
    return args.env_id.partition("-")[0]


def argsparser() -> Namespace:
    own = {
        "task": (("train", "evaluate", "sample"), "what to do; sample evaluates and saves the episodes"),
        "algo": (("trpo",), "the policy's learner"),
        "g_step": (3, "the policy's updates in an iteration"),
        "d_step": (1, "the discriminator's updates in an iteration"),
        "adversary_hidden_size": (100, "the width of the discriminator's layers"),
        "max_kl": (0.01, "the trust region"),
        "policy_entcoeff": (float, "the weight of the policy's entropy"),
        "adversary_entcoeff": (1e-3, "the weight of the discriminator's entropy"),
        "num_timesteps": (5_000_000, "how many steps to train for"),
        "pretrained": (False, "begin with behaviour cloning"),
        "BC_max_iter": (10_000, "its training steps"),
    }
    args = flags.parse(_IMITATING | SAVING_FLAGS | own)
    args.policy_entcoeff = 0 if args.policy_entcoeff is None else args.policy_entcoeff  # Files are named after it.
    return args


def get_task_name(args: Namespace) -> str:
    limit = [f"transition_limitation_{args.traj_limitation}"] * (args.traj_limitation != np.inf)
    settings = (
        f"{name}_{getattr(args, name)}"
        for name in ("g_step", "d_step", "policy_entcoeff", "adversary_entcoeff", "seed")
    )
    return ".".join([f"{args.algo}_gail", *["with_pretrained"] * args.pretrained, *limit, task_family(args), *settings])


def main(args: Namespace | None = None) -> None:
    args = args or argsparser()
    name, policy_fn = get_task_name(args), mlp_policy_fn(args.policy_hidden_size)
    with monitored_env(args) as env:
        if args.task != "train":
            saves = args.save_sample or args.task == "sample"
            runner(env, policy_fn, args.load_model_path, _LONGEST, _EPISODES, args.stochastic_policy, saves)
            return
        dataset = Mujoco_Dset(args.expert_path, traj_limitation=args.traj_limitation)
        discriminator = TransitionClassifier(env, args.adversary_hidden_size, args.adversary_entcoeff)
        given: shared.Settings = {key: getattr(args, key) for key in _PASSED_ON} | {
            "task_name": name,
            "log_dir": args.log_dir,
        }
        train(
            env, args.seed, policy_fn, discriminator, dataset, checkpoint_dir=Path(args.checkpoint_dir, name), **given
        )


def train(
    env: Any,
    seed: int,
    policy_fn: Any,
    reward_giver: Any,
    dataset: Any,
    algo: str,
    g_step: int,
    d_step: int,
    policy_entcoeff: float,
    num_timesteps: int,
    save_per_iter: int,
    checkpoint_dir: Any,
    log_dir: Any,
    pretrained: bool,
    BC_max_iter: int,
    task_name: str | None = None,
    **more: Any,
) -> None:
    check.one_of("algo", algo, ("trpo",))
    clone = behavior_clone.learn(env, policy_fn, dataset, max_iters=BC_max_iter) if pretrained and BC_max_iter else None
    env.seed(shared.own_seed(seed))
    settings: shared.Settings = shared.TRPO_MUJOCO | {"gamma": 0.995, "lam": 0.97, "entcoeff": policy_entcoeff} | more
    settings |= {"g_step": g_step, "d_step": d_step, "max_timesteps": num_timesteps, "save_per_iter": save_per_iter}
    settings |= {"ckpt_dir": checkpoint_dir, "log_dir": log_dir, "task_name": task_name}
    trpo_mpi.learn(env, policy_fn, reward_giver, dataset, launched_rank(), bool(clone), clone, **settings)


def runner(
    env: Any,
    policy_func: Any,
    load_model_path: Any,
    timesteps_per_batch: int,
    number_trajs: int,
    stochastic_policy: bool,
    save: bool = False,
    reuse: bool = False,
) -> tuple[float, float]:
    """A saved policy's mean length and return. It plays in a graph of its own, so it has nothing to `reuse`."""
    if load_model_path is None:
        raise UsageError("To evaluate, give the load_model_path of the policy to play.")
    episodes = trpo_mpi._play(
        env, policy_func, load_model_path, timesteps_per_batch + 1, number_trajs, stochastic_policy
    )
    lengths, returns = [len(own.observations) for own in episodes], [own.score for own in episodes]
    if save:
        columns: Any = {"obs": [own.observations for own in episodes], "acs": [own.actions for own in episodes]}
        table: Any = {
            name: rows if min(lengths) == max(lengths) else np.fromiter(rows, object) for name, rows in columns.items()
        }
        np.savez(f"{Path(load_model_path).name}.{env.spec.id}", **table, lens=lengths, rets=returns, ep_rets=returns)
    print(f"Average length: {np.mean(lengths)}\nAverage return: {np.mean(returns)}")
    return float(np.mean(lengths)), float(np.mean(returns))


def traj_1_generator(pi: Any, env: Any, horizon: int, stochastic: bool) -> dict[str, Any]:
    """One episode, of at most one step more than `horizon`."""
    observation, done, steps = env.reset(), False, list[tuple]()
    while not done and len(steps) <= horizon:
        seen, action = observation, pi.act(stochastic, observation)[0]
        observation, reward, done, _ = env.step(action)
        steps.append((seen, action, reward, not steps))
    episode = dict(zip(("ob", "ac", "rew", "new"), map(np.array, zip(*steps, strict=True)), strict=True))
    return {**episode, "ep_ret": episode["rew"].sum(), "ep_len": len(steps)}


def cloning_arguments() -> Namespace:
    return flags.parse(_IMITATING | {"BC_max_iter": (100_000, "how many training steps")})


def cloning_name(args: Namespace) -> str:
    return f"BC.{task_family(args)}.traj_limitation_{args.traj_limitation}.seed_{args.seed}"


def clone(args: Namespace | None = None) -> None:
    args = args or cloning_arguments()
    name, policy_fn = cloning_name(args), mlp_policy_fn(args.policy_hidden_size)
    dataset = Mujoco_Dset(args.expert_path, traj_limitation=args.traj_limitation)
    where: Any = {"ckpt_dir": Path(args.checkpoint_dir, name), "log_dir": args.log_dir, "task_name": name}
    with monitored_env(args) as env:
        path = behavior_clone.learn(env, policy_fn, dataset, max_iters=args.BC_max_iter, verbose=True, **where)
        runner(env, policy_fn, path, _LONGEST, _EPISODES, args.stochastic_policy, args.save_sample)

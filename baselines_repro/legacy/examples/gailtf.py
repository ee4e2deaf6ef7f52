"""The scripts with which gail-tf trains its experts and records their episodes."""

import functools
from argparse import Namespace
from pathlib import Path
from typing import Any

from baselines_repro.common.tf_util import make_session
from baselines_repro.legacy.examples import flags, gail, shared
from baselines_repro.legacy.openai import forms, segments


def _expert(algorithm: str, learn: Any, width: int, settings: shared.Settings, args: Namespace | None = None) -> None:
    own = {
        "env_id": ("Hopper-v1", "the task's id"),
        "task": (("train", "sample_trajectory"), "what to do"),
        "sample_stochastic": (str, "record sampled actions; as in gail-tf, any value says yes, even False"),
        "num_cpu": (1, "TensorFlow's threads"),
        "entcoeff": (0.0, "the weight of the policy's entropy"),
        "num_timesteps": flags.MUJOCO["num_timesteps"],
    }
    args = args or flags.parse(gail.COMMON_FLAGS | gail.SAVING_FLAGS | own)
    name = f"{algorithm}.{gail.task_family(args)}.{args.entcoeff:.2f}"
    given = {key: getattr(args, key) for key in ("task", "entcoeff", *gail.SAVING_FLAGS)} | {"task_name": name}
    given["sample_stochastic"] = bool(args.sample_stochastic)
    given |= {"max_timesteps": args.num_timesteps, "ckpt_dir": Path(args.checkpoint_dir, name)}
    with make_session(num_cpu=args.num_cpu), gail.monitored_env(args) as env:
        learn(env, gail.mlp_policy_fn(width), **settings | given)


_PPO = forms.renamed(shared.PPO1_MUJOCO, timesteps_per_actorbatch="timesteps_per_batch")
ppo_expert = functools.partial(_expert, "ppo", segments.gailtf_ppo1_learn, 64, _PPO)
trpo_expert = functools.partial(_expert, "trpo", segments.gailtf_trpo_learn, 32, shared.TRPO_MUJOCO)

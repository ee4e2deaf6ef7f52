"""`ddpg.main`, of Baselines and of Stable Baselines."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from baselines_repro import logger, stable_api
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.ddpg.ddpg import _noises
from baselines_repro.ddpg.memory import Memory
from baselines_repro.legacy.examples import flags, shared
from baselines_repro.legacy.openai import ddpg

_BUFFER_SIZE = _SEEDS_BETWEEN_RANKS = 1_000_000
_POP_ART = (False, "rescale the critic as the returns' statistics change")
_FLAGS = {
    "env_id": ("HalfCheetah-v1", "the task's id"),
    **flags.SEED,
    "render": (False, "show the training"),
    "evaluation": (False, "evaluate in an environment of its own"),
    "render_eval": (False, "show the evaluation"),
    "layer_norm": (True, "normalise the hidden layers"),
    "normalize_returns": (False, "have the critic learn normalised values"),
    "normalize_observations": (True, "normalise the observations"),
    "critic_l2_reg": (1e-2, "the critic's weight decay"),
    "batch_size": (64, "the steps in each rank's batch"),
    "actor_lr": (1e-4, "the actor's learning rate"),
    "critic_lr": (1e-3, "the critic's learning rate"),
    "gamma": (0.99, "the discount"),
    "reward_scale": (1.0, "the factor on the rewards"),
    "clip_norm": (float, "the longest gradient"),
    "nb_train_steps": (50, "the training steps in a cycle"),
    "nb_eval_steps": (100, "the evaluation's steps in a cycle"),
    "nb_rollout_steps": (100, "the task's steps in a cycle"),
    "noise_type": ("adaptive-param_0.2", "none, or such as adaptive-param_0.2, normal_0.1 or ou_0.2"),
}


@contextlib.contextmanager
def _task(env_id: str, seed: int, noise_type: str, evaluation: bool) -> Iterator[dict[str, Any]]:
    """The environments and the noises, under the names that both learners give them."""
    seed, start = shared.own_seed(seed, _SEEDS_BETWEEN_RANKS), time.time()
    with contextlib.ExitStack() as stack:
        env = stack.enter_context(contextlib.closing(shared.monitored(env_id, seed)))
        parts = {"env": env, "action_noise": None, "param_noise": None} | _noises(noise_type, env.action_space.shape)
        if evaluation and launched_rank() == 0:
            parts["eval_env"] = stack.enter_context(contextlib.closing(shared.monitored(env_id, seed, "gym_eval")))
        yield parts
    logger.info(f"total runtime: {time.time() - start}s")


def run(env_id: str, seed: int, noise_type: str, layer_norm: bool, evaluation: bool, **kwargs: Any) -> None:
    with _task(env_id, seed, noise_type, evaluation) as task:
        actions, observations = task["env"].action_space.shape, task["env"].observation_space.shape
        networks: Any = {
            "actor": ddpg.Actor(actions[-1], layer_norm=layer_norm),
            "critic": ddpg.Critic(layer_norm=layer_norm),
        }
        ddpg.train(memory=Memory(_BUFFER_SIZE, actions, observations), **networks, **task, **kwargs)


def parse_args() -> dict[str, Any]:
    own = {"popart": _POP_ART, "nb_epochs": (500, "how many epochs"), "nb_epoch_cycles": (20, "the cycles in an epoch")}
    given = vars(flags.parse(_FLAGS | own | {"num_timesteps": (int, "a check on the number of steps in all")}))
    steps = given["nb_epochs"] * given["nb_epoch_cycles"] * given["nb_rollout_steps"]
    if given.pop("num_timesteps") not in (None, steps):
        raise UsageError(
            f"The epochs, cycles and rollout steps come to {steps} steps. Change those, or --num-timesteps."
        )
    return given


def main() -> None:
    given = parse_args()
    shared.start_log()
    run(**given)


def stable_run(env_id: str, seed: int, noise_type: str, layer_norm: bool, evaluation: bool, **kwargs: Any) -> None:
    steps, policy = kwargs.pop("num_timesteps"), "LnMlpPolicy" if layer_norm else "MlpPolicy"
    with _task(env_id, seed, noise_type, evaluation) as task:
        stable_api.DDPG(policy, buffer_size=_BUFFER_SIZE, verbose=2, **task, **kwargs).learn(steps)


def stable_parse_args() -> dict[str, Any]:
    return vars(flags.parse(_FLAGS | {"enable_popart": _POP_ART, "num_timesteps": flags.MUJOCO["num_timesteps"]}))


def stable_main() -> None:
    given = stable_parse_args()
    shared.start_log()
    stable_run(**given)

"""Behaviour cloning, alone or as GAIL's warm start."""

import itertools
import tempfile
from collections.abc import Iterator
from typing import cast

import numpy as np
from gymnasium import Env, spaces
from tensorflow import Tensor

from baselines_repro import logger
from baselines_repro.common.segment_model import SegmentModel
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.algorithms.cloning import BATCHES_A_CALL, Cloning, Config
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.saved.evaluation import ModelInTraining, evaluate_cloning
from baselines_repro.core.settings import described_by
from gail import imitation
from gail.agent import check_task, sampler_of
from gail.dataset import Mujoco_Dset
from gail.imitation import Folder, PolicyFn

__all__ = ["evaluate", "learn"]

_REPORTS = 10


@abort_on_exit()
@described_by(Config, max_iters="steps")
def learn(
    env: Env | VecEnv,
    policy_fn: PolicyFn,
    dataset: Mujoco_Dset,
    max_iters: float = 1e4,
    pretrained: bool = False,
    ckpt_dir: Folder = None,
    log_dir: Folder = None,
    task_name: str | None = None,
    *,
    optim_batch_size: int = 128,
    optim_stepsize: float = 3e-4,
    adam_epsilon: float = 1e-5,
    seed: int | None = None,
) -> str:
    """Take `max_iters` steps on the split "train", and return the path of the policy, for GAIL's `pretrained_weight`.

    It is `ckpt_dir/task_name`, or without a `ckpt_dir` a temporary file. With `pretrained` it is a warm start, and so
    it and its log have ".pretrained" after that name, which GAIL's will take.
    """
    config = Config(
        steps=max_iters, optim_batch_size=optim_batch_size, optim_stepsize=optim_stepsize, adam_epsilon=adam_epsilon
    )
    model = imitation.build_model(env, policy_fn, seed, None, Ranks.join())
    name = f"{task_name or 'bc'}{'.pretrained' if check.switch('pretrained', pretrained) else ''}"
    path = ""
    if model.ranks.rank == 0:
        path = str(imitation.checkpoint_file(tempfile.mkdtemp() if ckpt_dir is None else ckpt_dir, log_dir, name))
    with imitation.logging_to(log_dir, name):
        _clone(model, dataset, config, is_warm_start=pretrained)
    if path:
        model.save(path)
    return model.ranks.broadcast(path)


def _clone(
    model: SegmentModel, dataset: Mujoco_Dset, config: Config, is_warm_start: bool, keeps_spread: bool = False
) -> None:
    """`keeps_spread` fits only the mean of Box actions, which leaves GAIL the noise that it explores with."""
    check_task(model.env, dataset, needs_actions=True)
    steps, size, rate, draw = int(config.steps), config.optim_batch_size, config.optim_stepsize, sampler_of(dataset)
    policy_graph, pd, observations = model.policy_graph, model.policy_graph.network.distribution, draw(-1, "train")[0]
    if policy_graph.statistics is not None and steps:  # Or GAIL's first batch would change the inputs under the clone.
        with model.session.as_default():
            policy_graph.statistics.update(observations)
    with model.session.graph.as_default():
        is_box = isinstance(model.action_space, spaces.Box)
        predicted = pd.mode() if is_box else pd.flatparam()
        std = getattr(pd, "std", None) if is_box and not keeps_spread else None
    inputs, space, epsilon = cast(Tensor, policy_graph.network.observations), model.action_space, config.adam_epsilon
    cloning = Cloning(model.session, policy_graph.variables, inputs, predicted, space, model.ranks, epsilon, std)
    cloning.plan(min(size, len(observations)), steps)

    def rounds() -> Iterator[int]:
        for start, end in itertools.pairwise(np.unique(np.linspace(0, steps, _REPORTS + 1).astype(int)).tolist()):
            loss = 0.0
            for first, last in itertools.pairwise([*range(start, end, BATCHES_A_CALL), end]):
                loss += cloning.train((draw(size, "train") for _ in range(first, last)), rate) * (last - first)
                yield last
            held_out = cloning.loss(*draw(-1, "val"))
            logger.logkvs({"cloning_steps": end, "training_loss": loss / (end - start), "validation_loss": held_out})
            logger.dumpkvs()

    evaluate_cloning(ModelInTraining(model.env, model.ranks, model.save), rounds(), is_warm_start)


def evaluate(
    env: Env | VecEnv, policy_fn: PolicyFn, load_model_path: Location, stochastic_policy: bool = False
) -> tuple[float, float]:
    """Play a saved policy for ten episodes. Returns the mean length and return."""
    return imitation.evaluate(env, policy_fn, load_model_path, stochastic_policy=stochastic_policy)

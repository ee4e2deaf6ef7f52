"""Internal: what `trpo_mpi`, `ppo_mpi` and `behavior_clone` share: building, saving and playing a `policy_fn`."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Env

from baselines_repro import logger
from baselines_repro.common.segment_model import MakePolicyUpdate, SegmentModel
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.checkpoints.archive import Location, check_writable
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.session import Session, building
from baselines_repro.core.seeding import RANK_STRIDE, check_seed, set_global_seeds
from baselines_repro.core.settings import setting
from baselines_repro.core.training.budget import Budget
from baselines_repro.core.training.hooks import Every
from baselines_repro.core.training.loop import Loop
from gail import agent as adversarial
from gail.adversary import TransitionClassifier
from gail.conditioning import FINGERPRINT, VecConditioned
from gail.dataset import Mujoco_Dset
from gail.episodes import Episode
from gail.recording import record_episodes

Folder = str | os.PathLike[str] | None
PolicyFn = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Config(adversarial.Config):
    save_per_iter: int | None = setting(check.period, "Iterations between numbered copies of the policy in `ckpt_dir`.")
    freeze_statistics: bool = setting(
        check.switch, "Keep the statistics by which the starting policy standardises its observations."
    )
    ckpt_dir: Folder = None
    log_dir: Folder = None
    task_name: str | None = None


def build_model(
    env: Env | VecEnv,
    policy_fn: PolicyFn,
    seed: int | None,
    make_policy_update: MakePolicyUpdate | None,
    ranks: Ranks,
    is_warm: bool = False,
) -> SegmentModel:
    """Rank r is seeded with `seed + 10000 r`, and all start from the weights of rank 0.

    A warm start takes over the policy that was cloned in this graph, since scripts look for the result under its name.
    """
    venv = as_vec_env(env)
    check_env(venv, "gail")
    session = begin_run(venv, seed)
    if seed is not None and launched_rank():
        with building(session):
            set_global_seeds((check_seed(seed) + RANK_STRIDE * launched_rank()) % 2**32)

    def make_policy(scope: str) -> Any:
        return policy_fn(scope, env.observation_space, env.action_space)

    cloned_by, clone = getattr(session.graph, "baselines_repro_clone", (None, None))
    earlier = clone if is_warm and cloned_by is policy_fn else None
    model = SegmentModel("gail", session, venv, make_policy, make_policy_update, ranks, earlier)
    session.graph.baselines_repro_clone = (None, None) if make_policy_update else (policy_fn, model)
    return model


def checkpoint_file(ckpt_dir: str | os.PathLike[str], log_dir: Folder, name: str) -> Path:
    """`ckpt_dir/name`, or with ".zip" after it where the log takes that name. It must be writable."""
    path = Path(ckpt_dir, name)
    path = Path(f"{path}.zip") if log_dir is not None and Path(log_dir, name).resolve() == path.resolve() else path
    check_writable(path, "ckpt_dir")
    return path


@contextlib.contextmanager
def logging_to(log_dir: Folder, task_name: str | None) -> Iterator[None]:
    """Log to the task's folder in `log_dir` for a while, unless that is None or is where the log goes already."""
    folder = None if log_dir is None else Path(log_dir, task_name or "")
    current = logger.Logger.CURRENT and logger.Logger.CURRENT.get_dir()
    stays = folder is None or (current and Path(current).resolve() in (folder.resolve(), Path(log_dir or "").resolve()))
    with contextlib.nullcontext() if stays else logger.scoped_configure(folder):
        yield


def starting_file(pretrained: bool, cloned: Location | None, saved: Location | None) -> Location | None:
    """The one file that `pretrained_weight` and `load_model_path` name between them."""
    if pretrained and cloned is None:
        raise UsageError("pretrained=True needs the pretrained_weight that behavior_clone.learn returns.")
    if cloned is not None and saved is not None:
        raise UsageError("pretrained_weight and load_model_path are both places to start from. Give only one.")
    return saved or cloned


@abort_on_exit()
def imitate(
    env: Env | VecEnv,
    policy_fn: PolicyFn,
    discriminator: TransitionClassifier,
    dataset: Mujoco_Dset,
    update: MakePolicyUpdate,
    config: Config,
    budget: Budget,
    start: Location | None,
    embedding_z: object,
    seed: int | None,
    callback: Callable[[dict, dict], object] | None,
) -> Any:
    """Run GAIL with this `update` of the policy, and return the policy."""
    if config.freeze_statistics and not start:
        raise UsageError("freeze_statistics keeps those of a starting policy. Start from a cloned or a saved one.")
    is_conditional = embedding_z is not None or discriminator.embedding_size
    if is_conditional:
        env = _conditioned(as_vec_env(env), discriminator, dataset, embedding_z, seed)
    model = build_model(env, policy_fn, seed, update, Ranks.join(), bool(start))
    model.companions = discriminator._prepare(model.session, model.ranks, seed)
    if start and model.ranks.rank == 0:
        model.load(start)
    if config.freeze_statistics:
        model.policy_graph.statistics = None
    if isinstance(env, VecConditioned) and env.fingerprint is not None:
        with building(model.session):
            model.companions[FINGERPRINT] = tf.Variable(np.int64(env.fingerprint), trainable=False, name="fingerprint")
            model.session.run(model.companions[FINGERPRINT].initializer)
    model.sync()
    if not budget:
        logger.info("The budget is 0, so the policy is built but not trained.")
        return model.pi

    file, interval = None, config.save_per_iter
    if config.ckpt_dir is not None and model.ranks.rank == 0:
        file = checkpoint_file(config.ckpt_dir, config.log_dir, config.task_name or "gail")

    def save_numbered(loop: Loop, stats: Mapping[str, float]) -> None:
        if loop.updates > 1 or config.g_step == interval == 1:
            model.save(f"{file}-{agent.progress.iterations}")

    with logging_to(config.log_dir, config.task_name):
        kind = adversarial.ConditionalAgent if is_conditional else adversarial.Agent
        agent = model.agent(budget, kind, discriminator=discriminator, dataset=dataset, config=config)
        model.train(agent, callback, [Every(interval * config.g_step, save_numbered)] if file and interval else [])
    if file is not None:
        model.save(file)
    return model.pi


def _conditioned(
    venv: VecEnv, discriminator: TransitionClassifier, dataset: Mujoco_Dset, embedding_z: object, seed: int | None
) -> VecConditioned:
    if embedding_z is None:
        raise UsageError("The discriminator has an embedding_shape, so learn needs the embedding_z that it is to see.")
    adversarial.check_task(venv, dataset, needs_actions=not discriminator.state_only)
    seeds = [np.random.randint(2**31) if seed is None else check_seed(seed), launched_rank()]
    env = VecConditioned(venv, dataset, embedding_z, seeds)
    if env.embedding_size != discriminator.embedding_size:
        size = env.embedding_size
        raise UsageError(f"embedding_z has {size} numbers, so make the discriminator with embedding_shape={size}.")
    return env


def play(
    env: Env | VecEnv, policy_fn: PolicyFn, path: Location, most_steps: int | None, episodes: int, stochastic: bool
) -> list[Episode]:
    """In a graph of its own, so as to take no name in the default one."""

    def predict(observations: Nest, state: object, starts: object) -> tuple[np.ndarray, None]:
        action = model.pi.act(stochastic, np.asarray(observations)[0])[0]
        return for_env(np.reshape(action, (1, *(model.action_space.shape or ()))), model.action_space), None

    with Session(graph=tf.Graph(), config=session_config(env.observation_space)):
        model = build_model(env, policy_fn, None, None, Ranks())
        model.load(path)
        return record_episodes(model.env, predict, episodes, most_steps)


def evaluate(
    env: Env | VecEnv,
    policy_fn: PolicyFn,
    load_model_path: Location,
    timesteps_per_batch: int | None = 1024,
    number_trajs: int = 10,
    stochastic_policy: bool = False,
) -> tuple[float, float]:
    """Play a saved policy, for at most `timesteps_per_batch` steps an episode. Returns the mean length and return."""
    episodes = play(env, policy_fn, load_model_path, timesteps_per_batch, number_trajs, stochastic_policy)
    length, score = np.mean([(len(episode.observations), episode.score) for episode in episodes], axis=0).tolist()
    print(f"Average length: {length}\nAverage return: {score}")
    return length, score

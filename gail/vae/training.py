"""Internal: training the trajectory VAE."""

import math
import os
import secrets
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.aborting import abort_on_exit
from baselines_repro.core.checkpoints.archive import check_writable
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.learner import Learner
from baselines_repro.core.runtime.optimizer import Adam
from baselines_repro.core.runtime.session import building
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.seeding import check_seed
from gail.vae.clips import StateDataset
from gail.vae.config import ITERATIONS, LOG_INTERVAL, SETTINGS, Config, read_wavenet_params
from gail.vae.model import TrajectoryVAE

_ADAM_EPSILON, _LONGEST_GRADIENT = 1e-3, 100.0
_POSTURE_NOISE = 0.5  # as a share of the state decoder's noise


class Trainer:
    """An iteration's random numbers come from the seed and its number, so a run resumes exactly."""

    def __init__(self, dataset: StateDataset, config: Config, seed: int, ranks: Ranks) -> None:
        self.dataset, self.config, self.seed, self.ranks, self.iterations = dataset, config, seed, ranks, 0
        np.random.seed(seed)
        model = self.model = TrajectoryVAE(dataset.units(), config)
        shapes = {name: [None, *values.shape[1:]] for name, values in self.batch().items()}
        with building(model.session):
            rows = {name: tf.placeholder(tf.float32, shape) for name, shape in shapes.items()}
            terms, adam = model.losses(rows), Adam(_ADAM_EPSILON)
            self._names, variables = list(terms), model.weights.variables
            decay = config.weight_decay / len(dataset.states) * model.state_decoder.squared_weights()
            loss, stats = terms["loss"] + decay, list(terms.values())
            self.learner = Learner(model.session, variables, loss, stats, rows, {}, adam, ranks, _LONGEST_GRADIENT)
        self._optimizer = Weights(model.session, adam.variables)
        self._optimizer.initialize()

    def batch(self) -> dict[str, np.ndarray]:
        config, dataset, units = self.config, self.dataset, self.model.units
        generator = np.random.default_rng([self.seed, self.ranks.rank, self.iterations])
        windows = dataset.draw(config.batch_size, generator)
        steps = generator.permuted(windows[:, :-1], axis=1)[:, : config.transitions].ravel()
        states, size = dataset.states[steps], len(units.mean)
        # The more components a state has, the more they repeat each other, and the more noise it takes to hide it.
        spread = config.state_noise * math.sqrt(size)
        # Performers differ by their posture. With a random one added to each window, the encoder reads the motion.
        postures = _POSTURE_NOISE * spread * generator.standard_normal((config.batch_size, 1, size), np.float32)
        return {
            "windows": dataset.states[windows] + postures * units.std,
            "noise": generator.standard_normal((config.batch_size, config.latent_size), np.float32),
            "states": states,
            "state_noise": spread * generator.standard_normal((len(steps), 2, size), np.float32),
            "changes": (dataset.states[steps + 1] - states) / units.change,
            **({} if dataset.actions is None else {"actions": dataset.actions[steps]}),
        }

    def step(self, last: int, log_interval: int) -> None:
        """One iteration of a run that ends with the `last`. A row of the log has the means since the row before."""
        stats = self.learner.train_minibatch(self.batch(), {"lr": self.config.lr})
        self.iterations += 1
        for name, value in zip(self._names, self.ranks.average(stats).tolist(), strict=True):
            if not math.isfinite(value):
                raise UsageError(f"The {name} is {value} at iteration {self.iterations}, so training stops. Lower lr.")
            logger.logkv_mean(name, value)
        if self.iterations % log_interval == 0 or self.iterations == last:
            logger.logkv("iterations", self.iterations)
            logger.dumpkvs()

    def state_dict(self) -> dict[str, Any]:
        return {"iterations": self.iterations, "optimizer": self._optimizer.get()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.iterations = state["iterations"]
        self._optimizer.set(state["optimizer"], required=self._optimizer.variables)


@abort_on_exit()
def learn(
    dataset: StateDataset,
    iterations: int = ITERATIONS,
    *,
    wavenet_params: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    seed: int | None = None,
    save_path: str | os.PathLike[str] | None = None,
    log_interval: int = LOG_INTERVAL,
    callback: Callable[[int, TrajectoryVAE], object] | None = None,
    **settings: Any,
) -> TrajectoryVAE:
    """Train a VAE on all ranks together, and return it.

    dataset: from `load_state_dataset` or `load_demonstrations`, which also set the window.
    wavenet_params: the WaveNet's sizes, as a JSON file or a dictionary.
    callback: called after each iteration, with their number and the VAE.
    settings: those of `Config`, such as `state_decoder="wavenet"` or `latent_size=30`.
    """
    if not isinstance(dataset, StateDataset):
        raise UsageError(f"learn takes what load_state_dataset or load_demonstrations returns, not {dataset!r:.100}.")
    check.refuse_unknown(settings, SETTINGS.keys() - {"window"}, "the VAE's learn")
    iterations, log_interval = check.count("iterations", iterations, 0), check.count("log_interval", log_interval)
    if wavenet_params is not None:
        settings = {"state_decoder": "wavenet", **settings, "wavenet": read_wavenet_params(wavenet_params, logger.warn)}
    config, ranks = Config(window=dataset.window, **settings), Ranks.join()
    if save_path is not None and ranks.rank == 0:
        check_writable(Path(save_path).expanduser(), "save_path")
    seed = ranks.broadcast(secrets.randbelow(2**31) if seed is None else check_seed(seed))
    trainer = Trainer(dataset, config, seed, ranks)
    while trainer.iterations < iterations:
        trainer.step(iterations, log_interval)
        if callback:
            callback(trainer.iterations, trainer.model)
    if save_path is not None and ranks.rank == 0:
        trainer.model.save(save_path)
    return trainer.model

"""The `run` command with a trivial learner in place of each algorithm, so that it starts without TensorFlow."""

import contextlib
import sys
import time
from types import SimpleNamespace

import numpy as np

from baselines_repro import logger, run
from baselines_repro.commands import console, planning, run_setup, training
from baselines_repro.core.checkpoints.archive import write_archive
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.training.loop import Agent, EnvRunner, Loop


class Summer(Agent):
    """Its one weight is a sum of noise and rewards from every rank."""

    steps_per_update = 16

    def __init__(self):
        self.ranks, self.weight = Ranks.join(), np.zeros(1, np.float32)

    def begin(self, steps, num_envs):
        self.earned = np.zeros(1, np.float32)

    def act(self, observations, starts):
        return np.random.uniform(-1, 1, (len(starts), 1))

    def observe(self, step):
        self.earned += step[1].sum()

    def update(self, observations, starts, remaining):
        time.sleep(0.01)  # Time for a signal to arrive, at no cost.
        self.weight = self.weight + self.ranks.average(self.earned)
        logger.logkv("weight", self.weight.item())
        logger.dumpkvs()
        return {"loss": (self.earned**2).item()}

    def abandon_episodes(self):
        pass

    def state_dict(self):
        return {"weight": self.weight}

    def load_state_dict(self, state):
        self.weight = state["weight"]

    def save(self, target):
        write_archive(target, self.state_dict())


def learn(args, settings, env):
    np.random.seed(args.seed)
    agent = Summer()
    Loop(EnvRunner(env), agent, args.num_timesteps // agent.steps_per_update, (), agent.save).run()
    assert "tensorflow" not in sys.modules
    return agent


if __name__ == "__main__":
    training.learn, planning.import_tensorflow = learn, lambda: None
    run_setup.registry.algorithm_module = lambda *_: SimpleNamespace(
        learn=lambda: None, _network_settings=lambda _: {}, __package__="", __name__=""
    )
    sys.modules["baselines_repro.common.load_path"] = SimpleNamespace(  # The real one imports TensorFlow.
        network_settings=lambda *_: {}, saved_settings=lambda *_: {}, saved_network=lambda *_: {}
    )
    training._memory_explained = contextlib.nullcontext
    console._SECONDS_FOR_RANK_0 = 0.5
    console.run_command(run.main, uses_mpi=True)

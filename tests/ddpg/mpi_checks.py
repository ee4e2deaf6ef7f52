"""Run under mpirun by test_learn.py. Ranks that start apart and see different steps end with one model."""

from pathlib import Path

import numpy as np
from mpi4py import MPI

from baselines_repro import DDPG
from baselines_repro.ddpg.ddpg import learn
from tests.support import Rows, assert_all_equal, batch_of

WORLD = MPI.COMM_WORLD
SHORT = {"nb_rollout_steps": 10, "nb_train_steps": 2, "batch_size": 8, "normalize_returns": True}


def check(weights, memory):
    """All but the perturbed actors, with which each rank explores in its own way."""
    first, second = WORLD.allgather({name: value for name, value in weights.items() if "noise" not in name})
    assert_all_equal(first, second)
    counts = [round(float(value)) for name, value in first.items() if name.endswith("count:0")]
    assert counts == [2 * 20, 2 * 4 * 8], counts
    assert not np.allclose(*WORLD.allgather(memory.read_all()[1]), atol=0.01)


if __name__ == "__main__":
    Rows()
    noise = "adaptive-param_0.2,normal_0.1"
    model = learn("mlp", batch_of("Pendulum-v1"), 0, 20, nb_epoch_cycles=2, noise_type=noise, popart=True, **SHORT)
    check(model._weights.get(), model.memory)
    assert len(set(WORLD.allgather(model.param_noise.current_stddev))) == 1
    own = {"seed": WORLD.rank, "verbose": WORLD.rank, "random_exploration": 0.5}
    model = DDPG("MlpPolicy", "Pendulum-v1", normalize_observations=True, enable_popart=True, **own, **SHORT)
    check(model.learn(20, log_interval=1).get_parameters(), model.replay_buffer)
    Path(f"passed{WORLD.rank}").touch()

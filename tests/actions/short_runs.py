"""Settings with which each on-policy algorithm updates within a few steps."""

from baselines_repro.core import registry
from tests.support import Rows

SHORT = {
    "ppo2": {"nsteps": 16},
    "a2c": {},
    "acktr": {"nsteps": 4},
    "acer": {"nsteps": 4, "replay_start": 8},
    "reinforce": {},
    "trpo_mpi": {"timesteps_per_batch": 32},
    "ppo1": {"timesteps_per_actorbatch": 32, "optim_batchsize": 16},
}
CLASSES = {
    "PPO2": {"n_steps": 16},
    "A2C": {},
    "ACKTR": {"n_steps": 4},
    "ACER": {"n_steps": 4, "replay_start": 8},
    "TRPO": {"timesteps_per_batch": 32},
    "PPO1": {"timesteps_per_actorbatch": 32, "optim_batchsize": 16},
}


def learn(algorithm, env, steps=64, network="mlp", **settings):
    Rows()
    function = registry.algorithm_module(algorithm).learn
    return function(network=network, env=env, total_timesteps=steps, seed=0, **SHORT[algorithm] | settings)

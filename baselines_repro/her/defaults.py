"""HER's settings. `run` changes none of them by type of task."""

from typing import Any

__all__ = ["DEFAULT_PARAMS"]

DEFAULT_PARAMS: dict[str, Any] = {
    # The networks
    "network_class": "baselines.her.actor_critic:ActorCritic",  # the only one
    "scope": "ddpg",  # of the variables
    "layers": 3,
    "hidden": 256,
    "max_u": None,  # actions are from minus this to this; by default, between the task's bounds
    "relative_goals": False,  # whether the networks see the desired goal minus the achieved one
    "clip_obs": 200.0,  # before normalising
    "norm_eps": 0.01,  # the least deviation
    "norm_clip": 5,  # after normalising
    # Learning
    "Q_lr": 0.001,
    "pi_lr": 0.001,
    "gamma": None,  # 1 - 1/T, for a time limit of T steps
    "polyak": 0.95,  # the share of the targets that each cycle keeps
    "action_l2": 1.0,
    "buffer_size": 1_000_000,
    "replay_k": 4,  # relabelled steps for each that is not
    "batch_size": 256,  # on each rank
    "n_batches": 40,  # in a cycle
    "compile_updates": None,  # None to compile when that pays
    # Playing
    "n_cycles": None,  # in an epoch: 50, or 10 on FetchReach
    "rollout_batch_size": None,  # the number of environments
    "random_eps": 0.3,  # the chance of a uniformly random action
    "noise_eps": 0.2,  # the deviation of the noise on the others, as a share of half their range
    "n_test_rollouts": 10,  # episodes of each environment, after each epoch
    "test_with_polyak": False,  # whether the target actor plays those
    # Demonstrations
    "bc_loss": 0,  # whether to learn from demo_file
    "q_filter": 0,  # whether to clone an action only where the critic prefers it to the actor's
    "num_demo": 100,  # episodes
    "demo_batch_size": 128,  # of batch_size
    "prm_loss_weight": 0.001,  # of the actor's usual loss
    "aux_loss_weight": 0.0078,  # of its cloning loss
}

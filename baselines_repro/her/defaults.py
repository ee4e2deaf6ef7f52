"""HER's defaults, which are the same for every type of task. `help(her.learn)` says what each means."""

from typing import Any

__all__ = ["DEFAULT_PARAMS"]

DEFAULT_PARAMS: dict[str, Any] = {
    # The networks
    "network_class": "baselines.her.actor_critic:ActorCritic",
    "scope": "ddpg",
    "layers": 3,
    "hidden": 256,
    "max_u": None,
    "relative_goals": False,
    "clip_obs": 200.0,
    "norm_eps": 0.01,
    "norm_clip": 5,
    # Learning
    "Q_lr": 0.001,
    "pi_lr": 0.001,
    "gamma": None,
    "polyak": 0.95,
    "action_l2": 1.0,
    "buffer_size": 1_000_000,
    "replay_k": 4,
    "batch_size": 256,
    "n_batches": 40,
    "compile_updates": None,
    # Playing
    "n_cycles": None,
    "rollout_batch_size": None,
    "random_eps": 0.3,
    "noise_eps": 0.2,
    "n_test_rollouts": 10,
    "test_with_polyak": False,
    # Demonstrations
    "bc_loss": 0,
    "q_filter": 0,
    "num_demo": 100,
    "demo_batch_size": 128,
    "prm_loss_weight": 0.001,
    "aux_loss_weight": 0.0078,
}

"""The originals named one setting differently in each algorithm. `run` takes any of those names for all."""

from collections.abc import Collection, Mapping
from typing import Any

from baselines_repro.core import registry
from baselines_repro.core.errors import UsageError

# For each setting, its names and the algorithms that call it so. Names that none has are Stable Baselines' or its
# successor's.
SPELLINGS = (
    {
        "learning_rate": "sac td3",
        "lr": "ppo2 a2c acktr acer reinforce deepq bdq moac",
        "optim_stepsize": "ppo1 gail",
    },
    {
        "n_steps": "",
        "nsteps": "ppo2 a2c acktr acer",
        "timesteps_per_batch": "trpo_mpi gail",
        "timesteps_per_actorbatch": "ppo1",
    },
    {"ent_coef": "ppo2 a2c acktr acer reinforce trpo_mpi sac moac", "entcoeff": "ppo1 gail"},
    {"clip_range": "", "cliprange": "ppo2 moac", "clip_param": "ppo1 gail"},
    {"clip_range_vf": "", "cliprange_vf": "ppo2"},
    {"n_epochs": "", "noptepochs": "ppo2 moac", "optim_epochs": "ppo1 gail"},
    {"gae_lambda": "", "lam": "ppo2 trpo_mpi ppo1 gail moac"},
    {"batch_size": "deepq sac td3 ddpg her bdq moac", "optim_batchsize": "ppo1 gail"},
    {"buffer_size": "acer deepq sac td3 ddpg her bdq", "memory_limit": ""},
    {"max_grad_norm": "ppo2 a2c acktr acer reinforce moac", "grad_norm_clipping": "deepq bdq", "clip_norm": "ddpg"},
    {"target_update_interval": "sac", "target_network_update_freq": "deepq bdq"},
    {"lr_schedule": "", "lrschedule": "a2c acktr acer reinforce", "schedule": "ppo1 gail"},
    {"log_interval": "ppo2 a2c acktr acer reinforce sac td3 moac", "print_freq": "deepq bdq"},
    {"activation": "ppo2 a2c acktr acer reinforce trpo_mpi deepq ddpg", "act_fun": "sac td3"},
)
_SEVERAL_RATES = {
    "ddpg": "--actor_lr and --critic_lr",
    "her": "--pi_lr and --Q_lr",
    "trpo_mpi": "--max_kl and --vf_stepsize",
}


def refuse_repeats(typed: Collection[str]) -> None:
    for names in SPELLINGS:
        if len(same := [f"--{name}" for name in typed if name in names]) > 1:
            raise UsageError(f"{' and '.join(same)} are one setting. Give only one of them.")


def in_own_names(algorithm: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Of two names for one setting, the later counts."""
    algorithm, own = registry.algorithm_name(algorithm), dict[str, str]()
    for names in SPELLINGS:
        for name in (name for name, users in names.items() if algorithm in users.split()):
            own |= dict.fromkeys(names, name)
    if algorithm in _SEVERAL_RATES and (rates := [name for name in settings if name in SPELLINGS[0]]):
        raise UsageError(f"{algorithm} has no single --{rates[0]}. Its steps are set by {_SEVERAL_RATES[algorithm]}.")
    return {own.get(name, name): value for name, value in settings.items()}

"""Imitation from a file of demonstrations, in the style of Baselines. It is what `run --alg gail` trains."""

import inspect
import io
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from gymnasium import Env

from baselines_repro import logger
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.agents.starting import begin_run
from baselines_repro.core.algorithms import cloning
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.runtime.session import building
from baselines_repro.ppo1 import ppo1
from gail import behavior_clone, imitation, ppo_mpi, trpo_mpi
from gail.adversary import TransitionClassifier
from gail.dataset import Mujoco_Dset

__all__ = ["learn"]

_GENERATORS: dict[str, Any] = {"trpo": trpo_mpi, "ppo": ppo_mpi, "bc": None}
_Learn = TypeVar("_Learn", bound=Callable[..., object])
_HIDDEN, _ENTCOEFF, _BC_ITERS = 100, 1e-3, 10_000
# The generators' own settings, for which None stands for that generator's default.
_OF_TRAINING = (
    *("g_step", "d_step", "d_stepsize", "timesteps_per_batch", "entcoeff", "gamma", "lam"),
    *("max_kl", "cg_iters", "cg_damping", "vf_iters", "vf_stepsize"),
    *("clip_param", "optim_epochs", "optim_batchsize", "optim_stepsize", "adam_epsilon", "schedule"),
    *("ckpt_dir", "save_per_iter", "task_name", "count_every_step", "bootstrap_time_limits", "compile_updates"),
    "freeze_statistics",
)
# Our defaults for TRPO, in place of gail-tf's. With those, the discriminator takes one step for every 3,072 of the
# policy's, and so stays untrained through a short run.
_TRPO_DEFAULTS = {"d_step": 16, "gamma": 0.99, "lam": 0.9, "bootstrap_time_limits": True}
# Those that cloning alone takes, with their names in its Config.
_OF_CLONING = {
    "optim_batchsize": "optim_batch_size",
    "optim_stepsize": "optim_stepsize",
    "adam_epsilon": "adam_epsilon",
}


def _with_help_of_settings(learn: _Learn) -> _Learn:
    """Add the help of the data set's settings to the docstring, and that of the generators' with their defaults."""
    helps = check.help_of(Mujoco_Dset)
    for name in _OF_TRAINING:
        defaults = {}
        for generator, module in (("trpo", trpo_mpi), ("ppo", ppo_mpi)):
            if parameter := inspect.signature(module.learn).parameters.get(name):
                defaults[generator] = parameter.default
                helps.setdefault(name, check.help_of(module.learn).get(name, ""))
        if name in _TRPO_DEFAULTS:
            defaults["trpo"] = _TRPO_DEFAULTS[name]
        if defaults.get("trpo") != defaults.get("ppo"):
            helps[name] += f" By default {' and '.join(f'{value} for {own}' for own, value in defaults.items())}."
        elif defaults["trpo"] is not None:
            helps[name] += f" By default {defaults['trpo']}."
    helps["freeze_statistics"] += " `pretrained` makes that True."
    learn.__doc__ = "\n".join([inspect.getdoc(learn) or "", *(f"{name}: {text}" for name, text in helps.items())])
    return learn


@with_saved_network
@_with_help_of_settings
def learn(
    *,
    network: str | Callable[..., Any] = "mlp",
    env: Env | VecEnv,
    total_timesteps: float,
    expert_path: Location | None = None,
    vae_path: Location | None = None,
    generator: str = "trpo",
    seed: int | None = None,
    traj_limitation: float | None = None,
    ret_threshold: float | None = None,
    subsample: int = 1,
    pretrained: bool = False,
    bc_iters: int = _BC_ITERS,
    state_only: bool = False,
    adversary_hidden_size: int = _HIDDEN,
    adversary_entcoeff: float = _ENTCOEFF,
    adversary_noise: float | None = None,
    callback: Callable[[dict, dict], object] | None = None,
    load_path: Location | None = None,
    **settings: Any,
) -> Any:
    """Imitate the demonstrations at `expert_path`, and return the policy.

    The `settings` are the network's, and those of `trpo_mpi.learn` or `ppo_mpi.learn`. With a VAE, or where the
    originals' values are in force, their defaults are those functions' own.

    network: "mlp", "cnn" or a `policy_fn`, as for PPO1.
    expert_path: The demonstrations: a file of ours or of D4RL's, a folder of Minari's or imitation's, or a Minari id.
    vae_path: A trajectory VAE, to condition on the embeddings of the demonstrations, which may then be a folder of
        motion capture. With `pretrained`, the policy starts as its action decoder, or on HumanoidCMU-v1 by
        following the clips.
    generator: "trpo" or "ppo", or "bc" for cloning alone, which takes no steps in the task.
    pretrained: Clone the demonstrations before GAIL begins.
    bc_iters: Steps of cloning, whether alone or before GAIL.
    state_only: Show the discriminator only observations, so that demonstrations need no actions.
    adversary_hidden_size: The width of the discriminator's two hidden layers.
    adversary_entcoeff: The weight of the discriminator's entropy bonus.
    adversary_noise: The deviation of noise on the standardised observations that the discriminator learns from. By
        default 0, and 0.7 for motion capture on HumanoidCMU-v1.
    load_path: A saved policy to start from.
    hid_size: For "mlp", the width of the hidden layers, or a list of widths.
    num_hid_layers: For "mlp", the number of hidden layers.
    gaussian_fixed_var: For "mlp", learn a deviation of the actions that does not depend on the observation.
    kind: For "cnn", "small" or "large".
    encoders: By part of a Dict observation, the network that reads it.
    distribution: The distribution of the actions, in place of the action space's usual one.
    """
    module = _GENERATORS[check.one_of("generator", generator, _GENERATORS)]
    steps = check.number("total_timesteps", total_timesteps, 0)
    of_discriminator = {
        "state_only": state_only,
        "adversary_hidden_size": adversary_hidden_size != _HIDDEN,
        "adversary_entcoeff": adversary_entcoeff != _ENTCOEFF,
        "adversary_noise": adversary_noise is not None,
    }
    own = _training_settings(generator, module, settings, [name for name, is_set in of_discriminator.items() if is_set])
    if module is trpo_mpi and vae_path is None and not originals.in_force():
        own = _with_trpo_defaults(own)
    network_kwargs = {name: value for name, value in settings.items() if name not in _OF_TRAINING}
    policy_fn = ppo1._policy_fn(
        network, ({"hid_size": _HIDDEN} if str(network).lower() == "mlp" else {}) | network_kwargs, list(_OF_TRAINING)
    )
    if expert_path is None and steps:
        raise UsageError("Imitation needs --expert_path. To record demonstrations: python -m gail --task sample")
    start: Any = load_path
    dataset, for_cloning = None, None
    of_adversary: dict[str, Any] = {}
    if vae_path is not None:
        from gail.vae import adversarial

        if module is None or expert_path is None or subsample != 1:
            raise UsageError("With a VAE, give the demonstrations, the generator trpo or ppo, and no subsample.")
        chosen = {"ret_threshold": ret_threshold, "traj_limitation": traj_limitation}
        vae, dataset, has_actions, own, of_adversary, for_cloning = adversarial.condition(
            env, vae_path, expert_path, module, own, **chosen, seed=seed
        )
        state_only = state_only or not has_actions
        if for_cloning is None and check.switch("pretrained", pretrained):
            if load_path is not None or bc_iters != _BC_ITERS or not _is_usual(network, network_kwargs):
                raise UsageError(
                    "With pretrained, the policy starts as the VAE's action decoder. "
                    "Leave out load_path, bc_iters and the network's settings."
                )
            policy_fn, pretrained = adversarial.policy_from(vae), False
    elif expert_path is not None:
        dataset = Mujoco_Dset(expert_path, ret_threshold, traj_limitation, subsample=subsample)

    if module is None or (check.switch("pretrained", pretrained) and steps):
        task, cloned = for_cloning() if for_cloning else (env, dataset)
        clone = imitation.build_model(task, policy_fn, seed, None, Ranks.join())
        if load_path is not None:
            clone.load(load_path)
        if cloned is not None:
            optimiser = {} if module else {_OF_CLONING[name]: value for name, value in own.items()}
            config = cloning.Config(steps=bc_iters, **optimiser)
            is_warm_start = module is not None
            keeps_spread = is_warm_start and not originals.in_force()
            behavior_clone._clone(clone, cloned, config, is_warm_start, keeps_spread)
            # Cloning has fitted the statistics, and others would shift the clone's inputs, with no trust region.
            if keeps_spread and bc_iters and vae_path is None:
                own.setdefault("freeze_statistics", True)
        if module is None:
            return clone.pi
        clone.save(start := io.BytesIO())
        start.seek(0)
    if adversary_noise is not None:
        of_adversary["noise"] = check.nonnegative("adversary_noise", adversary_noise)
    with building(begin_run(as_vec_env(env), seed)):
        discriminator = TransitionClassifier(
            env, adversary_hidden_size, adversary_entcoeff, state_only=state_only, **of_adversary
        )
    return module.learn(
        env,
        policy_fn,
        discriminator,
        dataset,
        max_timesteps=steps,
        load_model_path=start,
        seed=seed,
        callback=callback,
        **own,
    )


def _training_settings(
    generator: str, module: ModuleType | None, settings: dict[str, Any], of_discriminator: list[str]
) -> dict[str, Any]:
    """Those of the `settings` that this generator takes. `of_discriminator` names those that were set for that.

    The others get a warning and no refusal, since gail-tf's scripts pass one set of flags whatever the algorithm.
    """
    given = {name: value for name, value in settings.items() if name in _OF_TRAINING and value is not None}
    taken = inspect.signature(module.learn).parameters if module else _OF_CLONING
    if unused := [name for name in given if name not in taken] + ([] if module else of_discriminator):
        logger.warn(f"With the generator {generator}, these have no effect: {', '.join(unused)}.")
    return {name: value for name, value in given.items() if name in taken}


def _with_trpo_defaults(given: dict[str, Any]) -> dict[str, Any]:
    """The discriminator's steps share out a batch, so there cannot be more of them than it has rows."""
    rows = check.count("timesteps_per_batch", given.get("timesteps_per_batch", _TRPO_DEFAULTS["d_step"]))
    return _TRPO_DEFAULTS | {"d_step": min(_TRPO_DEFAULTS["d_step"], rows)} | given


def _is_usual(network: str | Callable[..., Any], settings: dict[str, Any]) -> bool:
    """`run` passes the defaults too."""
    return str(network).lower() == "mlp" and (_network_settings("mlp") or {}) | settings == _network_settings("mlp")


def _network_settings(network: str | Callable[..., Any]) -> dict[str, Any] | None:
    """What `settings` can be, with their defaults; None if anything."""
    own = ppo1._network_settings(network)
    return own and own | ({"hid_size": _HIDDEN} if "hid_size" in own else {}) | dict.fromkeys(_OF_TRAINING)

"""Baselines' `acktr.learn` and its Model: their arguments and log keys, translated for the core."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gymnasium import Env, Space

from baselines_repro import logger
from baselines_repro.a2c.a2c import _AdvantageModel, _Shape
from baselines_repro.common.load_path import with_saved_network
from baselines_repro.common.policies import build_policy
from baselines_repro.common.policy_model import attach, prepare
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.agents.extras import Extras, with_extras
from baselines_repro.core.algorithms import acktr
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.schedules import Schedule
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import as_gymnasium, is_image
from baselines_repro.core.training.hooks import Every

__all__ = ["Model", "learn"]


class Model(_AdvantageModel):
    """It is built in the default session, so `nprocs` counts only in `learn`, which may make that."""

    _logged = ("policy_loss", *_AdvantageModel._logged)

    def __init__(
        self,
        policy: Callable[..., Any],
        ob_space: Space,
        ac_space: Space,
        nenvs: int,
        total_timesteps: float,
        nprocs: int = 32,
        nsteps: int = 20,
        ent_coef: float = 0.01,
        vf_coef: float = 0.5,
        vf_fisher_coef: float = 1.0,
        lr: Schedule = 0.25,
        max_grad_norm: float | None = 0.5,
        kfac_clip: float = 0.001,
        lrschedule: _Shape = "linear",
        is_async: bool = True,
        *,
        gamma: float = 0.99,
        **more: Any,
    ) -> None:
        check.count("nprocs", nprocs)
        check.switch("is_async", is_async)
        config = acktr.Config(
            nsteps=nsteps,
            gamma=gamma,
            ent_coef=ent_coef,
            vf_coef=vf_coef,
            vf_fisher_coef=vf_fisher_coef,
            max_grad_norm=max_grad_norm,
            kfac_clip=kfac_clip,
            lr=lr,
            lrschedule=lrschedule,
            total_timesteps=total_timesteps,
            **more,
        )
        super().__init__("acktr", acktr.Model, policy, (ob_space, ac_space), nenvs, config)


@with_saved_network
@described_by(acktr.Config, Extras)
@with_extras
@originals.switches
def learn(
    network: str | Callable[..., Any],
    env: Env | VecEnv,
    seed: int | None = None,
    total_timesteps: float = 40_000_000,
    gamma: float = 0.99,
    log_interval: int = 100,
    nprocs: int = 32,
    nsteps: int = 20,
    ent_coef: float = 0.01,
    vf_coef: float = 0.5,
    vf_fisher_coef: float = 1.0,
    lr: Schedule = 0.25,
    max_grad_norm: float | None = 0.5,
    kfac_clip: float = 0.001,
    save_interval: int | None = None,
    lrschedule: _Shape = "linear",
    load_path: Location | None = None,
    is_async: bool = True,
    *,
    kfac_update: int = 1,
    clean_start: bool = True,
    bootstrap_time_limits: bool = False,
    **network_kwargs: Any,
) -> Model:
    """Train with ACKTR in the default graph and session, and return the Model. Ranks share nothing.

    is_async: Eigendecompositions are synchronous with either value, so that a run is reproducible.
    nprocs: The most threads to use on images. Other observations get one thread.
    save_interval: Updates between the files `checkpointNNNNN` in the log folder.
    The others are as in `a2c.learn`.
    """
    threads = check.count("nprocs", nprocs) if is_image(as_gymnasium(env.observation_space)) else None
    extras = Extras.take(network_kwargs)
    env = prepare("acktr", learn, network, network_kwargs, env, seed, threads)
    model = Model(
        build_policy(env, network, **network_kwargs),
        env.observation_space,
        env.action_space,
        env.num_envs,
        total_timesteps,
        nprocs=nprocs,
        nsteps=nsteps,
        ent_coef=ent_coef,
        vf_coef=vf_coef,
        vf_fisher_coef=vf_fisher_coef,
        lr=lr,
        max_grad_norm=max_grad_norm,
        kfac_clip=kfac_clip,
        lrschedule=lrschedule,
        is_async=is_async,
        gamma=gamma,
        kfac_update=kfac_update,
        clean_start=clean_start,
        bootstrap_time_limits=bootstrap_time_limits,
        extras=extras,
    )
    attach(model, env, load_path)
    saving = []
    if (interval := check.interval("save_interval", save_interval or 0, least=0)) and (folder := logger.get_dir()):
        saving.append(Every(interval, lambda loop, _: model.save(Path(folder, f"checkpoint{loop.updates:05d}"))))
    model._learn(env, log_interval, saving)
    return model

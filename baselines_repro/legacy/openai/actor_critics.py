"""PPO2, A2C, ACKTR and ACER, each of which takes a network, or as before August 2018 a policy class."""

import inspect
from collections.abc import Callable, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any

from baselines_repro.a2c import a2c
from baselines_repro.acer import acer
from baselines_repro.acktr import acktr
from baselines_repro.common import models
from baselines_repro.common.load_path import network_settings
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.envs.vector.observations import VecFrameStack
from baselines_repro.legacy.openai import forms
from baselines_repro.legacy.openai.arrays import LenientArray
from baselines_repro.legacy.openai.policies import EarlierPolicy
from baselines_repro.legacy.openai.policy_classes import FromClass, UsersPolicy, is_policy_class, stacks_frames
from baselines_repro.ppo2 import ppo2

_USUAL_STACK = 4


def _with_policy_class(given: dict[str, Any]) -> dict[str, Any]:
    """Learners that took `nstack` stacked the frames themselves."""
    policy, env = given["network"], as_vec_env(given["env"])
    nstack = given.pop("nstack", _USUAL_STACK if stacks_frames(policy) else 1)
    stack = env if nstack == 1 else VecFrameStack(env, nstack)
    space = (env if stacks_frames(policy) else stack).observation_space
    return given | {"env": stack, "network": FromClass(policy, space, env.action_space, nstack)}


def with_own_network(algorithm: ModuleType, given: dict[str, Any]) -> dict[str, Any]:
    """A network that is given as a function took no settings, and Baselines dropped any that were meant for it."""
    if not callable(given.get("network")) or (settings := network_settings(algorithm, given["network"])) is None:
        return given
    return forms.only_known(given, [*inspect.signature(algorithm.learn).parameters, *settings])


def _either_form(algorithm: ModuleType, positional: Sequence[str] = (), **defaults: Any) -> Callable[..., Any]:
    @forms.standing_for(algorithm.learn)
    def learn(*args: Any, **kwargs: Any) -> Any:
        given = forms.by_name(positional or forms.positional_names(algorithm.learn), args, defaults | kwargs)
        if "policy" in given or is_policy_class(given.get("network")):
            model = algorithm.learn(**_with_policy_class(forms.renamed(given, policy="network")))
        else:
            model = algorithm.learn(**with_own_network(algorithm, given))
        if getattr(model, "initial_state", None) is not None and hasattr(model.initial_state, "view"):
            model.initial_state = model.initial_state.view(LenientArray)  # Scripts compare it with [].
        return model

    return learn


ppo2_learn, a2c_learn, acktr_learn, acer_learn = map(_either_form, (ppo2, a2c, acktr, acer))
acktr_disc_learn = _either_form(acktr, log_interval=1)
acer_simple_learn = _either_form(acer, ("policy", "env", "seed", "nsteps", "nstack", "total_timesteps"))


def _as_policy_fn(policy: Any, ob_space: Any, ac_space: Any) -> Any:
    return FromClass(policy, ob_space, ac_space) if is_policy_class(policy) else policy


class Ppo2Model(ppo2.Model):
    @forms.standing_for(ppo2.Model.__init__)
    def __init__(self, *, policy: Any, ob_space: Any, ac_space: Any, **settings: Any) -> None:
        policy = _as_policy_fn(policy, ob_space, ac_space)
        super().__init__(policy=policy, ob_space=ob_space, ac_space=ac_space, **settings)


class AcktrModel(acktr.Model):
    @forms.standing_for(acktr.Model.__init__)
    def __init__(self, policy: Any, ob_space: Any, ac_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(_as_policy_fn(policy, ob_space, ac_space), ob_space, ac_space, *args, **kwargs)


class A2cModel(a2c.Model):
    @forms.standing_for(a2c.Model.__init__)
    def __init__(self, policy: Any, *args: Any, **kwargs: Any) -> None:
        if is_policy_class(policy):  # The environment was then given as its spaces and number.
            kwargs = forms.by_name(
                ["ob_space", "ac_space", "nenvs", *forms.positional_names(a2c.Model)[2:]], args, kwargs
            )
            ob_space, ac_space, nenvs = map(kwargs.pop, ("ob_space", "ac_space", "nenvs"))
            policy = FromClass(policy, ob_space, ac_space)
            args = (SimpleNamespace(observation_space=ob_space, action_space=ac_space, num_envs=nenvs),)
        super().__init__(policy, *args, **kwargs)


class A2cRunner(a2c.Runner):
    def run(self) -> tuple[Any, ...]:
        """In the time of policy classes, it did not give the episodes' information."""
        is_earlier = isinstance(getattr(self.model, "act_model", None), EarlierPolicy | UsersPolicy)
        return super().run()[: -1 if is_earlier else None]


def build_impala_cnn(unscaled_images: Any, depths: Sequence[int] = (16, 32, 32), **conv_kwargs: Any) -> Any:
    return models.build_impala_cnn(unscaled_images, depths, **forms.only_known(conv_kwargs, ()))

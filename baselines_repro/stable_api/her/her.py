"""Stable Baselines' HER: an off-policy model, given a goal task as vectors and hindsight before its replay buffer."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from baselines_repro.core import originals, registry
from baselines_repro.core.checkpoints.archive import Location, blaming, read_archive, write_archive
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.goals import GoalLayout
from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.settings import described_by
from baselines_repro.core.spaces import describe_space, short_name, space_from_description
from baselines_repro.core.training.attaching import attached
from baselines_repro.core.training.hooks import SaveWith
from baselines_repro.stable_api.bench import Monitor
from baselines_repro.stable_api.common.base_model import BaseRLModel, GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.callbacks import BaseCallback, Callback, _as_callback
from baselines_repro.stable_api.common.loading import loader
from baselines_repro.stable_api.common.off_policy_model import OffPolicyRLModel
from baselines_repro.stable_api.common.own_models import takes_seed
from baselines_repro.stable_api.her.replay_buffer import (
    GoalSelectionStrategy,
    HindsightExperienceReplayWrapper,
    _Config,
    _unwrapped,
)
from baselines_repro.stable_api.her.utils import HERGoalEnvWrapper

__all__ = ["HER"]

_SETTINGS = ("n_sampled_goal", "goal_selection_strategy", "use_last_observation")


@described_by(_Config)
class HER:
    """Hindsight experience replay around DQN, SAC, DDPG or TD3. Any other attribute is that `model`'s, to read or set.

    env: a goal task, its id, or a batch of one.
    model_class: its constructor gets `policy`, `args` and `kwargs`.
    """

    @originals.switches
    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        model_class: type[OffPolicyRLModel],
        n_sampled_goal: int = 4,
        goal_selection_strategy: GoalSelectionStrategy | str = "future",
        *args: Any,
        use_last_observation: bool = True,
        **kwargs: Any,
    ) -> None:
        if not (isinstance(model_class, type) and issubclass(model_class, OffPolicyRLModel)):
            raise UsageError(f"HER's model_class learns from replay: DQN, SAC, DDPG or TD3, not {model_class!r}.")
        given = n_sampled_goal, goal_selection_strategy, use_last_observation
        config = _Config.of(dict(zip(_SETTINGS, given, strict=True)))
        env = _wrapped(env, None)
        self._adopt(config, model_class(policy, env, *args, **kwargs), None if env is None else env.layout)

    def _adopt(self, config: _Config, model: Any, layout: GoalLayout | None) -> None:
        vars(self).update(vars(config))
        self.model, self.model_class, self._layout = model, type(model), layout
        model._init_callback = self._init_callback

    def _init_callback(self, callback: Callback) -> BaseCallback:
        """A callback's `model` is this one, so that it evaluates on goal observations and saves what `load` opens."""
        callback = _as_callback(callback)
        callback.init_callback(self)
        return callback

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "model":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.model, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "env":
            self.set_env(value)
        elif name in vars(self) or hasattr(type(self), name) or not hasattr(vars(self).get("model"), name):
            super().__setattr__(name, value)
        else:
            setattr(self.model, name, value)

    def set_env(self, env: GivenEnv) -> None:
        env = _wrapped(env, self._layout)
        self.model.set_env(env)
        self._layout = env.layout

    def replay_wrapper(self, replay_buffer: object) -> HindsightExperienceReplayWrapper:
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return HindsightExperienceReplayWrapper(replay_buffer, wrapped_env=self.model.env, **settings)

    @takes_seed
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int | None = 100,
        tb_log_name: str = "HER",
        reset_num_timesteps: bool = True,
    ) -> Self:
        self.model.replay_buffer = _unwrapped(self.model.replay_buffer)
        with attached(SaveWith(self.save)):
            self.model.learn(
                total_timesteps,
                callback=callback,
                log_interval=log_interval,
                tb_log_name=tb_log_name,
                reset_num_timesteps=reset_num_timesteps,
                replay_wrapper=self.replay_wrapper,
            )
        return self

    def _vectors(self, observation: Nest) -> Nest:
        return self._layout.as_vectors(observation) if self._layout else observation

    def predict(self, observation: Nest, state: object = None, mask: object = None, deterministic: bool = True) -> Any:
        """For the task's own dictionaries, or the vectors of HERGoalEnvWrapper."""
        return self.model.predict(self._vectors(observation), state, mask, deterministic)

    def action_probability(
        self,
        observation: Nest,
        state: object = None,
        mask: object = None,
        actions: ArrayLike | None = None,
        logp: bool = False,
    ) -> Any:
        return self.model.action_probability(self._vectors(observation), state, mask, actions, logp)

    def save(self, save_path: Location, cloudpickle: bool = False) -> None:
        """The model's own file, with the goals' spaces and these settings added."""
        self.model.save(plain := io.BytesIO())
        assert self._layout is not None  # Or the model would have refused, being unbuilt.
        config = _Config.of(vars(self))
        settings = vars(config) | {"goal_selection_strategy": config.goal_selection_strategy.name.lower()}
        if isinstance(save_path, str | os.PathLike):
            save_path = self.model._file_name(Path(save_path), cloudpickle)
        added = {"goal_space": describe_space(self._layout.parts), "hindsight": settings}
        write_archive(save_path, {**read_archive(io.BytesIO(plain.getvalue())), **added})

    @loader
    def load(
        cls, load_path: Location, env: GivenEnv = None, custom_objects: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> Self:
        """As the model's own `load`. A model class of your own is given again as `model_class=`."""
        contents, changes = read_any(load_path), {**(custom_objects or {}), **kwargs}
        if "hindsight" not in contents:
            raise UsageError(f"{load_path} was not saved by the class HER. To act with it, use baselines_repro.load.")
        with blaming(load_path):
            layout = GoalLayout(space_from_description(contents["goal_space"]))
            settings = {name: changes.pop(name, contents["hindsight"][name]) for name in _SETTINGS}
            model_class = changes.pop("model_class", None) or registry.model_class(contents["algorithm"])
        her, config = cls.__new__(cls), _Config.of(settings)
        if not isinstance(load_path, str | os.PathLike):
            load_path.seek(0)
        her._adopt(config, model_class.load(load_path, _wrapped(env, layout), **changes), layout)
        return her


BaseRLModel.register(HER)


def _wrapped(env: Any, expected: GoalLayout | None) -> Any:
    if env is None:
        return None
    if isinstance(env, str):
        env = Monitor(catalogue.make(catalogue.current_id(env, print)), None)
    if not isinstance(getattr(env, "layout", None), GoalLayout):
        env = HERGoalEnvWrapper(env)
    if expected and expected.sizes != env.layout.sizes:
        raise UsageError(
            f"The model was made for {short_name(expected.parts)}, but this task has {short_name(env.layout.parts)}. "
            "Use the task that it was trained on."
        )
    return env

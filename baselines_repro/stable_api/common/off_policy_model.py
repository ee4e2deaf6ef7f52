"""Internal: what the models that learn from replay have in common. `base_class` is the public path."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from gymnasium import Env
from numpy.typing import ArrayLike

from baselines_repro.core.agents.off_policy import Memory, ReplayAgent
from baselines_repro.core.envs.vector.base import VecEnv, vec_layers
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.vector.observers import VecObserver
from baselines_repro.core.experience.hindsight import HindsightCopies
from baselines_repro.core.nests import Nest
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.stable_api.common.base_model import BaseRLModel
from baselines_repro.stable_api.common.callbacks import Callback
from baselines_repro.stable_api.common.hooks import DriveReplayCallback, FollowSteps
from baselines_repro.stable_api.common.tensorboard import WriteEpisodeRewards, WriteSummaries


class OffPolicyRLModel(BaseRLModel):
    """It steps one environment, which `env` holds as it was given: by itself, or as a batch of one."""

    replay_buffer: Any = None
    summary: Any = None
    _built_for: tuple | None = None

    def __init__(
        self,
        policy: str | type | None,
        env: str | Env | VecEnv | None,
        replay_buffer: object = None,
        _init_setup_model: bool = False,
        verbose: int = 0,
        requires_vec_env: bool = False,
        policy_base: type | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
    ) -> None:
        """The subclass acts on `_init_setup_model`, once it has set its own attributes."""
        super().__init__(policy, env, verbose, requires_vec_env, policy_base, policy_kwargs, seed, n_cpu_tf_sess)
        self.replay_buffer = replay_buffer

    @abstractmethod
    def learn(
        self,
        total_timesteps: float,
        callback: Callback = None,
        log_interval: int | None = 100,
        tb_log_name: str = "run",
        reset_num_timesteps: bool = True,
        replay_wrapper: Callable[[Any], Any] | None = None,
    ) -> Self: ...

    def is_using_her(self) -> bool:
        return isinstance(self.replay_buffer, HindsightCopies)

    def replay_buffer_add(
        self, obs_t: Nest, action: ArrayLike, reward: float, obs_tp1: Nest, done: float, info: dict[str, Any]
    ) -> None:
        self.replay_buffer.add(obs_t, action, reward, obs_tp1, done, **({"info": info} if self.is_using_her() else {}))

    def _structure(self) -> tuple:
        """The settings that decide what the graph holds."""
        return ()

    def _begin_learning(self, reset_num_timesteps: bool) -> EnvRunner:
        """As in the original, each `learn` begins with a reset, since scripts evaluate on the same environment."""
        self._env_runner = None
        env_runner = super()._begin_learning(reset_num_timesteps)
        if self._built_for not in (None, self._structure()):
            kept, parameters = {"seed": self.seed, "replay_buffer": self.replay_buffer}, self.get_parameters()
            self.seed = None
            self.setup_model()
            self._weights().set(parameters)
            vars(self).update(kept)
        return env_runner

    def _run(
        self,
        agent: ReplayAgent,
        steps: int,
        log: Sequence[Hook],
        callback: Callback,
        feed: Callable[[], Any],
        **seen: Any,
    ) -> None:
        """`seen` is for the callback, and has the TensorBoard `writer`. `feed` gives that of the last training step."""
        hooks: list[Hook] = [FollowSteps(self, agent), *log]
        if (writer := seen["writer"]) is not None:
            hooks += [WriteEpisodeRewards(writer, self), WriteSummaries(writer, self, feed)]
        if callback is not None:
            hooks.append(DriveReplayCallback(self._init_callback(callback), self, agent, total_timesteps=steps, **seen))
        assert self._env_runner is not None
        Loop(self._env_runner, agent, steps, hooks, self.save).run()


class ModelMemory(Memory):
    """Goes through the model, whose `replay_buffer` and `replay_buffer_add` scripts replace.

    Behind VecNormalize, steps are stored raw and normalised when they are drawn.
    """

    def __init__(self, model: OffPolicyRLModel) -> None:
        self._model = model
        outermost = next(layer for layer in vec_layers(model._venv) if not isinstance(layer, VecObserver))
        self.normalizer = outermost if isinstance(outermost, VecNormalize) else None

    @property
    def buffer(self) -> Any:
        return self._model.replay_buffer

    def add(
        self, before: Nest, action: ArrayLike, reward: float, after: Nest, done: float, info: dict[str, Any]
    ) -> None:
        self._model.replay_buffer_add(before, action, reward, after, done, info)

    def can_sample(self, batch_size: int) -> bool:
        own = getattr(self.buffer, "can_sample", super().can_sample)
        return own(batch_size)

    def sample(self, batch_size: int, **settings: float) -> tuple:
        return self.buffer.sample(batch_size, **settings, **({"env": self.normalizer} if self.normalizer else {}))

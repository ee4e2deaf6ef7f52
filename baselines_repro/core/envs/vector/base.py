"""The interface of a batch of environments, and of wrappers around one. It serves both originals' users."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec

from baselines_repro.core.errors import UsageError
from baselines_repro.core.nests import Nest
from baselines_repro.core.spaces import as_gymnasium

VecStep = tuple[Nest, np.ndarray, np.ndarray, Sequence[dict[str, Any]]]
Actions = np.ndarray | Sequence[Any]  # one for each environment
Indices = int | Iterable[int] | None
Result = TypeVar("Result")


class AlreadySteppingError(Exception):
    def __init__(self) -> None:
        super().__init__("A step is already running. Call step_wait before step_async again.")


class NotSteppingError(Exception):
    def __init__(self) -> None:
        super().__init__("No step is running. Call step_async before step_wait.")


class VecEnv(ABC):
    """`step` returns `(observations, rewards, dones, infos)`, and an environment that is done restarts at once.

    So the observation that comes with a done is the next episode's first. Our own classes keep what that hides in
    `final_observations` (by environment, for those that just ended) and `truncated` (whether by a time limit).
    """

    closed = False
    waiting: bool  # for a step, in those whose steps go on in the background
    metadata: ClassVar[dict[str, Any]] = {"render.modes": ["human", "rgb_array"]}

    if TYPE_CHECKING:  # Our own batches have these, and wrappers pass them on. A user's own class may lack them.
        spec: EnvSpec | None
        truncated: np.ndarray

        @property
        def final_observations(self) -> dict[int, Nest]: ...

        def map_envs(self, function: Callable[[Any], Result], indices: Indices = None) -> list[Result]: ...

    def __init_subclass__(cls, **kwargs: object) -> None:
        """A subclass may have `step` alone, as they did before it was split in two."""
        super().__init_subclass__(**kwargs)
        if "step" in vars(cls) and cls.step_wait is VecEnv.step_wait:
            cls.step_async = lambda self, actions: setattr(self, "_pending_actions", actions)  # type: ignore[method-assign]
            cls.step_wait = lambda self: self.step(vars(self).pop("_pending_actions"))  # type: ignore[method-assign]

    def __init__(self, num_envs: int, observation_space: Space, action_space: Space) -> None:
        """Our subclasses call it by name, as the originals' did, since a user's mixin may take other arguments."""
        self.num_envs = num_envs
        self.observation_space = as_gymnasium(observation_space)
        self.action_space = as_gymnasium(action_space)

    @abstractmethod
    def reset(self) -> Nest: ...

    @abstractmethod
    def step_async(self, actions: Actions) -> None: ...

    @abstractmethod
    def step_wait(self) -> VecStep: ...

    def step(self, actions: Actions) -> VecStep:
        try:
            self.step_async(actions)
            return self.step_wait()
        except KeyboardInterrupt:
            self.unwrapped.waiting = False  # Nobody will ask for this step's result.
            raise

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.close_extras()

    def close_extras(self) -> None:  # noqa: B027
        """Release whatever a subclass holds. Called once."""

    def env_method(
        self, method_name: str, *method_args: object, indices: Indices = None, **method_kwargs: object
    ) -> list:
        """Call a method of each environment, or of those at `indices`."""
        raise NotImplementedError(f"{type(self).__name__} does not give access to its environments.")

    def get_attr(self, attr_name: str, indices: Indices = None) -> list:
        return self.env_method("get_wrapper_attr", attr_name, indices=indices)

    def set_attr(self, attr_name: str, value: object, indices: Indices = None) -> None:
        self.env_method("set_wrapper_attr", attr_name, value, indices=indices)

    def seed(self, seed: int | None = None) -> list:
        """Seed environment i with `seed + i`."""
        return [self.env_method("seed", None if seed is None else seed + i, indices=i)[0] for i in range(self.num_envs)]

    def get_images(self) -> Sequence[np.ndarray]:
        return self.env_method("render", "rgb_array")

    def render(self, mode: str = "human", **kwargs: object) -> Any:
        """One picture of all the environments for "rgb_array"; for "human", the first in its own window."""
        if mode == "rgb_array":
            return tile_images(self.env_method("render", mode, indices=None, **kwargs) if kwargs else self.get_images())
        return self.env_method("render", mode, indices=0, **kwargs)[0]

    @property
    def unwrapped(self) -> "VecEnv":
        return self

    def state_dict(self) -> dict[str, Any]:
        """What changes as the environments run, as plain data."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        """Restore a `state_dict`. False if the episodes could not be continued, and so need a `reset`."""
        return False

    def _indices(self, indices: Indices) -> list[int]:
        every = range(self.num_envs)
        if indices is None:
            return list(every)
        return [every[index] for index in (indices if isinstance(indices, Iterable) else [indices])]

    _get_indices = _indices  # as users' subclasses call it


def refuse_gymnasiums_batch(venv: object) -> None:
    if any(kind.__module__ in ("gymnasium.vector.vector_env", "gym.vector.vector_env") for kind in type(venv).__mro__):
        raise UsageError(
            "Gymnasium's and gym's vector environments end and restart episodes in other ways than ours. Use "
            "DummyVecEnv or SubprocVecEnv from baselines_repro.common.vec_env with the same list of functions."
        )


class VecEnvWrapper(VecEnv):
    def __init__(self, venv: VecEnv, observation_space: Space | None = None, action_space: Space | None = None) -> None:
        refuse_gymnasiums_batch(venv)
        self.venv = venv
        VecEnv.__init__(
            self,
            venv.num_envs,
            venv.observation_space if observation_space is None else observation_space,
            venv.action_space if action_space is None else action_space,
        )

    def step_async(self, actions: Actions) -> None:
        self.venv.step_async(actions)

    def close(self) -> None:
        super().close()
        self.venv.close()

    def env_method(
        self, method_name: str, *method_args: object, indices: Indices = None, **method_kwargs: object
    ) -> list:
        return self.venv.env_method(method_name, *method_args, indices=indices, **method_kwargs)

    def get_attr(self, attr_name: str, indices: Indices = None) -> list:
        return self.venv.get_attr(attr_name, indices)

    def set_attr(self, attr_name: str, value: object, indices: Indices = None) -> None:
        self.venv.set_attr(attr_name, value, indices)

    def seed(self, seed: int | None = None) -> list:
        return self.venv.seed(seed)

    def get_images(self) -> Sequence[np.ndarray]:
        return self.venv.get_images()

    def render(self, mode: str = "human", **kwargs: object) -> Any:
        return self.venv.render(mode, **kwargs)

    @property
    def unwrapped(self) -> VecEnv:
        return getattr(self.venv, "unwrapped", self.venv)

    def state_dict(self) -> dict[str, Any]:
        return {"inner": self.venv.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        return self.venv.load_state_dict(state["inner"])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "venv":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.venv, name)


class VecEnvObservationWrapper(VecEnvWrapper):
    @abstractmethod
    def process(self, obs: Nest) -> Nest: ...

    def reset(self) -> Nest:
        return self.process(self.venv.reset())

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = self.venv.step_wait()
        return self.process(observations), rewards, dones, infos


def vec_layers(venv: Any) -> Iterator[VecEnv]:
    """A vector environment's wrappers from the outside in, and then the batch itself."""
    while venv is not None:
        yield venv
        venv = vars(venv).get("venv")


def tile_images(img_nhwc: Sequence[np.ndarray]) -> np.ndarray:
    """Lay pictures out in a grid that is as square as can be. [N, H, W, C] -> [rows * H, columns * W, C]."""
    images = np.asarray(img_nhwc)
    rows = math.ceil(math.sqrt(len(images)))
    columns = math.ceil(len(images) / rows)
    padded = np.concatenate([images, np.zeros((rows * columns - len(images), *images.shape[1:]), images.dtype)])
    return np.vstack([np.hstack(list(row)) for row in np.split(padded, rows)])

"""Demonstrations as batches of observations and actions."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.flattening import as_flattened, flattened_dict
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import refuse_mask
from baselines_repro.core.nests import leaves_by_key, map_nest, nest_from_leaves
from baselines_repro.core.spaces import as_gymnasium, short_name, space_nest
from gail.demonstrations import read_demonstrations
from gail.episodes import Episode, as_table

__all__ = ["Mujoco_Dset"]

Batch = tuple[np.ndarray, np.ndarray | None]  # Observations, and actions if they were recorded.


class _Sampler:
    """Gives rows in turn. When a batch would reach the end, it starts again, as in the original."""

    def __init__(self, rows: np.ndarray, randomize: bool) -> None:
        self.rows, self.randomize, self.cursor = rows, randomize, len(rows)

    def draw(self, count: int) -> np.ndarray:
        if count < 0:
            return self.rows
        if self.cursor + count >= len(self.rows):
            self.rows, self.cursor = np.random.permutation(self.rows) if self.randomize else self.rows, 0
        self.cursor += count
        return self.rows[self.cursor - count : self.cursor]


class Mujoco_Dset:
    """The steps of a file of demonstrations, as `obs` and `acs`. The first `train_fraction` are the split "train".

    ret_threshold: Leave out episodes whose return is below it.
    traj_limitation: Keep this many episodes, the first to pass `ret_threshold`. None, infinity or a negative
        number keeps all.
    subsample: Keep one step in so many of each episode.
    """

    batch_size = 64  # in an `epoch`

    def __init__(
        self,
        expert_path: Location,
        ret_threshold: float | None = None,
        traj_limitation: float | None = None,
        *,
        subsample: int = 1,
        train_fraction: float = 0.7,
        randomize: bool = True,
    ) -> None:
        self._source, self._randomize = expert_path, randomize
        episodes = _chosen(
            [own for own in self._read() if len(own.observations)], ret_threshold, traj_limitation, expert_path
        )
        stride = self.subsample = check.count("subsample", subsample)
        table = as_table([_thinned(episode, index, stride) for index, episode in enumerate(episodes)])
        self.obs, self.acs, self.rets = table["obs"], table.get("actions"), table["episode_returns"]
        self.episode_starts, self.motions = table["episode_starts"], [episode.motion for episode in episodes]
        self._parts = episodes[0].parts
        self.num_traj, self.num_transition = len(self.rets), len(self.obs)
        self.avg_ret, self.std_ret = float(self.rets.mean()), float(self.rets.std())
        rows = np.arange(len(self.obs))
        cut = max(1, int(len(rows) * check.share("train_fraction", train_fraction)))
        splits = {None: rows, "train": self._order_before_split(rows)[:cut]}
        splits["val"] = np.setdiff1d(rows, splits["train"])
        self._samplers = {split: _Sampler(own, check.switch("randomize", randomize)) for split, own in splits.items()}

    def _read(self) -> list[Episode]:
        return read_demonstrations(self._source)

    def _order_before_split(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def log_info(self) -> None:
        returns = "" if math.isnan(self.avg_ret) else f", which average {self.avg_ret:.2f} +/- {self.std_ret:.2f}"
        logger.info(f"The demonstrations are {self.num_transition} steps of {self.num_traj} episodes{returns}.")

    def get_next_batch_of(self, batch_size: int, split: str | None = None) -> Batch:
        """Observations and actions from all steps, or the split "train" or "val". A negative size gives all of it."""
        rows = self._samplers[check.one_of("split", split, self._samplers)].draw(batch_size)
        return self.obs[rows], None if self.acs is None else self.acs[rows]

    def get_next_batch(self, batch_size: int, split: str | None = None) -> Batch:
        return self.get_next_batch_of(batch_size, split)

    def epoch(self) -> Iterator[Batch]:
        """The split "train" once, in batches of which the last may be smaller."""
        observations, actions = self.get_next_batch_of(-1, "train")
        order = np.random.permutation(len(observations)) if self._randomize else np.arange(len(observations))
        for rows in np.split(order, range(self.batch_size, len(order), self.batch_size)):
            yield observations[rows], None if actions is None else actions[rows]

    def fit(self, env: VecEnv, needs_actions: bool) -> None:
        """Give the steps the shapes of a task's spaces, or refuse them."""
        if self._parts and (space := env.map_envs(flattened_dict, 0)[0] if hasattr(env, "map_envs") else None):
            self.obs, self._parts = self._flattened_as(space, self._parts), None
        self.obs = self._fitted("observations", self.obs, as_gymnasium(env.observation_space))
        if needs_actions and self.acs is None:
            raise UsageError(f"{self._source} has no actions. Only GAIL with state_only=True can learn from it.")
        if needs_actions:
            self.acs = self._fitted("actions", self.acs, as_gymnasium(env.action_space))

    def _flattened_as(self, space: spaces.Dict, parts: Mapping[str, tuple[int, ...]]) -> np.ndarray:
        """In the task's own order of keys, and with its discrete parts one-hot."""
        for key, part in leaves_by_key(space_nest(space)).items():
            if parts.get(key) != part.shape:
                found = ", ".join(f"{name} {shape}" for name, shape in parts.items())
                raise UsageError(
                    f"The observations in {self._source} lack the task's {key!r} of shape {part.shape}. They have "
                    f"{found}. Use the task that they were recorded on."
                )
        columns = np.split(self.obs, np.cumsum(list(map(math.prod, parts.values())))[:-1], axis=1)
        named = {f"/{key}": own.reshape(-1, *shape) for (key, shape), own in zip(parts.items(), columns, strict=True)}
        nest = nest_from_leaves(space_nest(space), named, "")
        return np.asarray(
            as_flattened(space, map_nest(lambda own, part: own.astype(part.dtype), nest, space_nest(space)))
        )

    def _fitted(self, name: str, values: Any, space: spaces.Space) -> np.ndarray:
        def without_ones(shape: Sequence[int]) -> list[int]:
            return [size for size in shape if size != 1]

        refuse_mask(space, "imitation")
        if space.shape is None:
            raise UsageError(
                f"Demonstrations hold one array of {name}, but the task has {short_name(space)}. Flatten it."
            )
        if without_ones(values.shape[1:]) != without_ones(space.shape):
            raise UsageError(
                f"The {name} in {self._source} have shape {values.shape[1:]}, but the task's have shape {space.shape}: "
                f"{short_name(space)}. Use the task that they were recorded on."
            )
        values = values.reshape(len(values), *space.shape)
        if isinstance(space, spaces.Box):
            return values
        whole = values.astype(space.dtype)
        if (whole != values).any() or not all(row in space for row in np.unique(whole, axis=0)):
            raise UsageError(
                f"The {name} in {self._source} are from {values.min():g} to {values.max():g}, which are not all of "
                f"the task's {short_name(space)}. Use the task that they were recorded on."
            )
        return whole

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self._samplers[None].rows, "cursor": self._samplers[None].cursor}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self._samplers[None]).update(state)


def _chosen(episodes: list[Episode], threshold: float | None, limit: float | None, source: object) -> list[Episode]:
    if threshold is not None and check.number("ret_threshold", threshold) > -math.inf:
        best = max((episode.score for episode in episodes), default=math.nan)
        episodes = [episode for episode in episodes if episode.score >= threshold]
        if not episodes:
            found = "records no returns" if math.isnan(best) else f"has none above {best:g}"
            raise UsageError(f"ret_threshold={threshold:g} leaves no episodes, since {source} {found}. Lower it.")
    if limit is None or not 0 <= check.number("traj_limitation", limit) < math.inf:
        return episodes
    if limit == 0:
        raise UsageError("traj_limitation=0 leaves no episodes. Leave it out to keep all.")
    return episodes[: check.count("traj_limitation", limit)]


def _thinned(episode: Episode, index: int, stride: int) -> Episode:
    """Each episode starts at another offset, so that the steps that are kept do not all fall at the same times."""
    steps = slice(index % min(stride, len(episode.observations) or 1), None, stride)
    actions = None if episode.actions is None else episode.actions[steps]
    return Episode(episode.observations[steps], actions, None, episode.score)

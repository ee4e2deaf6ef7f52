"""Growing the hybrid model from rollouts, and crediting their steps to options in hindsight."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.hybrid import svm
from baselines_repro.core.hybrid.discovery import SHORTEST_PIECE, UNKNOWN, Gaussians, discover
from baselines_repro.core.hybrid.model import GOAL, HybridModel, ranked
from baselines_repro.core.hybrid.rollouts import Rollouts
from baselines_repro.core.settings import BaseConfig, setting

ModeFunction = Callable[[np.ndarray], int]
_STATES_IN_SEARCH = 90  # of each mode
_LEVELS = np.linspace(0, 1, 65)  # of the quantiles


def _entries(name: str, value: object) -> tuple[int, ...]:
    entries = value if isinstance(value, list | tuple | np.ndarray | range) else [value]
    position = tuple(check.count(f"Each entry of {name}", entry, least=0) for entry in entries)
    if not position or len(set(position)) < len(position):
        raise UsageError(f"{name} must name entries of the observation, each once, not {value!r}.")
    return position


def _count(least: int, most: float) -> check.Check:
    return functools.partial(check.count, least=least, most=most)


@dataclasses.dataclass(frozen=True, kw_only=True)
class FitConfig(BaseConfig):
    position: Sequence[int] = setting(
        _entries, "The classifiers see these entries of an observation, which must decide the contact.", (0, 1)
    )
    max_options: int = setting(_count(1, 100), "With this many options, a new mode displaces the newest switch.", 9)
    mode_memory: int = setting(_count(svm.FOLDS, 1e6), "This many of each mode's latest states are kept.", 2500)
    svm_states: int = setting(_count(svm.FOLDS, 1e4), "The classifiers are fitted to this many states a mode.", 300)
    search_values: int = setting(_count(2, 30), "The SVMs' grid search tries this many values of C and of gamma.", 10)
    least_force: float = setting(
        functools.partial(check.number, least=1e-12), "Mode discovery ignores forces far below this.", 0.01
    )

    def check_observations(self, size: int) -> None:
        if max(self.position) >= size:
            raise UsageError(
                f"position is {list(self.position)}, but an observation has only {size} numbers. "
                "Set it to the entries, from 0, that say where the contacts are."
            )


class Modeller:
    """Without `modes`, it discovers them."""

    def __init__(self, settings: FitConfig, modes: ModeFunction | None = None) -> None:
        svm.sklearn("svm")  # If that is missing, the user hears of it before the first rollout.
        self.settings, self.modes = settings, modes
        self.model = HybridModel.first(settings.position, settings.max_options)
        self._discovered: Gaussians | None = None
        self._memory: dict[int, np.ndarray] = {}  # a mode -> rows of a position and then the next state's mode
        self._svm_settings: dict[str, float] = {}

    def fit(self, rollouts: Rollouts) -> np.ndarray:
        """Refit the model, and return the option to which each step is credited."""
        self.settings.check_observations(rollouts.observations.shape[1])
        labels, episodes = self._labels(rollouts), rollouts.episode_starts.cumsum()
        # An arrival begins a long piece, whose episode's last long piece was of another mode.
        firsts, lengths = rollouts.pieces(labels)
        firsts = firsts[(lengths >= SHORTEST_PIECE) & (labels[firsts] != UNKNOWN)]
        is_first = np.diff(episodes[firsts], prepend=0) != 0
        is_switch = ~is_first & (np.diff(labels[firsts], prepend=0) != 0)
        arrivals = firsts[is_first | is_switch]
        self._grow(labels[arrivals], np.column_stack([np.roll(labels[firsts], 1), labels[firsts]])[is_switch])

        labels[~np.isin(labels, [*self._memory, *labels[arrivals]])] = UNKNOWN
        self._refit(rollouts, labels)

        unknown = labels == UNKNOWN
        labels[unknown] = self.model.mode_of(rollouts.observations[unknown])
        ahead = np.searchsorted(arrivals, np.arange(len(labels)), side="right")
        goes_on = np.append(episodes[arrivals], 0)[ahead] == episodes
        return self._option_table()[labels, np.where(goes_on, np.append(labels[arrivals], GOAL)[ahead], GOAL)]

    def _labels(self, rollouts: Rollouts) -> np.ndarray:
        settings = self.settings
        if self.modes is None:
            labels, self._discovered = discover(rollouts, self._discovered, settings.max_options, settings.least_force)
            return labels
        return np.array([self._checked(self.modes(row), row) for row in rollouts.observations.copy()])

    def _checked(self, mode: object, observation: np.ndarray) -> int:
        mode = mode.item() if isinstance(mode, np.ndarray | np.generic) and mode.size == 1 else mode
        if not (isinstance(mode, Real) and mode in range(self.settings.max_options)):
            raise UsageError(
                f"The modes function gave {mode!r:.80} for the observation {observation}. It must give a whole number "
                f"from 0 to {self.settings.max_options - 1}; for more modes, raise max_options."
            )
        return int(mode)  # type: ignore[call-overload]

    def _grow(self, modes: np.ndarray, switches: np.ndarray) -> None:
        options, seen = self.model.options.tolist(), self.model.switches.copy()
        seen[tuple(switches.T)] = True
        for mode in np.unique(modes).tolist():
            if [mode, GOAL] in options:
                continue
            if len(options) < self.settings.max_options:
                options.append([mode, GOAL])
            else:  # A mode cannot do without an option, so it takes the place of the newest switch's.
                options[max(index for index, edge in enumerate(options) if edge[1] != GOAL)] = [mode, GOAL]
        edges, counts = np.unique(switches, axis=0, return_counts=True)
        options += [edge for edge in edges[np.argsort(-counts)].tolist() if edge[0] < edge[1] and edge not in options]
        offered = np.array(options[: self.settings.max_options])
        self.model = dataclasses.replace(self.model, switches=seen, options=offered)

    def _option_table(self) -> np.ndarray:
        """[a mode, the mode or GOAL that came next] -> that edge's option, or failing that the one to the goal."""
        table = np.zeros((self.settings.max_options, self.settings.max_options + 1), int)
        for option in np.argsort(self.model.options[:, 1]):
            origin, target = self.model.options[option]
            table[origin, slice(None) if target == GOAL else target] = option
        return table

    def _refit(self, rollouts: Rollouts, labels: np.ndarray) -> None:
        settings, had = self.settings, len(self._memory)
        following = np.where(np.roll(rollouts.episode_starts, -1), labels, np.roll(labels, -1))
        following = np.where(following == UNKNOWN, labels, following)
        rows = np.column_stack([rollouts.observations[:, settings.position], following])
        for mode in np.unique(labels[labels != UNKNOWN]).tolist():
            kept = self._memory.get(mode, rows[:0])
            self._memory[mode] = np.concatenate([kept, rows[labels == mode]])[-settings.mode_memory :]
        if not self._memory:
            return
        positions, modes, next_modes = self._sample(settings.svm_states)
        knots = np.quantile(positions, _LEVELS, axis=0).T
        if len(self._memory) > max(had, 1):
            few, their_modes, _ = self._sample(min(settings.svm_states, _STATES_IN_SEARCH))
            self._svm_settings = svm.search(ranked(few, knots), their_modes, settings.search_values)
        current, after = (
            svm.fit_classifier(ranked(positions, knots), own, settings.max_options, self._svm_settings)
            for own in (modes, next_modes)
        )
        self.model = dataclasses.replace(self.model, knots=knots, current=current, following=after)

    def _sample(self, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Up to so many positions of each mode, with their modes and the next ones."""
        drawn = [np.random.default_rng(0).permutation(rows)[:most] for rows in self._memory.values()]
        rows = np.concatenate(drawn)
        return rows[:, :-1], np.repeat(list(self._memory), list(map(len, drawn))), rows[:, -1].astype(int)

    def describe(self) -> dict[str, Any]:
        """What a later fit needs besides the model, so that the modes keep their numbers."""
        discovered = self._discovered and self._discovered._asdict()
        return {"settings": vars(self.settings), "supplied": self.modes is not None, "discovered": discovered}

    def go_on_from(self, model: HybridModel, saved: Mapping[str, Any], source: object) -> None:
        """The next fit keeps the modes and options, and makes the classifiers from its own rollouts alone."""
        if saved["supplied"] != (self.modes is not None):
            how = "supplied. Name their function again with" if saved["supplied"] else "discovered. Leave out"
            raise UsageError(f"The modes of {source} were {how} --modes.")
        for name, own in (("position", tuple(model.position.tolist())), ("max_options", len(model.switches))):
            if own != getattr(self.settings, name):
                raise UsageError(f"{source} was trained with {name}={own}. Give that setting again.")
        self.model, self._discovered = model, saved["discovered"] and Gaussians(**saved["discovered"])
        self._memory = {}

    def state_dict(self) -> dict[str, Any]:
        return self.describe() | {"model": self.model.describe(), "memory": self._memory, "svm": self._svm_settings}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.go_on_from(HybridModel.from_description(state["model"]), state, "the checkpoint")
        self._memory, self._svm_settings = dict(state["memory"]), state["svm"]

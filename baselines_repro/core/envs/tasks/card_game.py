"""A game of tricks in which most actions are illegal at any moment, to show action masks."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import MASK_KEY

_SUITS, _RANKS, _TRICKS = 4, 6, 5
_CARDS = _SUITS * _RANKS


class CardGame(gymnasium.Env):
    """The dealer leads five cards in turn. You answer each with one from your hand, and follow suit if you can.

    A higher card of the suit that was led takes the trick, for a reward of 1. Hands are dealt so that all five tricks
    can be taken, which needs the lowest card that wins each time. An illegal card costs 1 and ends the game.

    masked: whether the observation has the `action_mask`. Without it the rules must be learnt too.
    """

    metadata = {"render_modes": ["human", "ansi"], "render_fps": 1}  # noqa: RUF012
    saved_attributes = ("hand", "leads")

    def __init__(self, masked: bool = True, render_mode: str | None = None) -> None:
        self.masked, self.render_mode = check.switch("masked", masked), render_mode
        parts = {"hand": spaces.MultiBinary(_CARDS), "led": spaces.MultiBinary(_CARDS)}
        self.observation_space = spaces.Dict(parts | ({MASK_KEY: spaces.MultiBinary(_CARDS)} if masked else {}))
        self.action_space = spaces.Discrete(_CARDS)
        self.hand, self.leads = np.zeros(_CARDS, np.int8), list[int]()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        suits = self.np_random.permuted(np.arange(_CARDS).reshape(_SUITS, _RANKS), axis=1)
        pairs = np.sort(self.np_random.permutation(suits.reshape(-1, 2))[:_TRICKS])
        self.leads, self.hand = pairs[:, 0].tolist(), _marked(pairs[:, 1])
        return self._observe(), {}

    def step(self, action: int) -> Any:
        if not self.leads:
            raise UsageError("The game is over. Call reset to deal again.")
        card, led = int(action), self.leads[0]
        if not self._legal()[card]:
            self.leads = []
            return self._observe(), -1.0, True, False, {"illegal": True}
        self.hand[card], self.leads = 0, self.leads[1:]
        wins = card > led and card // _RANKS == led // _RANKS
        return self._observe(), float(wins), not self.leads, False, {"illegal": False}

    def _legal(self) -> np.ndarray:
        if not self.leads:
            return np.zeros_like(self.hand)
        following = self.hand * (np.arange(_CARDS) // _RANKS == self.leads[0] // _RANKS)
        return following if following.any() else self.hand.copy()

    def _observe(self) -> dict[str, np.ndarray]:
        seen = {"hand": self.hand.copy(), "led": _marked(self.leads[:1])}
        return seen | {MASK_KEY: self._legal()} if self.masked else seen

    def render(self) -> Any:
        text = f"led: {_named(self.leads[:1])}  hand: {_named(np.flatnonzero(self.hand))}"
        return print(text) if self.render_mode == "human" else text


def _marked(cards: np.ndarray | list[int]) -> np.ndarray:
    marks = np.zeros(_CARDS, np.int8)
    marks[cards] = 1
    return marks


def _named(cards: np.ndarray | list[int]) -> str:
    return " ".join(f"{card % _RANKS + 1}{'CDHS'[card // _RANKS]}" for card in cards)

"""Learn tic-tac-toe by self-play alone, and then meet a random player: `python tic_tac_toe.py [SEED [GAMES]]`."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from baselines_repro import Agent

LINES = np.array([(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)])
GAMES, GAMES_PER_COPY, TEST_GAMES = 15_000, 1000, 2000


def play(players: Sequence[Any]) -> int | None:
    """One game. Returns the winner's seat, or None for a draw."""
    marks = np.zeros((2, 9), np.int8)
    for turn in range(9):
        seat, other = turn % 2, 1 - turn % 2
        square = players[seat].act(marks[[seat, other]].ravel(), mask=marks.sum(axis=0) == 0)  # Its own marks first.
        marks[seat, square] = 1
        won = bool(marks[seat, LINES].all(axis=1).any())
        if won or turn == 8:
            players[seat].observe(+int(won), terminal=True)
            players[other].observe(-int(won), terminal=True)  # This goes to the move that allowed it.
            return seat if won else None
        players[seat].observe(0, terminal=False)
    return None


def train(seed: int, games: int) -> Agent:
    """Half of the games are against its present self. The rest are against its past, so that it forgets nothing."""
    agent = Agent(spaces.MultiBinary(18), spaces.Discrete(9), seed=seed, lr=2e-3, ent_coef=0.1, activation="relu")
    twin, past, generator = agent.clone(), [], np.random.default_rng(seed)
    for game in range(games):
        if game % GAMES_PER_COPY == 0:
            past.append(agent.clone(frozen=True))
        opponent = twin if generator.random() < 0.5 else past[generator.integers(len(past))]
        play([agent, opponent] if game % 2 else [opponent, agent])
    return agent


class Tester:
    """Plays an agent's likeliest move, or with no agent a random one."""

    def __init__(self, agent: Agent | None = None) -> None:
        self.agent, self.generator = agent, np.random.default_rng(0)

    def act(self, board: np.ndarray, mask: np.ndarray) -> int:
        if self.agent:
            return self.agent.act(board, mask, deterministic=True)
        return self.generator.choice(np.flatnonzero(mask))

    def observe(self, reward: float, terminal: bool) -> None:
        pass


def against_random(agent: Agent) -> dict[str, float]:
    """The shares of games that it wins, draws and loses, moving first in half of them."""
    ours, random, results = Tester(agent), Tester(), Counter[str]()
    for game in range(TEST_GAMES):
        winner = play([random, ours] if game % 2 else [ours, random])
        results["draws" if winner is None else "wins" if winner == game % 2 else "loses"] += 1
    return {result: results[result] / TEST_GAMES for result in ("wins", "draws", "loses")}


def main(seed: int = 0, games: int = GAMES) -> dict[str, float]:
    agent = train(seed, games)
    agent.save("tic_tac_toe.zip")
    shares = against_random(agent)
    print(f"After {games:,} games, against a random player it " + ", ".join(f"{k} {v:.1%}" for k, v in shares.items()))
    return shares


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

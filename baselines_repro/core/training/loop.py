"""The one training loop. It steps the environments, and knows no algorithm."""

import random
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from baselines_repro.core import originals, run_context
from baselines_repro.core.acting.policy import for_env
from baselines_repro.core.envs import wrapper_statistics
from baselines_repro.core.envs.mujoco.physics import stop_profiling_clock
from baselines_repro.core.envs.outputs import check_whole
from baselines_repro.core.envs.vector.base import VecEnv, VecStep, vec_layers
from baselines_repro.core.envs.vector.normalize import VecNormalize
from baselines_repro.core.envs.vector.observers import is_monitored
from baselines_repro.core.experience.episode_stats import RECENT_EPISODES, EpisodeLog
from baselines_repro.core.launch import launched_rank, sparing_other_ranks
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import Nest, leaves, map_nest
from baselines_repro.core.overrides import is_stock
from baselines_repro.core.spaces import as_gymnasium, space_nest
from baselines_repro.core.training import finite
from baselines_repro.core.training.attaching import attached_hooks
from baselines_repro.core.training.normalizer_sync import NormalizerSync


class Actor(Protocol):
    """What it takes to step environments. One that never learns from their rewards sets `is_rewarded` to False."""

    def begin(self, steps: int, num_envs: int) -> None: ...

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray: ...

    def observe(self, step: VecStep) -> None: ...


class Agent:
    """An algorithm, as the loop sees it."""

    ranks: Ranks
    steps_per_update = 1  # of each environment

    def begin(self, steps: int, num_envs: int) -> None:
        """A rollout of so many steps is about to be taken."""

    def act(self, observations: Nest, starts: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def observe(self, step: VecStep) -> None:
        raise NotImplementedError

    def collect_fast(self, env_runner: "EnvRunner", steps: int) -> int:
        """Take up to this many steps by a faster way than `act` and `observe`, if there is one. Returns how many."""
        return 0

    def collect_by_runner(self, loop: "Loop") -> bool:
        """Have a user's own runner take the whole rollout, if there is one. Returns whether it did."""
        return False

    def update(self, observations: Nest, starts: np.ndarray, remaining: float) -> dict[str, float]:
        """Learn from the steps just taken, which led to `observations`, with a share of the run `remaining`."""
        raise NotImplementedError

    def abandon_episodes(self) -> None:
        """The episodes under way could not be restored, so the next steps are not part of them."""

    def state_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def load_state_dict(self, state: dict[str, Any]) -> None:
        raise NotImplementedError


class Hook:
    """Anything that happens around training: logging, saving, callbacks. A step pays only for those with `on_step`."""

    def on_start(self, loop: "Loop") -> None: ...

    def on_rollout_start(self, loop: "Loop") -> None: ...

    def on_step(self, loop: "Loop", actions: np.ndarray, step: VecStep) -> None: ...

    def on_rollout_end(self, loop: "Loop") -> None: ...

    def on_update(self, loop: "Loop", stats: Mapping[str, float]) -> None: ...

    def on_end(self, loop: "Loop") -> None: ...

    def on_episodes_abandoned(self, loop: "Loop") -> None: ...

    def on_report(self, loop: "Loop", scalars: Mapping[str, float]) -> None: ...

    def state_dict(self) -> dict[str, Any]:
        """Whatever the hook remembers that the result of the run depends on."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None: ...


_EVENTS = tuple(name for name in vars(Hook) if name.startswith("on_"))


class EnvRunner(EpisodeLog):
    """A vector environment in mid-run, with its latest observations."""

    def __init__(self, env: VecEnv) -> None:
        super().__init__(env.num_envs, is_monitored(env))
        self.env = env
        self.steps = 0  # over all its environments
        normalizers = [layer for layer in vec_layers(env) if isinstance(layer, VecNormalize)]
        self._normalizer = normalizers[-1] if normalizers else None
        self._action_space, self._observation_space = map(as_gymnasium, (env.action_space, env.observation_space))
        # Our own batches have checked their observations, but a wrapper around one may have changed them since.
        has_integers = any(
            np.issubdtype(part.dtype, np.integer) for part in leaves(space_nest(self._observation_space))
        )
        self._checks_integers = has_integers and not hasattr(type(env), "map_envs")
        self.restart()

    def restart(self) -> None:
        self.observations: Nest = self.env.reset()
        finite.check_step(self.steps, self.observations)
        if self._counter:
            self._counter.abandon()
        # As in the originals, the first observation is not marked as a start: the recurrent state is fresh anyway.
        self.starts = np.zeros(self.env.num_envs, bool)

    def advance(self, actor: Actor, steps: int) -> Iterator[tuple[np.ndarray, VecStep]]:
        """Take the steps, yielding after each."""
        env, num_envs, is_rewarded = self.env, self.env.num_envs, getattr(actor, "is_rewarded", True)
        for _ in range(steps):
            if self._checks_integers:
                check_whole(self._observation_space, self.observations)
            actions = actor.act(self.observations, self.starts)
            if not originals.in_force():  # Baselines left it to the task to clip them, and its scores depend on that.
                actions = for_env(actions, self._action_space)
            self.observations, rewards, self.starts, infos = step = env.step(actions)
            finite.check_step(self.steps + num_envs, self.observations, rewards if is_rewarded else 0.0, actions)
            actor.observe(step)
            self.steps += num_envs
            for index, info in enumerate(infos):
                if "episode" in info:
                    self.note_episode(info["episode"], self.starts[index], index)
            if self._counter:
                earned = getattr(self._normalizer, "old_rews", rewards)
                self._keep_counted(self._counter.add_step(earned, self.starts))
            yield actions, step

    def note_rollout(self, steps: int, episodes: Sequence[dict[str, Any]]) -> None:
        """Count what another runner has done with the same environments."""
        self.steps, self.new_episodes = self.steps + steps, []
        self._keep(episodes)

    def begin(self, actor: Actor, steps: int) -> None:
        self.new_episodes = []
        actor.begin(steps, self.env.num_envs)

    def run(self, actor: Actor, steps: int) -> None:
        self.begin(actor, steps)
        deque(self.advance(actor, steps), maxlen=0)

    def state_dict(self) -> dict[str, Any]:
        return {
            "env": self.env.state_dict(),
            "wrapper_statistics": wrapper_statistics.of_batch(self.env),
            "observations": map_nest(np.array, self.observations),
            "starts": np.array(self.starts),
            "steps": self.steps,
            "episodes": list(self.episodes),
            "under_way": self._counter and self._counter.under_way.T[::-1].copy(),  # Returns, then lengths.
        }

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        """Whether the episodes go on. Otherwise they restart."""
        self.steps = state["steps"]
        self.episodes = deque(state["episodes"], maxlen=RECENT_EPISODES)
        if is_exact := self.env.load_state_dict(state["env"]):
            self.observations, self.starts = state["observations"], state["starts"]
            if self._counter and state.get("under_way") is not None:
                self._counter.under_way[:] = state["under_way"][::-1].T
        else:
            # From the seed that the run began with, every resume would play its first episodes again.
            seeds = np.random.default_rng([np.random.randint(2**31), launched_rank(), self.steps])
            self.env.seed(int(seeds.integers(2**30)))
            self.restart()
            self.starts[:] = True
        wrapper_statistics.restore_batch(state.get("wrapper_statistics", []), self.env)
        return is_exact


class Loop:
    """Alternates rollouts and updates. `save_policy` is the model's `save`, for hooks that are `attached`."""

    def __init__(
        self,
        env_runner: EnvRunner,
        agent: Agent,
        total_updates: int,
        hooks: Sequence[Hook] = (),
        save_policy: Callable[..., object] | None = None,
    ) -> None:
        self.save_policy = save_policy
        self.env_runner = env_runner
        self.agent = agent
        self.total_updates = total_updates
        self._hooks = list(hooks)
        self._listeners = {
            event: [getattr(hook, event) for hook in (*hooks, *attached_hooks()) if not is_stock(hook, Hook, event)]
            for event in _EVENTS
        }
        self.updates = 0
        self.stopped = False
        self.update_seconds = 0.0  # the last rollout and update together
        self._started = time.perf_counter()

    @property
    def batch_size(self) -> int:
        """This rank's steps per update."""
        return self.agent.steps_per_update * self.env_runner.env.num_envs

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    def stop(self) -> None:
        """End the run at once, without learning from an unfinished rollout."""
        self.stopped = True

    def report(self, scalars: Mapping[str, float]) -> None:
        """Pass on what one hook has measured to those that keep a log of their own."""
        self._tell("on_report", scalars)

    def run(self) -> None:
        with sparing_other_ranks(), run_context.using(hooks=()):  # A run inside a callback gets no attached hooks.
            self._started = time.perf_counter()
            normalizer_sync = NormalizerSync.of(self.env_runner.env, self.agent.ranks)
            self._tell("on_start")
            stop_profiling_clock()
            while self.updates < self.total_updates and not self.stopped:
                began = time.perf_counter()
                self._roll_out()
                if normalizer_sync and not self.stopped:
                    self.stopped = not normalizer_sync.after_rollout((self.updates + 1) * self.batch_size)
                if not self.stopped:
                    stats = self._update()
                    self.update_seconds = time.perf_counter() - began
                    self._tell("on_update", stats)
            if normalizer_sync:
                normalizer_sync.finish()
            wrapper_statistics.of_batch(self.env_runner.env)  # The model may be saved after its workers have ended.
            self._tell("on_end")

    def _roll_out(self) -> None:
        self._tell("on_rollout_start")
        if self.stopped:
            return
        if not self.agent.collect_by_runner(self):
            self._take_steps()
        self._tell("on_rollout_end")

    def _take_steps(self) -> None:
        steps, listeners = self.agent.steps_per_update, self._listeners["on_step"]
        self.env_runner.begin(self.agent, steps)
        if not listeners:  # The last step always goes through every layer, which leaves each as it expects to be.
            steps -= self.agent.collect_fast(self.env_runner, steps - 1)
        for actions, step in self.env_runner.advance(self.agent, steps):
            for listener in listeners:
                listener(self, actions, step)
            if self.stopped:
                break

    def _update(self) -> dict[str, float]:
        remaining = 1.0 - self.updates / self.total_updates
        stats = self.agent.update(self.env_runner.observations, self.env_runner.starts, remaining)
        self.updates += 1
        finite.check_losses(self.env_runner.steps, stats)
        return stats

    def _tell(self, event: str, *details: object) -> None:
        for listener in self._listeners[event]:
            listener(self, *details)

    def state_dict(self) -> dict[str, Any]:
        """Everything that the rest of the run depends on. Take it between updates, and write it before the next.

        A replay's arrays are not copied, which could take more memory than there is.
        """
        return {
            "updates": self.updates,
            "seconds": self.elapsed,
            "stream": self.env_runner.state_dict(),
            "agent": self.agent.state_dict(),
            "hooks": [hook.state_dict() for hook in self._hooks],
            # The originals shuffle and sample from these global generators, so we do too.
            "numpy": np.random.get_state(),
            "python": random.getstate(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        """Whether the episodes go on, and so the run goes on exactly."""
        self.updates, self._started = state["updates"], time.perf_counter() - state["seconds"]
        is_exact = self.env_runner.load_state_dict(state["stream"])
        self.agent.load_state_dict(state["agent"])
        for hook, saved in zip(self._hooks, state["hooks"], strict=True):
            hook.load_state_dict(saved)
        if not is_exact:
            self.agent.abandon_episodes()
            self._tell("on_episodes_abandoned")
        np.random.set_state(state["numpy"])
        random.setstate(state["python"])
        return is_exact

"""Evaluation during training. It scores the file that the model would save, so it knows no algorithm."""

import contextlib
import dataclasses
import functools
import io
import math
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import Env

from baselines_repro.core import logger
from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import Location, check_writable, read_archive, replacing
from baselines_repro.core.envs import catalogue, replica, video
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.seeding import check_seed
from baselines_repro.core.spaces import check_spaces_fit
from baselines_repro.core.training import playing, scores
from baselines_repro.core.training.attaching import attached, attached_hooks, offered_to_threads
from baselines_repro.core.training.loop import Hook, Loop
from baselines_repro.core.training.scores import Score

EPISODES, MAX_STEPS = 10, 27_000


class ModelInTraining(NamedTuple):
    env: VecEnv | None
    ranks: Ranks
    save: Callable[[Location], object]


class Evaluation(Hook):
    """Scores whatever learns inside its `with` block, be that a `learn` function or a class, and changes no bit of it.

    env: an id, or a second environment with the first's wrappers. Vector wrappers, such as VecNormalize, are added.
    interval: steps of training, over all ranks. It evaluates after the update that passes each multiple, and the last.
        Cloning takes no steps in the task, so its steps of the optimiser count instead.
    episodes, max_steps: how many each time, and the length at which one is cut short.
    deterministic: whether to take the likeliest action.
    seed: every evaluation starts from it, so all play the same episodes.
    folder: for evaluation.csv, best_policy.zip and videos/. By default, the logger's.
    video: whether to record the first episode of each.
    callback: gets each `Score`, on rank 0, and stops the training by returning False.

    Afterwards, read `scores`, `best` and `best_path`. Steps add up over several calls of `learn`.
    """

    def __init__(
        self,
        env: str | Env | VecEnv,
        interval: int = 10_000,
        episodes: int = EPISODES,
        *,
        max_steps: int = MAX_STEPS,
        deterministic: bool = True,
        seed: int = 0,
        folder: str | os.PathLike[str] | None = None,
        video: bool = False,
        callback: Callable[[Score], bool | None] | None = None,
    ) -> None:
        if not (isinstance(env, str) or hasattr(env, "observation_space")):
            raise UsageError(f"Evaluation needs an environment or a task's id, not {env!r}.")
        if not (callback is None or callable(callback)):
            raise UsageError(f"Evaluation's callback is a function that takes a score, not {callback!r}.")
        self._env, self._callback, self._seed = env, callback, check_seed(seed)
        self._interval, self._episodes = check.count("interval", interval), check.count("episodes", episodes, most=1e9)
        self._max_steps = check.count("max_steps", max_steps)
        self._deterministic, self._video = check.switch("deterministic", deterministic), check.switch("video", video)
        self._given_folder = self._folder = None if folder is None else Path(folder).expanduser()
        self.scores: list[Score] = []
        self._best_policy = b""
        self._earlier_steps = 0
        self._venv: Any = None
        self._training_in: threading.Thread | None = None
        self._open = contextlib.ExitStack()

    @property
    def best(self) -> Score | None:
        return next((score for score in reversed(self.scores) if score.is_best), None)

    @property
    def best_path(self) -> Path | None:
        """The file of the policy that got `best`."""
        return self._file(scores.BEST_POLICY) if self.best else None

    def __enter__(self) -> Self:
        if self._video:
            video.prepare_to_render()
        self._open.enter_context(attached(self))
        self._open.enter_context(offered_to_threads(self))
        return self

    def __exit__(self, *exception: object) -> None:
        self._venv = self._training_in = None
        with playing.own_global_generators(self._seed):
            self._open.close()

    def on_start(self, loop: Loop) -> None:
        if loop.save_policy is None:
            raise UsageError("Evaluation scores the policy as it would be saved, but this model has no save method.")

        def save(file: Location) -> None:
            assert loop.save_policy  # It is read anew, since a later hook may put another in its place.
            loop.save_policy(file)

        self._begin(ModelInTraining(loop.env_runner.env, loop.agent.ranks, save))

    def _begin(self, model: ModelInTraining) -> None:
        """Whatever would go wrong at the first evaluation does so now."""
        if (other := self._training_in) and other is not threading.current_thread() and other.is_alive():
            raise UsageError("Two threads are training inside one Evaluation. Open one inside each thread instead.")
        if model.env is None:
            raise UsageError("Evaluation needs to know the task that is learnt. Give the model an environment first.")
        self._model, self._training_in, ranks = model, threading.current_thread(), model.ranks
        folder = self._given_folder or Path(logger.get_dir() or ".")
        is_apart = ranks.size == 1 and launched_rank() > 0  # So its model is not that of the job's first rank.
        self._folder = ranks.broadcast(folder / f"rank{launched_rank():03d}" if is_apart else folder)
        if ranks.rank:
            return
        check_writable(self._file(scores.BEST_POLICY), "Evaluation's folder")
        with playing.own_global_generators(self._seed):
            policy = self._snapshot()[1]
            if self._venv is None:
                self._venv = self._make_env(policy)
            replica.refuse_same(self._venv, model.env)
            self._env_for(policy)
        if self._video and getattr(self._venv, "spec", None):
            video.check_can_render(catalogue.family_of(self._venv.spec))

    def on_update(self, loop: Loop, stats: Mapping[str, float]) -> None:
        if self._steps(loop) % self._interval < loop.batch_size * loop.agent.ranks.size:
            self._evaluate_in(loop)

    def on_end(self, loop: Loop) -> None:
        was_stopped = any(loop.agent.ranks.gather(loop.stopped))
        if not was_stopped and self._steps(loop) > (self.scores[-1].steps if self.scores else 0):
            self._evaluate_in(loop)
        self._earlier_steps, self._training_in = self._steps(loop), None

    def _evaluate_in(self, loop: Loop) -> None:
        if not self._evaluate(self._steps(loop), loop.report):
            loop.stop()

    def _steps(self, loop: Loop) -> int:
        return self._earlier_steps + loop.updates * loop.batch_size * loop.agent.ranks.size

    def _file(self, name: str) -> Path:
        assert self._folder is not None
        return self._folder / name

    def _make_env(self, policy: SavedPolicy) -> VecEnv:
        if not isinstance(self._env, str):
            return as_vec_env(self._env)
        venv = replica.from_id(catalogue.current_id(self._env, logger.info), policy._recipe)
        return self._open.enter_context(contextlib.closing(venv))

    def _env_for(self, policy: SavedPolicy) -> VecEnv:
        venv = replica.as_in_training(self._venv, policy._recipe, policy._normalizer)
        check_spaces_fit(policy, venv, "the evaluation environment")
        return venv

    def _snapshot(self) -> tuple[bytes, SavedPolicy]:
        self._model.save(file := io.BytesIO())
        contents = read_archive(io.BytesIO(file.getvalue()))
        if contents["acting"]["kind"] == "unavailable":
            raise UsageError(
                f"Evaluation acts from a saved copy of the network, but this one uses {contents['acting']['because']}, "
                "which cannot be saved. Train without it, or call the model from a callback."
            )
        return file.getvalue(), SavedPolicy(contents, self._seed)

    def _evaluate(self, steps: int, report: Callable[[Mapping[str, float]], None] | None = None) -> bool:
        """Whether training is to go on."""
        ranks, goes_on = self._model.ranks, None
        if ranks.rank == 0:
            self._score(steps)
            if report:
                report(scores.scalars(self.scores[-1]))
            goes_on = self._callback and self._callback(self.scores[-1])
        score, stops = ranks.broadcast((self.scores[-1:], not (goes_on is None or goes_on)))
        if ranks.rank:
            self.scores += score
        return not stops

    def _score(self, steps: int) -> None:
        with playing.own_global_generators(self._seed):
            saved, policy = self._snapshot()
            returns, lengths, successes, were_cut = map(list, zip(*self._play(policy, steps), strict=True))
        # Some tasks speak of success only when it comes.
        success_rate = None if set(successes) == {None} else successes.count(True) / len(successes)
        is_best = bool(np.mean(returns) > (self.best.mean_return if self.best else -math.inf))
        self.scores.append(score := Score(steps, returns, lengths, success_rate, is_best))
        if is_best:
            self._keep(saved)
        scores.write_log(self._file(""), self.scores)
        cut_short = f" {sum(were_cut)} were cut short at {self._max_steps} steps." if any(were_cut) else ""
        logger.info(scores.in_words(score) + cut_short)
        for output in scores.tensorboard_outputs():
            output.write_scalars(scores.scalars(score), score.steps)

    def _play(self, policy: SavedPolicy, steps: int) -> list[playing.Episode]:
        venv, show = self._env_for(policy), None
        playing.seed_everything(venv, self._seed)
        with contextlib.ExitStack() as stack:
            if self._video:
                writer = video.VideoWriter(self._file(f"videos/evaluation-{steps:010d}.mp4"), video.frame_rate(venv))
                show = functools.partial(_record, venv, stack.enter_context(contextlib.closing(writer)))
            predict = functools.partial(policy._policy.predict, deterministic=self._deterministic)
            return playing.play(predict, venv, self._episodes, self._max_steps, show)

    def _keep(self, policy: bytes) -> None:
        self._best_policy = policy
        with replacing(self._file(scores.BEST_POLICY)) as file:
            file.write(policy)

    def state_dict(self) -> dict[str, Any]:
        best_policy = np.frombuffer(self._best_policy, np.uint8)
        return {"scores": [dataclasses.asdict(score) for score in self.scores], "best_policy": best_policy}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """It puts the files back as they were, on the rank that wrote them."""
        self.scores = [Score(**score) for score in state["scores"]]
        if len(state["best_policy"]):
            self._keep(state["best_policy"].tobytes())
            scores.write_log(self._file(""), self.scores)
        for output in scores.tensorboard_outputs():  # It has just dropped all that came after the logger's last row.
            for score in self.scores:
                if score.steps > output.step:
                    output.write_scalars(scores.scalars(score), score.steps)


def evaluate_cloning(model: ModelInTraining, rounds: Iterable[int], is_warm_start: bool = False) -> None:
    """Score cloning, which has no Loop. `rounds` trains as it is iterated over, and yields its steps so far.

    A warm start is left to the training that follows it, whose steps are those of the task.
    """
    evaluations = [hook for hook in attached_hooks() if isinstance(hook, Evaluation) and not is_warm_start]
    for evaluation in evaluations:
        evaluation._begin(model)
    done, goes_on = 0, True
    for steps in rounds:
        for own in evaluations:
            own._earlier_steps += steps - done
            if own._earlier_steps % own._interval < steps - done:
                goes_on &= own._evaluate(own._earlier_steps)
        done = steps
        if not goes_on:
            break
    for own in evaluations:
        if goes_on and own._earlier_steps > (own.scores[-1].steps if own.scores else 0):
            own._evaluate(own._earlier_steps)
        own._training_in = None


def _record(venv: VecEnv, writer: video.VideoWriter) -> None:
    try:
        frame = venv.env_method("render", "rgb_array", indices=0)[0]
    except NotImplementedError:
        frame = None
    if np.ndim(frame) != 3:
        raise UsageError("A video needs a task whose render method returns an RGB picture. Evaluate without video.")
    writer.add(frame)

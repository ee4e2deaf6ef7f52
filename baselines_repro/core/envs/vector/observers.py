"""Vector wrappers that watch the steps go by and change nothing."""

import os
import time
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

from baselines_repro.core.envs.adapter import layers
from baselines_repro.core.envs.vector.base import Actions, VecEnv, VecEnvWrapper, VecStep, vec_layers
from baselines_repro.core.envs.video import VideoWriter, frame_rate
from baselines_repro.core.envs.wrappers.monitor import Monitor, ResultsWriter
from baselines_repro.core.nests import Nest, leaves


class VecObserver(VecEnvWrapper):
    """A policy acts the same with or without one of these, so saved policies do not record them."""

    def reset(self) -> Nest:
        return self.venv.reset()

    def step_wait(self) -> VecStep:
        return self.venv.step_wait()


def keeps_final_observations(venv: VecEnv) -> bool:
    """A user's own vector wrapper would pass on those of the layer below it, unprocessed."""
    return all("final_observations" in dir(layer) or isinstance(layer, VecObserver) for layer in vec_layers(venv))


def is_monitored(venv: VecEnv) -> bool:
    """Whether one of our monitors is around the batch, or around any of its environments."""
    if any(isinstance(layer, VecMonitor) for layer in vec_layers(venv)):
        return True
    return hasattr(venv, "map_envs") and any(venv.map_envs(has_monitor))


def has_monitor(env: Env) -> bool:
    return any(isinstance(layer, Monitor) for layer in layers(env))


class VecMonitor(VecObserver):
    """A Monitor for a whole batch. With `keep_buf`, `epret_buf` and `eplen_buf` hold that many latest episodes."""

    def __init__(
        self,
        venv: VecEnv,
        filename: str | os.PathLike[str] | None = None,
        keep_buf: int = 0,
        info_keywords: Sequence[str] = (),
    ) -> None:
        super().__init__(venv)
        self.tstart = time.time()
        header = {"t_start": self.tstart, "env_id": getattr(getattr(venv, "spec", None), "id", None)}
        self.results_writer = ResultsWriter(filename, header, info_keywords) if filename else None
        self.info_keywords = info_keywords
        self.epcount = 0
        self.eprets, self.eplens = np.zeros(self.num_envs), np.zeros(self.num_envs, int)
        self.epret_buf: deque[float] = deque(maxlen=keep_buf)
        self.eplen_buf: deque[int] = deque(maxlen=keep_buf)

    def reset(self) -> Nest:
        self.eprets[:] = self.eplens[:] = 0
        return super().reset()

    def step_wait(self) -> VecStep:
        observations, rewards, dones, infos = super().step_wait()
        self.eprets += rewards
        self.eplens += 1
        infos = list(infos)
        for index in np.flatnonzero(dones):
            score, length = float(self.eprets[index]), int(self.eplens[index])
            episode = {"r": score, "l": length, "t": round(time.time() - self.tstart, 6)}
            episode |= {key: infos[index][key] for key in self.info_keywords}
            infos[index] = {**infos[index], "episode": episode}
            self.epret_buf.append(score)
            self.eplen_buf.append(length)
            self.epcount += 1
            self.eprets[index] = self.eplens[index] = 0
            if self.results_writer:
                self.results_writer.write_row(episode)
        return observations, rewards, dones, infos

    def close_extras(self) -> None:
        if self.results_writer:
            self.results_writer.close()

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "returns": self.eprets.copy(), "lengths": self.eplens.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        self.eprets, self.eplens = state["returns"].copy(), state["lengths"].copy()
        return super().load_state_dict(state)


class VecVideoRecorder(VecObserver):
    """Records `video_length` steps as an MP4, from each reset and each step at which the trigger says so."""

    def __init__(
        self,
        venv: VecEnv,
        directory: str | os.PathLike[str],
        record_video_trigger: Callable[[int], bool],
        video_length: int = 200,
    ) -> None:
        super().__init__(venv)
        self.directory = Path(directory)
        self.record_video_trigger = record_video_trigger
        self.video_length = video_length
        self.step_id = 0
        self._video: VideoWriter | None = None

    def _file_name(self) -> str:
        return f"vecenv.video.{os.getpid()}.video{self.step_id:06d}.mp4"

    @property
    def recording(self) -> bool:
        return self._video is not None

    def reset(self) -> Nest:
        observations = super().reset()
        self.start_video_recorder()
        return observations

    def step_wait(self) -> VecStep:
        result = super().step_wait()
        self.step_id += 1
        if self._video is not None:
            self._video.add(self.venv.render("rgb_array"))
            if self._video.frames > self.video_length:
                self.close_video_recorder()
        if self._video is None and self.record_video_trigger(self.step_id):
            self.start_video_recorder()
        return result

    def start_video_recorder(self) -> None:
        self.close_video_recorder()
        self._video = VideoWriter(self.directory / self._file_name(), frame_rate(self.venv))
        self._video.add(self.venv.render("rgb_array"))

    def close_video_recorder(self) -> None:
        if self._video is not None:
            self._video.close()
            self._video = None

    def close_extras(self) -> None:
        self.close_video_recorder()

    def state_dict(self) -> dict[str, Any]:
        """It adds no level of its own, so that a run can be resumed with videos or without."""
        return {**self.venv.state_dict(), "video_step": self.step_id}

    def load_state_dict(self, state: dict[str, Any]) -> bool:
        self.step_id = state.get("video_step", 0)
        return self.venv.load_state_dict(state)


class VecCheckNan(VecObserver):
    """Warns, or raises, when an action, observation or reward is NaN or (with `check_inf`) infinite."""

    def __init__(
        self, venv: VecEnv, raise_exception: bool = False, warn_once: bool = True, check_inf: bool = True
    ) -> None:
        super().__init__(venv)
        self.raise_exception, self.warn_once, self.check_inf = raise_exception, warn_once, check_inf
        self._warned = False

    def reset(self) -> Nest:
        observations = super().reset()
        self._check("environment", observations=observations)
        return observations

    def step_async(self, actions: Actions) -> None:
        self._check("model", actions=actions)
        super().step_async(actions)

    def step_wait(self) -> VecStep:
        result = super().step_wait()
        self._check("environment", observations=result[0], rewards=result[1])
        return result

    def _check(self, source: str, **values: object) -> None:
        tests = {"nan": np.isnan, "inf": np.isinf} if self.check_inf else {"nan": np.isnan}
        faults = [
            f"{fault} in {name}"
            for name, nest in values.items()
            for fault, test in tests.items()
            if any(test(leaf).any() for leaf in leaves(nest))
        ]
        if not faults:
            return
        message = f"The {source} gave {', '.join(faults)}."
        if self.raise_exception:
            raise ValueError(message)
        if not (self.warn_once and self._warned):
            self._warned = True
            warnings.warn(message, UserWarning, stacklevel=2)

"""What the old gym's MuJoCo tasks and its robots have in common: a model's file, and viewers of their `sim`."""

import os
import sys
from pathlib import Path
from typing import Any

from baselines_repro.legacy.gym import error
from baselines_repro.legacy.gym.task import Task
from baselines_repro.legacy.mujoco_py.rendering import MjRenderContext, MjRenderContextOffscreen, MjViewer

DEFAULT_SIZE = 500


def find_model(task: object, model_path: str | os.PathLike, assets: Path) -> str:
    """Projects had their files copied into gym's `assets`, so a bare name is also looked for near the task's class."""
    path = Path(model_path).expanduser()
    home = Path(getattr(sys.modules.get(type(task).__module__), "__file__", None) or "").absolute().parent
    folders = [Path.cwd()] if str(model_path).startswith(".") else [assets, home / "assets", home, Path.cwd()]
    places = list(dict.fromkeys(folder / path for folder in folders))
    if found := next(filter(Path.is_file, places), None):
        return str(found)
    raise OSError(f"The model {model_path} does not exist. It was looked for as {', '.join(map(str, places))}.")


class Simulated(Task):
    sim: Any
    render_mode = None
    _picture_size = (DEFAULT_SIZE, DEFAULT_SIZE)

    def _describe(self, seconds_per_step: float) -> None:
        modes, rate = ["human", "rgb_array", "depth_array"], round(1 / seconds_per_step)
        self.metadata = {"render.modes": modes, "video.frames_per_second": rate, "render_modes": modes}
        self.metadata["render_fps"] = rate

    def _place_camera(self) -> None:
        """Called once for each viewer, which is then `self.viewer`."""

    def _get_viewer(self, mode: str = "human") -> MjRenderContext:
        viewers = vars(self).setdefault("_viewers", {})
        kind = "human" if mode == "human" else "rgb_array"
        if is_new := kind not in viewers:
            viewers[kind] = MjViewer(self.sim) if kind == "human" else MjRenderContextOffscreen(self.sim)
        self.viewer = viewers[kind]
        self.viewer.update_sim(self.sim)
        if is_new:
            self._place_camera()
        return viewers[kind]

    def _view(self, mode: str, width: int | None, height: int | None, camera_id: int | None = None) -> Any:
        if mode not in ("human", "rgb_array", "depth_array"):
            raise error.UnsupportedMode(f"{self} cannot render as {mode!r}. Choose from human, rgb_array, depth_array.")
        viewer: Any = self._get_viewer(mode)
        if mode == "human":
            viewer.render()
            return Task.render(self, mode)
        size = width or self._picture_size[0], height or self._picture_size[1]
        viewer.render(*size, camera_id)
        return viewer.read_pixels(*size)[mode == "depth_array"][::-1].copy()

    def _show(self) -> bool:
        return not self.viewer.should_stop()

    def _close_window(self) -> None:
        for viewer in vars(self).get("_viewers", {}).values():
            viewer.finish()
        self.viewer, self._viewers = None, {}  # type: ignore[var-annotated]

    def close(self) -> None:
        self._close_window()

"""Pictures and windows. OpenGL starts with the first picture, so a viewer that never shows one needs none."""

import atexit
import importlib
import os
import weakref
from typing import Any

import mujoco
import numpy as np

from baselines_repro.core.envs.video import check_can_render, has_screen, keep_mesa_from_tensorflow, prepare_to_render

_MOST_GEOMS = 10_000
_FONT = mujoco.mjtFontScale.mjFONTSCALE_150


class GlfwContext:
    """Scripts made one to start OpenGL, which each render context now does for itself."""

    def __init__(self, offscreen: bool = False, quiet: bool = False) -> None:
        self.window = None


class _OpenGL:
    """A context, and a model's buffers in it. They must be freed while it is the current one."""

    def __init__(self, model: mujoco.MjModel) -> None:
        if not has_screen() and "MUJOCO_GL" not in os.environ:
            prepare_to_render()
            check_can_render("mujoco")
        keep_mesa_from_tensorflow()
        backend = importlib.import_module(f"mujoco.{os.getenv('MUJOCO_GL') or 'glfw'}")
        self.context = backend.GLContext(model.vis.global_.offwidth, model.vis.global_.offheight)
        self.context.make_current()
        self.con = mujoco.MjrContext(model, _FONT)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self.con)
        self.free = weakref.finalize(self, _free, self.context, self.con, os.getpid())
        atexit.register(self.free)  # Before the backend's own, which ends its display.


def _free(context: Any, con: mujoco.MjrContext, owner: int) -> None:
    if os.getpid() == owner:
        context.make_current()
        con.free()
        context.free()


class _Camera(mujoco.MjvCamera):
    @property
    def camid(self) -> int:
        """As in mujoco-py 0.5, where -1 was the free camera."""
        return self.fixedcamid

    @camid.setter
    def camid(self, index: int) -> None:
        self.type = mujoco.mjtCamera.mjCAMERA_FREE if index == -1 else mujoco.mjtCamera.mjCAMERA_FIXED
        self.fixedcamid = index


class MjRenderContext:
    """`MUJOCO_GL` and `MUJOCO_EGL_DEVICE_ID` choose the backend and the device."""

    window: Any = None
    _opengl: _OpenGL | None = None

    def __init__(
        self, sim: Any, offscreen: bool = True, device_id: int = -1, opengl_backend: object = None, quiet: bool = False
    ) -> None:
        self.offscreen, self.opengl_context = offscreen, self
        self.cam, self.vopt, self.pert = _Camera(), mujoco.MjvOption(), mujoco.MjvPerturb()
        self._markers: list[dict[str, Any]] = []
        self._overlay: dict[int, list[str]] = {}
        if device_id is not None and device_id > 0:
            os.environ.setdefault("MUJOCO_EGL_DEVICE_ID", str(device_id))
        if sim is not None:
            self._attach(sim)

    def _attach(self, sim: Any) -> None:
        self.update_sim(sim)
        mujoco.mj_kinematics(sim.model, sim.data)
        mujoco.mj_comPos(sim.model, sim.data)
        mujoco.mj_camlight(sim.model, sim.data)
        self.autoscale()

    def autoscale(self) -> None:
        self.cam.camid, self.cam.distance = -1, self.sim.model.stat.extent
        self.cam.lookat[:] = np.median(self.sim.data.geom_xpos, axis=0) if self.sim.model.ngeom else 0

    def update_sim(self, new_sim: Any) -> None:
        if new_sim is not getattr(self, "sim", None):
            self.finish()
            self.sim, self.scn = new_sim, mujoco.MjvScene(new_sim.model, _MOST_GEOMS)
            self.model, self.data = new_sim.model, new_sim.data
            new_sim.add_render_context(self)

    def finish(self) -> None:
        """Release OpenGL, until the next picture."""
        if self._opengl is not None:
            self._opengl.free()
            self._opengl = None

    def make_context_current(self) -> _OpenGL:
        self._opengl = self._opengl or _OpenGL(self.sim.model)
        self._opengl.context.make_current()
        return self._opengl

    @property
    def con(self) -> mujoco.MjrContext:
        return self.make_context_current().con

    def update_offscreen_size(self, width: int, height: int) -> None:
        self.sim.model.vis.global_.offwidth, self.sim.model.vis.global_.offheight = width, height
        self.finish()

    def _before_picture(self) -> None:
        if callback := self.sim.render_callback:
            callback(self.sim, self)

    def render(self, width: Any, height: Any, camera_id: int | None = None, segmentation: bool = False) -> None:
        if width is None or height is None:
            raise TypeError("A picture needs a width and a height, as in sim.render(500, 500).")
        self._before_picture()
        if camera_id is not None:
            self.cam.camid = camera_id
        room = self.sim.model.vis.global_
        has = (self.con.offWidth, self.con.offHeight) if self._opengl else (room.offwidth, room.offheight)
        if width > has[0] or height > has[1]:
            self.update_offscreen_size(max(width, has[0]), max(height, has[1]))
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self.sim.model, self.sim.data, self.vopt, self.pert, self.cam, everything, self.scn)
        for marker in self._markers:
            _add_marker(self.scn, marker)
        for flag in (mujoco.mjtRndFlag.mjRND_SEGMENT, mujoco.mjtRndFlag.mjRND_IDCOLOR):
            self.scn.flags[flag] = segmentation
        mujoco.mjr_render(rectangle := mujoco.MjrRect(0, 0, width, height), self.scn, self.con)
        for place, (left, right) in self._overlay.items():
            mujoco.mjr_overlay(mujoco.mjtFont.mjFONT_NORMAL, place, rectangle, left, right, self.con)

    def read_pixels(self, width: Any, height: Any, depth: bool = True, segmentation: bool = False) -> Any:
        """The bottom row comes first. A segmentation has the type and the id of the object at each pixel, or -1."""
        picture, depths = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.float32)
        mujoco.mjr_readPixels(picture, depths if depth else None, mujoco.MjrRect(0, 0, width, height), self.con)
        if segmentation:
            objects = np.full((self.scn.ngeom + 2, 2), -1, np.int32)
            for geom in self.scn.geoms[: self.scn.ngeom]:
                if geom.segid != -1:
                    objects[geom.segid + 1] = geom.objtype, geom.objid
            picture = objects[np.minimum(picture @ 256 ** np.arange(3), len(objects) - 1)]
        return (picture, depths) if depth else picture

    def read_pixels_depth(self, buffer: np.ndarray) -> None:
        buffer[:] = self.read_pixels(*buffer.shape[::-1])[1]

    def draw_pixels(self, image: np.ndarray, left: int, bottom: int) -> None:
        rectangle = mujoco.MjrRect(left, bottom, image.shape[1], image.shape[0])
        mujoco.mjr_drawPixels(image.ravel(), None, rectangle, self.con)

    def upload_texture(self, tex_id: int) -> None:
        if self._opengl is not None:
            mujoco.mjr_uploadTexture(self.sim.model, self.con, tex_id)

    def move_camera(self, action: int, reldx: float, reldy: float) -> None:
        mujoco.mjv_moveCamera(self.sim.model, action, reldx, reldy, self.cam)

    def add_overlay(self, gridpos: int, text1: str, text2: str) -> None:
        left, right = self._overlay.get(gridpos, ("", ""))
        self._overlay[gridpos] = [f"{left}{text1}\n", f"{right}{text2}\n"]

    def add_marker(self, **marker_params: Any) -> None:
        if unknown := [name for name in marker_params if not hasattr(mujoco.MjvGeom, name)]:
            raise ValueError(
                f"A marker has no {unknown[0]}. It has pos, size, mat, rgba, type and label, among others."
            )
        self._markers.append(marker_params)


def _add_marker(scene: mujoco.MjvScene, marker: dict[str, Any]) -> None:
    if scene.ngeom == scene.maxgeom:
        raise RuntimeError(f"A scene holds {scene.maxgeom} geoms. Remove the old markers with _markers.clear().")
    geom, white = scene.geoms[scene.ngeom], np.ones(4, np.float32)
    mujoco.mjv_initGeom(geom, mujoco.mjtGeom.mjGEOM_BOX, np.full(3, 0.1), np.zeros(3), np.eye(3).ravel(), white)
    geom.category, geom.segid = mujoco.mjtCatBit.mjCAT_DECOR, -1
    for name, value in marker.items():
        if isinstance(field := getattr(geom, name), np.ndarray):
            field.flat[:] = np.ravel(value)
        else:
            setattr(geom, name, value)
    scene.ngeom += 1


class MjRenderContextOffscreen(MjRenderContext):
    def __init__(self, sim: Any, device_id: int = -1, opengl_backend: object = None, quiet: bool = False) -> None:
        super().__init__(sim, True, device_id, opengl_backend, quiet)


class MjViewer(MjRenderContext):
    """Gymnasium's window, which descends from this class. Without a screen it shows nothing, but still gives pictures.

    In mujoco-py 0.5 it had no `sim`, and was given a model by `set_model`.
    """

    _run_speed, _render_every_frame, _hide_overlay = 1.0, True, False
    _shown: Any = None
    _is_closed = False

    def __init__(
        self,
        sim: Any = None,
        init_width: int = 500,
        init_height: int = 500,
        go_fast: bool = False,
        visible: bool = True,
    ) -> None:
        if isinstance(sim, bool):
            sim, visible = None, sim
        self.visible, self.init_width, self.init_height, self.go_fast = visible, init_width, init_height, go_fast
        super().__init__(sim, offscreen=False)

    def render(self) -> None:  # type: ignore[override]
        if self.visible and has_screen() and not self.should_stop():
            self._show()
        self._markers.clear()
        self._overlay.clear()

    loop_once = render

    def _show(self) -> None:
        if self._shown is None:
            from gymnasium.envs.mujoco.mujoco_rendering import WindowViewer

            self._shown = shown = WindowViewer(self.sim.model, self.sim.data, max_geom=_MOST_GEOMS)
            self.window, shown.cam, shown.vopt = shown.window, self.cam, self.vopt
            shown._add_marker_to_scene = lambda marker: _add_marker(shown.scn, marker)  # type: ignore[method-assign]
            shown._run_speed, shown._hide_menu = self._run_speed, self._hide_overlay
            shown._render_every_frame = self._render_every_frame or self.go_fast
        self._before_picture()
        self._shown._markers, self._shown._overlays = self._markers, self._overlay
        self._shown.make_context_current()
        self._shown.render()

    def should_stop(self) -> bool:
        """Whether the user has closed the window, which then stays shut."""
        if self._shown is not None:
            glfw = importlib.import_module("glfw")
            if self._shown.window is None or glfw.window_should_close(self.window):
                self._is_closed = True
                self.finish()
        return self._is_closed

    def finish(self) -> None:
        super().finish()
        if self._shown is not None:
            self._shown.make_context_current()
            self._shown.con.free()
            self._shown.free()
            self._shown = self.window = None

    def upload_texture(self, tex_id: int) -> None:
        super().upload_texture(tex_id)
        if self._shown is not None:
            self._shown.make_context_current()
            mujoco.mjr_uploadTexture(self.sim.model, self._shown.con, tex_id)

    def read_pixels(self, width: Any, height: Any, depth: bool = True, segmentation: bool = False) -> Any:
        super().render(width, height, segmentation=segmentation)
        return super().read_pixels(width, height, depth, segmentation)

    def _read_pixels_as_in_window(self, resolution: tuple[int, int] | None = None) -> np.ndarray:
        return self.read_pixels(*(resolution or self.get_dimensions()), depth=False)[::-1]

    def start(self) -> None:
        """The window opens at the first `render`."""

    def set_model(self, model: Any) -> None:
        self._attach(model._sim)

    def get_dimensions(self) -> tuple[int, int]:
        return self.init_width, self.init_height

    def get_image(self) -> tuple[bytes, int, int]:
        return self.read_pixels(*self.get_dimensions(), depth=False).tobytes(), *self.get_dimensions()


MjViewerBasic = MjRenderContextWindow = MjViewer

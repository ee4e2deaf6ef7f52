"""Changing a simulation's lights, cameras, materials and textures, for domain randomisation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from baselines_repro.legacy.mujoco_py.sim import MjSim
from baselines_repro.legacy.mujoco_py.structs import PyMjModel

__all__ = ["BaseModder", "CameraModder", "LightModder", "MaterialModder", "Texture", "TextureModder"]

_TEXTURE_TYPES = ("2d", "cube", "skybox")


def _setter(field: str) -> Callable[[Any, str, Any], None]:
    def assign(self: Any, name: str, value: Any) -> None:
        getattr(self.model, field)[self._index(name)] = value

    return assign


def _getter(field: str) -> Callable[[Any, str], Any]:
    return lambda self, name: getattr(self.model, field)[self._index(name)]


def _material(model: PyMjModel, name: str) -> int:
    if (index := model.geom_matid[model.geom_name2id(name)]) < 0:
        raise AssertionError(f"The geom {name!r} has no material. Give it one in the model.")
    return index


class BaseModder:
    def __init__(self, sim: MjSim, random_state: Any = None) -> None:
        is_seed = random_state is None or isinstance(random_state, int)
        self.sim, self.random_state = sim, np.random.RandomState(random_state) if is_seed else random_state

    @property
    def model(self) -> PyMjModel:
        return self.sim.model


class LightModder(BaseModder):
    set_pos, set_dir, set_active = _setter("light_pos"), _setter("light_dir"), _setter("light_active")
    set_specular, set_ambient = _setter("light_specular"), _setter("light_ambient")
    set_diffuse, set_castshadow = _setter("light_diffuse"), _setter("light_castshadow")

    def get_lightid(self, name: str) -> int:
        return self.model.light_name2id(name)

    _index = get_lightid


class CameraModder(BaseModder):
    set_fovy, set_pos, set_quat = _setter("cam_fovy"), _setter("cam_pos"), _setter("cam_quat")
    get_pos, get_quat = _getter("cam_pos"), _getter("cam_quat")

    def get_camid(self, name: str) -> int:
        return self.model.camera_name2id(name)

    _index = get_camid


class MaterialModder(BaseModder):
    """A name is that of a geom."""

    set_specularity, set_shininess = _setter("mat_specular"), _setter("mat_shininess")
    set_reflectance = _setter("mat_reflectance")

    def get_mat_id(self, name: str) -> int:
        return _material(self.model, name)

    _index = get_mat_id

    def set_texrepeat(self, name: str, repeat_x: float, repeat_y: float) -> None:
        index = self.get_mat_id(name)
        self.model.mat_texuniform[index], self.model.mat_texrepeat[index] = False, (repeat_x, repeat_y)

    def rand_specularity(self, name: str) -> None:
        self.set_specularity(name, self.random_state.uniform(0.1, 0.3))

    def rand_shininess(self, name: str) -> None:
        self.set_shininess(name, self.random_state.uniform(0.1, 0.6))

    def rand_reflectance(self, name: str) -> None:
        self.set_reflectance(name, self.random_state.uniform(0.1, 0.6))

    def rand_texrepeat(self, name: str, max_repeat: int = 5) -> None:
        self.set_texrepeat(name, *self.random_state.randint(1, max_repeat + 1, 2))

    def rand_all(self, name: str) -> None:
        for draw in (self.rand_specularity, self.rand_shininess, self.rand_reflectance):
            draw(name)


class Texture:
    def __init__(self, model: PyMjModel, tex_id: int) -> None:
        self.id, self.type = tex_id, _TEXTURE_TYPES[model.tex_type[tex_id]]
        self.height, self.width = model.tex_height[tex_id], model.tex_width[tex_id]
        start, shape = model.tex_adr[tex_id], (self.height, self.width, model.tex_nchannel[tex_id])
        self.bitmap = model.tex_data[start : start + np.prod(shape)].reshape(shape)[..., :3]


class TextureModder(BaseModder):
    """A name is that of a geom, or "skybox". Colours run from 0 to 255."""

    def __init__(self, sim: MjSim, random_state: Any = None) -> None:
        super().__init__(sim, random_state)
        self.textures = [Texture(self.model, index) for index in range(self.model.ntex)]

    def get_texture(self, name: str) -> Texture:
        if name == "skybox":
            index = max((texture.id for texture in self.textures if texture.type == name), default=-1)
        else:
            index = self.model.mat_texid[_material(self.model, name)]
        if index < 0:
            raise AssertionError(f"{name!r} has no texture. Give it one in the model.")
        return self.textures[index]

    def upload_texture(self, name: str) -> None:
        for context in self.sim.render_contexts:
            context.upload_texture(self.get_texture(name).id)

    def _paint(self, name: str, rgb1: Any, rgb2: Any, share: Any) -> np.ndarray:
        """`share` is that of the second colour, at each pixel."""
        bitmap, share = self.get_texture(name).bitmap, np.asarray(share, float)[..., None]
        bitmap[:] = np.asarray(rgb1) * (1 - share) + np.asarray(rgb2) * share
        self.upload_texture(name)
        return bitmap

    def _size(self, name: str) -> tuple[int, ...]:
        return self.get_texture(name).bitmap.shape[:2]

    def get_checker_matrices(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        odd = np.indices(self._size(name)).sum(axis=0)[..., None] % 2
        return odd, 1 - odd

    def set_rgb(self, name: str, rgb: Any) -> np.ndarray:
        return self._paint(name, rgb, rgb, 0)

    def set_checker(self, name: str, rgb1: Any, rgb2: Any) -> np.ndarray:
        return self._paint(name, rgb1, rgb2, self.get_checker_matrices(name)[1][..., 0])

    def set_gradient(self, name: str, rgb1: Any, rgb2: Any, vertical: bool = True) -> np.ndarray:
        height, width = self._size(name)
        return self._paint(
            name, rgb1, rgb2, np.linspace(0, 1, height)[:, None] if vertical else np.linspace(0, 1, width)
        )

    def set_noise(self, name: str, rgb1: Any, rgb2: Any, fraction: float = 0.9) -> np.ndarray:
        return self._paint(name, rgb1, rgb2, self.random_state.uniform(size=self._size(name)) < fraction)

    def get_rand_rgb(self, n: int = 1) -> Any:
        colours = (255 * self.random_state.uniform(size=(n, 3))).astype(np.uint8)
        return colours[0] if n == 1 else tuple(colours)

    def rand_rgb(self, name: str) -> np.ndarray:
        return self.set_rgb(name, self.get_rand_rgb())

    def rand_checker(self, name: str) -> np.ndarray:
        return self.set_checker(name, *self.get_rand_rgb(2))

    def rand_gradient(self, name: str) -> np.ndarray:
        first, second = self.get_rand_rgb(2)
        return self.set_gradient(name, first, second, self.random_state.uniform() > 0.5)

    def rand_noise(self, name: str) -> np.ndarray:
        fraction, (first, second) = self.random_state.uniform(0.1, 0.9), self.get_rand_rgb(2)
        return self.set_noise(name, first, second, fraction)

    def rand_all(self, name: str) -> np.ndarray:
        patterns = (self.rand_checker, self.rand_gradient, self.rand_rgb, self.rand_noise)
        return patterns[self.random_state.randint(len(patterns))](name)

    def randomize(self) -> None:
        for name in self.model.geom_names:
            self.rand_all(name)

    def whiten_materials(self, geom_names: Sequence[str] | None = None) -> None:
        """A material's own colour tints its texture."""
        self.model.mat_rgba[[_material(self.model, name) for name in geom_names] if geom_names else slice(None)] = 1

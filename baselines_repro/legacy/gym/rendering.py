"""`gym.envs.classic_control.rendering`: flat shapes, drawn by pygame and so without a need for a screen."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from baselines_repro.core.envs.video import has_screen
from baselines_repro.legacy.gym.window import SimpleImageViewer, import_pygame

RAD2DEG = 180 / math.pi

Points = Sequence[Sequence[float]]


class Transform:
    """Scales, then rotates, then moves."""

    def __init__(self, translation: Any = (0.0, 0.0), rotation: float = 0.0, scale: Any = (1, 1)) -> None:
        self.translation, self.rotation, self.scale = tuple(translation), rotation, tuple(scale)

    def set_translation(self, newx: Any, newy: Any) -> None:
        self.translation = (newx, newy)

    def set_rotation(self, new: Any) -> None:
        self.rotation = new

    def set_scale(self, newx: Any, newy: Any) -> None:
        self.scale = (newx, newy)

    def _apply(self, points: np.ndarray) -> np.ndarray:
        # Tasks often pass arrays of one number.
        *scale, angle, x, y = (np.asarray(value).item() for value in (*self.scale, self.rotation, *self.translation))
        cos, sin = math.cos(angle), math.sin(angle)
        return points * scale @ np.array([[cos, sin], [-sin, cos]]) + (x, y)


class Color:
    def __init__(self, vec4: Sequence[float]) -> None:
        self.vec4 = vec4


class LineWidth:
    def __init__(self, stroke: float) -> None:
        self.stroke = stroke


class Geom:
    """A shape. Its transforms apply in the order that they were added."""

    def __init__(self) -> None:
        self._color, self.linewidth = Color((0, 0, 0, 1.0)), LineWidth(1)
        self.attrs: list[Any] = [self._color, self.linewidth]

    def add_attr(self, attr: Any) -> None:
        self.attrs.append(attr)

    def set_color(self, r: float, g: float, b: float, alpha: float = 1.0) -> None:
        self._color.vec4 = (r, g, b, alpha)

    def set_linewidth(self, x: float) -> None:
        self.linewidth.stroke = x

    def _draw(self, canvas: Any, outer: list[Any]) -> None:
        raise NotImplementedError(f"{type(self).__name__} draws with OpenGL. Build it from FilledPolygon and PolyLine.")


def _place(points: Points, attrs: list[Any]) -> list:
    placed = np.array(points, float).reshape(-1, 2)
    for attr in attrs:
        placed = attr._apply(placed) if isinstance(attr, Transform) else placed
    return placed.tolist()


def _rgb(attrs: list[Any]) -> list[int]:
    color = next(attr for attr in attrs if isinstance(attr, Color))
    return np.round(255 * np.clip(color.vec4[:3], 0, 1)).astype(int).tolist()


class FilledPolygon(Geom):
    def __init__(self, v: Points) -> None:
        super().__init__()
        self.v = v

    def _draw(self, canvas: Any, outer: list[Any]) -> None:
        if len(self.v) > 2:
            import_pygame().draw.polygon(canvas, _rgb(self.attrs + outer), _place(self.v, self.attrs + outer))


class PolyLine(Geom):
    def __init__(self, v: Points, close: bool) -> None:
        super().__init__()
        self.v, self.close = v, close

    def _draw(self, canvas: Any, outer: list[Any]) -> None:
        attrs, width = self.attrs + outer, max(1, round(self.linewidth.stroke))
        if len(self.v) > 1:
            import_pygame().draw.lines(canvas, _rgb(attrs), self.close, _place(self.v, attrs), width)


class Line(PolyLine):
    def __init__(self, start: Any = (0.0, 0.0), end: Any = (0.0, 0.0)) -> None:
        super().__init__([start, end], False)
        self.start, self.end = start, end

    def _draw(self, canvas: Any, outer: list[Any]) -> None:
        self.v = [self.start, self.end]
        super()._draw(canvas, outer)


class Point(Line):
    """One pixel at the origin."""


class Compound(Geom):
    """Shapes that move together, in one colour."""

    def __init__(self, gs: Sequence[Geom]) -> None:
        super().__init__()
        self.gs = gs
        for shape in gs:
            shape.attrs = [attr for attr in shape.attrs if not isinstance(attr, Color)]

    def _draw(self, canvas: Any, outer: list[Any]) -> None:
        for shape in self.gs:
            shape._draw(canvas, self.attrs + outer)


class Image(Geom):
    """A picture from a file, centred on the origin. It is moved and scaled, but stays upright."""

    def __init__(self, fname: str, width: float, height: float) -> None:
        super().__init__()
        self.img, self.width, self.height = import_pygame().image.load(fname), width, height

    def _draw(self, canvas: Any, outer: list[Any]) -> None:
        centre, *edges = np.array(_place([(0, 0), (self.width, 0), (0, self.height)], self.attrs + outer))
        scaled = import_pygame().transform.scale(self.img, np.linalg.norm(edges - centre, axis=1).tolist())
        canvas.blit(import_pygame().transform.flip(scaled, False, True), scaled.get_rect(center=centre.tolist()))


def make_polygon(v: Points, filled: bool = True) -> Geom:
    return FilledPolygon(v) if filled else PolyLine(v, True)


def make_polyline(v: Points) -> Geom:
    return PolyLine(v, False)


def make_circle(radius: float = 10, res: int = 30, filled: bool = True) -> Geom:
    angles = np.linspace(0, 2 * math.pi, res, endpoint=False)
    return make_polygon([(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles], filled)


def make_capsule(length: float, width: float) -> Geom:
    half, far_end = width / 2, make_circle(width / 2)
    far_end.add_attr(Transform((length, 0)))
    return Compound(
        [make_polygon([(0, -half), (0, half), (length, half), (length, -half)]), make_circle(half), far_end]
    )


class Viewer(SimpleImageViewer):
    """A white canvas whose origin is at the bottom left."""

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        self.width, self.height, self.transform = width, height, Transform()
        self.geoms: list[Geom] = []
        self.onetime_geoms: list[Geom] = []

    def set_bounds(self, left: float, right: float, bottom: float, top: float) -> None:
        across, up = self.width / (right - left), self.height / (top - bottom)
        self.transform = Transform((-left * across, -bottom * up), scale=(across, up))

    def add_geom(self, geom: Geom) -> None:
        self.geoms.append(geom)

    def add_onetime(self, geom: Geom) -> None:
        self.onetime_geoms.append(geom)

    def render(self, return_rgb_array: bool = False) -> Any:
        picture = self.get_array() if return_rgb_array or has_screen() else None
        self.onetime_geoms = []
        if picture is not None:
            self.imshow(picture)
        return picture if return_rgb_array else self.isopen

    def get_array(self) -> np.ndarray:
        pygame = import_pygame()
        canvas = pygame.Surface((int(self.width), int(self.height)))
        canvas.fill("white")
        for geom in (*self.geoms, *self.onetime_geoms):
            geom._draw(canvas, [self.transform])
        return np.ascontiguousarray(np.rot90(pygame.surfarray.array3d(canvas)))

    def _draw_once(self, geom: Geom, color: Sequence[float] = (0, 0, 0), linewidth: float = 1) -> Geom:
        geom.set_color(*color)
        geom.set_linewidth(linewidth)
        self.add_onetime(geom)
        return geom

    def draw_circle(self, radius: float = 10, res: int = 30, filled: bool = True, **attrs: Any) -> Geom:
        return self._draw_once(make_circle(radius, res, filled), **attrs)

    def draw_polygon(self, v: Points, filled: bool = True, **attrs: Any) -> Geom:
        return self._draw_once(make_polygon(v, filled), **attrs)

    def draw_polyline(self, v: Points, **attrs: Any) -> Geom:
        return self._draw_once(make_polyline(v), **attrs)

    def draw_line(self, start: Any, end: Any, **attrs: Any) -> Geom:
        return self._draw_once(Line(start, end), **attrs)

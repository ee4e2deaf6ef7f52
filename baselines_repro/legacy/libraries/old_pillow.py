"""What Pillow dropped in releases 9.5 and 10."""

import functools
from collections.abc import Callable
from typing import Any

from baselines_repro.legacy.callers import supply


def _in_any_order(draw_shape: Callable[..., None]) -> Callable[..., None]:
    """A box could be given by any two opposite corners."""

    @functools.wraps(draw_shape)
    def draw(self: Any, xy: Any, *args: Any, **kwargs: Any) -> None:
        x0, y0, x1, y1 = (*xy[0], *xy[1]) if len(xy) == 2 else xy
        draw_shape(self, (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)), *args, **kwargs)

    return draw


def _image(image: Any) -> None:
    supply(image, ANTIALIAS=image.LANCZOS, LINEAR=image.BILINEAR, CUBIC=image.BICUBIC)


def _drawing(drawing: Any) -> None:
    def textsize(self: Any, text: str, *args: Any, **kwargs: Any) -> tuple[int, int]:
        return self.textbbox((0, 0), text, *args, **kwargs)[2:]

    draw = drawing.ImageDraw
    draw.textsize = draw.multiline_textsize = textsize
    draw.rectangle, draw.ellipse = _in_any_order(draw.rectangle), _in_any_order(draw.ellipse)


def _fonts(fonts: Any) -> None:
    for kind in (fonts.ImageFont, fonts.FreeTypeFont):
        kind.getsize = lambda self, text, **options: self.getbbox(text, **options)[2:]
    fonts.FreeTypeFont.getoffset = lambda self, text: self.getbbox(text)[:2]


PATCHES: dict[str, Callable[[Any], None]] = {"PIL.Image": _image, "PIL.ImageDraw": _drawing, "PIL.ImageFont": _fonts}

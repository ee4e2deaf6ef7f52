"""What SciPy has removed since 2018: its functions for pictures, NumPy's names, and the first homes of others."""

import contextlib
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

_PICTURES = ("bytescale", "fromimage", "imread", "imresize", "imrotate", "imsave", "toimage")
# A module -> its old names, and where each is now.
_MOVED = {
    "scipy": {
        **{name: f"numpy.{name}" for name in (*np.__all__, "Inf", "NaN") if name[0] != "_"},
        **{name: f"numpy.lib.scimath.{name}" for name in np.emath.__all__},  # The root of -1 was 1j.
        **{"rand": "numpy.random.rand", "randn": "numpy.random.randn"},
    },
    "scipy.integrate": {
        "trapz": "scipy.integrate.trapezoid",
        "cumtrapz": "scipy.integrate.cumulative_trapezoid",
        "simps": "scipy.integrate.simpson",
    },
    "scipy.linalg": {
        "pinv2": "scipy.linalg.pinv",
        **{name: f"numpy.{name}" for name in ("kron", "tri", "tril", "triu")},
    },
    "scipy.misc": {
        **{name: f"{__name__}.{name}" for name in _PICTURES},
        **{name: f"scipy.special.{name}" for name in ("comb", "factorial", "factorial2", "logsumexp")},
    },
    "scipy.ndimage": {"imread": f"{__name__}.imread"},
    "scipy.signal": {
        **{name: f"scipy.signal.windows.{name}" for name in ("blackman", "boxcar", "gaussian", "hamming", "hann")},
        "hanning": "scipy.signal.windows.hann",
    },
}
_FILTERS = {name: Image.Resampling[name.upper()] for name in ("nearest", "bilinear", "bicubic", "lanczos")}
_FILTERS["cubic"] = _FILTERS["bicubic"]
_COLOURS = {3: ("RGB", "YCbCr"), 4: ("RGBA", "CMYK")}


def bytescale(data: np.ndarray, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> np.ndarray:
    """Bytes stay as they are. Other data is stretched so that `cmin` to `cmax`, or its own range, fills the scale."""
    if data.dtype == np.uint8:
        return data
    least, most = float(data.min() if cmin is None else cmin), float(data.max() if cmax is None else cmax)
    if not (0 <= low <= high <= 255 and least <= most):
        raise ValueError(f"Cannot scale {least}..{most} to {low}..{high}. Both must rise, the second within 0..255.")
    stretched = (data - least) * ((high - low) / (most - least or 1)) + low
    return (stretched.clip(low, high) + 0.5).astype(np.uint8)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image.Image:
    data = np.asarray(arr)
    if data.ndim == 2 and mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if data.ndim == 2 and mode in (None, "L", "P"):
        grey = Image.fromarray(bytescale(data, cmin, cmax, high, low))
        if pal is not None:
            grey.putpalette(np.asarray(pal, np.uint8).tobytes())
        return grey.convert("P") if mode == "P" else grey
    if data.ndim == 3 and (sizes := [size for size in _COLOURS if size in data.shape]):
        data = np.moveaxis(data, data.shape.index(sizes[0]) if channel_axis is None else channel_axis, -1)
        height, width, channels = data.shape
        if (modes := _COLOURS.get(channels)) and mode in (None, *modes):
            return Image.frombytes(mode or modes[0], (width, height), bytescale(data, cmin, cmax, high, low).tobytes())
    raise ValueError(
        f"An array of shape {np.shape(arr)} is no picture of mode {mode}. "
        "Give two axes for L, P or F, or a third with 3 or 4 channels for colours."
    )


def fromimage(im: Image.Image, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    im = im.convert(mode) if mode else im
    return np.array(im.convert("F") if flatten else im.convert("L") if im.mode == "1" else im)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    with Image.open(name) as picture:
        return fromimage(picture, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """`size` is a percentage if it is an integer, a fraction if it is a float, and otherwise (height, width, ...)."""
    picture = toimage(arr, mode=mode)
    if np.ndim(size) == 0:
        fraction = size / 100 if isinstance(size, int | np.integer) else size
        size = picture.height * fraction, picture.width * fraction
    return fromimage(picture.resize((int(size[1]), int(size[0])), _FILTERS[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> np.ndarray:
    return fromimage(toimage(arr).rotate(angle, _FILTERS[interp]))


def _with_moved_names(module: ModuleType) -> Callable[[str], Any]:
    """A `__getattr__`, so that nothing is imported before it is needed, and today's names come first."""
    moved, todays = _MOVED[module.__name__], vars(module).get("__getattr__")

    def find(name: str) -> Any:
        if (module.__name__, name) == ("scipy", "misc"):  # SciPy's other modules used to import it.
            return importlib.import_module("scipy.misc")
        if name in moved and name not in vars(module).get("__all__", ()):
            home, _, own = moved[name].rpartition(".")
            return getattr(importlib.import_module(home), own)
        if todays:
            return todays(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    return find


def restore(module: ModuleType) -> None:
    if module.__name__ in _MOVED:
        vars(module)["__getattr__"] = _with_moved_names(module)
    elif not hasattr(rotation := module.Rotation, "as_dcm"):
        with contextlib.suppress(TypeError):  # Before SciPy 1.17 the class is compiled, and takes no more methods.
            rotation.as_dcm, rotation.from_dcm = rotation.as_matrix, staticmethod(rotation.from_matrix)

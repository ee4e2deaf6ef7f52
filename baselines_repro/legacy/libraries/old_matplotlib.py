"""What Matplotlib had before release 3.3, and its backends for windows on a machine that cannot open one."""

import importlib
import operator
import warnings
from collections.abc import Callable
from typing import Any

from baselines_repro.legacy.callers import supply
from baselines_repro.legacy.libraries.replacing import Function, by_position, by_user, renaming, replaces

_BACKENDS = {"qt4agg": "qtagg", "gtkagg": "gtk3agg"}
# Of both the methods of axes and pyplot's functions.
_ARGUMENTS = {
    "annotate": {"s": "text"},
    "boxplot": {"labels": "tick_labels"},
    "grid": {"b": "visible"},
    "hist": {"normed": "density"},
}
_OF_SCALES = {"base": "base", "subs": "subs", "nonpos": "nonpositive", "linthresh": "linthresh"}


def _package(matplotlib: Any) -> None:
    @replaces(matplotlib, "use")
    def _use(use: Function, backend: str, warn: bool = True, force: bool = True) -> None:
        """`warn` was about a call that came too late to take effect, which none does now."""
        use(_BACKENDS.get(backend.lower(), backend), force=force)

    def get_cmap(name: Any = None, lut: int | None = None) -> Any:
        found = matplotlib.colormaps.get_cmap(name)
        return found if lut is None else found.resampled(lut)

    def register_cmap(name: str | None = None, cmap: Any = None) -> None:
        matplotlib.colormaps.register(cmap, name=name, force=True)

    supply(matplotlib.cm, get_cmap=get_cmap, register_cmap=register_cmap)
    deprecation = matplotlib.MatplotlibDeprecationWarning
    supply(matplotlib.cbook, MatplotlibDeprecationWarning=deprecation, mplDeprecation=deprecation)
    matplotlib.RcParams.validate["text.latex.preamble"] = lambda text: text if type(text) is str else "\n".join(text)


def _styles(style: Any) -> None:
    style.library.update({name.replace("-v0_8", ""): own for name, own in style.library.items()})  # Seaborn's.


def _take_old_arguments(owner: Any) -> None:
    for name, todays in _ARGUMENTS.items():
        replaces(owner, name)(renaming(**todays))

    @replaces(owner, "stem")
    def _stem(stem: Function, *args: Any, use_line_collection: bool = True, **kwargs: Any) -> Any:
        """It was only a hint for speed."""
        return stem(*args, **kwargs)


def _in_whole_numbers(add: Function, *args: Any, **kwargs: Any) -> Any:
    """As in `subplot("211")` and `subplot(n / 2, 2, 1)`."""
    return add(*(int(each) if isinstance(each, str | float) else each for each in args), **kwargs)


def _pyplot(pyplot: Any) -> None:
    matplotlib, switch = pyplot.matplotlib, pyplot.switch_backend
    backends = importlib.import_module("matplotlib.backends")
    for_windows = backends.backend_registry.list_builtin(backends.BackendFilter.INTERACTIVE)

    def switch_backend(newbackend: Any) -> None:
        pyplot.switch_backend = switch  # In choosing for itself, it calls itself and needs the errors.
        try:
            switch(_BACKENDS.get(str(newbackend).lower(), newbackend))
        except ImportError as error:
            if str(newbackend).lower() not in (*for_windows, *_BACKENDS):
                raise
            switch(matplotlib.rcsetup._auto_backend_sentinel)
            warnings.warn(f"Matplotlib uses {pyplot.get_backend()} in place of {newbackend}: {error}", stacklevel=2)
        finally:
            pyplot.switch_backend = switch_backend

    pyplot.switch_backend = switch_backend
    pyplot.gca = lambda **kwargs: pyplot.gcf().gca(**kwargs)
    supply(pyplot, register_cmap=matplotlib.cm.register_cmap)
    supply(pyplot, plot_date=lambda *args, **kwargs: pyplot.gca().plot_date(*args, **kwargs))
    replaces(pyplot, "subplot")(_in_whole_numbers)
    replaces(pyplot, "tight_layout")(by_position)
    _take_old_arguments(pyplot)


def _figures(module: Any) -> None:
    figure = module.Figure

    @replaces(module.FigureBase, "gca")
    def _gca(gca: Function, self: Any, **kwargs: Any) -> Any:
        """As in `gca(projection="3d")`, which made new axes unless the current ones were of that kind."""
        kind = "polar" if kwargs.get("polar") else kwargs.get("projection")
        fits = not kwargs or (self.axes and gca(self).name == kind)
        return gca(self) if fits else self.add_subplot(**kwargs)

    @replaces(module.FigureBase, "colorbar")
    def _colorbar(colorbar: Function, self: Any, mappable: Any, cax: Any = None, ax: Any = None, **kwargs: Any) -> Any:
        has_no_place = cax is None and ax is None and getattr(mappable, "axes", None) is None
        return colorbar(self, mappable, cax, self.gca() if has_no_place else ax, **kwargs)

    @replaces(figure, "savefig")
    def _savefig(save: Function, *args: Any, frameon: bool | None = None, figsize: Any = None, **kwargs: Any) -> None:
        if figsize is not None:
            warnings.warn("savefig has never used figsize. Give it to the figure.", stacklevel=3)
        save(*args, **kwargs | ({"facecolor": "none", "edgecolor": "none"} if frameon is False else {}))

    replaces(module.FigureBase, "add_subplot")(_in_whole_numbers)
    replaces(figure, "tight_layout")(by_position)
    canvas = importlib.import_module("matplotlib.backend_bases").FigureCanvasBase
    canvas.set_window_title = lambda self, title: self.manager and self.manager.set_window_title(title)
    canvas.get_window_title = lambda self: self.manager and self.manager.get_window_title()


def _agg(agg: Any) -> None:
    agg.FigureCanvasAgg.tostring_rgb = lambda self: agg.np.asarray(self.buffer_rgba())[..., :3].tobytes()


def _plot_date(
    axes: Any, x: Any, y: Any, fmt: str = "o", tz: Any = None, xdate: bool = True, ydate: bool = False, **kwargs: Any
) -> Any:
    for axis, has_dates in ((axes.xaxis, xdate), (axes.yaxis, ydate)):
        if has_dates:
            axis.axis_date(tz)
    return axes.plot(x, y, fmt, **kwargs)


def _axes(module: Any) -> None:
    axes = module.Axes
    _take_old_arguments(axes)
    axes.plot_date, axes.set_axis_bgcolor = _plot_date, axes.set_facecolor
    for name in ("is_first_col", "is_first_row", "is_last_col", "is_last_row"):
        setattr(axes, name, lambda self, name=name: getattr(self.get_subplotspec(), name)())
    for letter in "xy":
        replaces(axes, f"set_{letter}scale")(renaming(**{old + letter: new for old, new in _OF_SCALES.items()}))

    @replaces(axes, "tick_params")
    def _tick_params(set_up: Function, *args: Any, **kwargs: Any) -> None:
        """Today "off" counts as true, like any text."""
        switches = {name: value == "on" for name, value in kwargs.items() if str(value) in ("on", "off")}
        set_up(*args, **kwargs | switches)

    _remove_through_lists(axes)


def _remove_through_lists(axes: Any) -> None:
    """Live plots drop their last lines with `ax.lines.pop()`, `del ax.lines[:]` or `ax.lines = []`."""

    def delete(artists: Any, key: int | slice) -> None:
        for artist in artists[key] if isinstance(key, slice) else [artists[key]]:
            artist.remove()

    def pop(artists: Any, index: int = -1) -> Any:
        (artist := artists[index]).remove()
        return artist

    def keeping_only(listed: property) -> property:
        def assign(self: Any, kept: Any) -> None:
            present = list(listed.__get__(self))
            if not set(kept) <= set(present):
                raise ValueError("Assigning can only remove artists from the axes. Add one with add_artist.")
            for artist in set(present) - set(kept):
                artist.remove()

        return listed.setter(assign)

    kind = axes.ArtistList
    kind.__delitem__, kind.pop = delete, pop
    kind.remove = lambda artists, artist: delete(artists, artists.index(artist))
    kind.clear = lambda artists: delete(artists, slice(None))
    for name in ("artists", "collections", "images", "lines", "patches", "texts"):
        setattr(axes, name, keeping_only(getattr(axes, name)))


def _axes_3d(module: Any) -> None:
    @replaces(module.Axes3D, "__init__")
    def _make(make: Function, self: Any, fig: Any, *args: Any, auto_add_to_figure: bool = True, **kwargs: Any) -> None:
        """`Axes3D(fig)` added itself to the figure, which today stays blank."""
        make(self, fig, *args, **kwargs)
        if auto_add_to_figure and by_user():
            fig.add_axes(self)

    for name in ("xaxis", "yaxis", "zaxis"):
        setattr(module.Axes3D, f"w_{name}", property(operator.attrgetter(name)))


def _axis(module: Any) -> None:
    module.Tick.label = property(lambda self: self.label1)

    @replaces(module.Axis, "set_ticklabels")
    def _set_labels(assign: Function, self: Any, labels: Any, *args: Any, **kwargs: Any) -> Any:
        """There could be more labels than ticks, or fewer."""
        ticks, labels = getattr(self.get_major_locator(), "locs", ()), list(labels)
        if labels and len(ticks) and not kwargs.get("minor"):
            labels = [*labels, *[""] * len(ticks)][: len(ticks)]
        return assign(self, labels, *args, **kwargs)


def _lines(module: Any) -> None:
    @replaces(module.Line2D, "set_xdata", "set_ydata")
    def _set_data(assign: Function, self: Any, data: Any) -> None:
        """Animations move one point by its two numbers."""
        assign(self, data if module.np.iterable(data) else [data])


def _patches(module: Any) -> None:
    shapes = (module.Arc, module.Ellipse, module.Polygon, module.Rectangle, module.RegularPolygon, module.Wedge)
    replaces(shapes, "__init__")(by_position)


def _dates(dates: Any) -> None:
    def start() -> float:
        return dates.date2num(dates.np.datetime64(0, "s"))

    supply(dates, epoch2num=lambda e: start() + dates.np.asarray(e) / dates.SEC_PER_DAY)
    supply(dates, num2epoch=lambda d: (dates.np.asarray(d) - start()) * dates.SEC_PER_DAY)


PATCHES: dict[str, Callable[[Any], None]] = {
    "matplotlib": _package,
    "matplotlib.axes": _axes,
    "matplotlib.axis": _axis,
    "matplotlib.backends.backend_agg": _agg,
    "matplotlib.dates": _dates,
    "matplotlib.figure": _figures,
    "matplotlib.legend": lambda module: setattr(
        module.Legend, "legendHandles", property(lambda self: self.legend_handles)
    ),
    "matplotlib.lines": _lines,
    "matplotlib.patches": _patches,
    "matplotlib.pyplot": _pyplot,
    "matplotlib.style": _styles,
    "mpl_toolkits.mplot3d.axes3d": _axes_3d,
}

"""Arrays out of the originals' pickles, joblib's included, without importing or calling anything that a file names."""

import io
import math
import pickle
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

_TUPLE_CODES = (pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3)
_MOST_NAMES = 10_000


class StandIn:
    """Takes the place of any class or function that a pickle names, and remembers what it was given.

    The class stands for the name, and an instance for the result of calling it, which may be called in its turn.
    """

    module: ClassVar[str] = ""
    name: ClassVar[str] = ""
    arguments: tuple = ()
    state: Any = None

    def __new__(cls, *arguments: object, **named: object) -> "StandIn":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __call__(self, *arguments: object) -> "StandIn":
        return StandIn(*arguments)

    def __setstate__(self, state: object) -> None:
        self.state = state

    def _drop(self, *items: object) -> None:
        """The items of a container that is not one of Python's plain ones."""

    extend = add = __setitem__ = _drop


class _Tuple(tuple):
    """Hashed without its items. Tuples that share their items can be tiny in a file, and take years to hash."""

    __hash__ = object.__hash__


def _sealing(load: Callable[[Any], None]) -> Callable[[Any], None]:
    def load_and_seal(reader: Any) -> None:
        load(reader)
        reader.stack[-1] = _Tuple(reader.stack[-1])

    return load_and_seal


def _fill(cell: object, attribute: object, value: object) -> None:
    """dill makes a function's cells empty, and fills them afterwards through `setattr`."""
    if isinstance(cell, StandIn) and attribute == "cell_contents":
        cell.arguments = (value,)


class _Reader(pickle._Unpickler):
    """Python's own unpickler rather than the C one, which reads ahead past the arrays that joblib puts in between."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, encoding="latin1")
        self._stream, self._named = stream, dict[tuple[str, str], Any]()

    def find_class(self, module: str, name: str) -> Any:
        """These are all that a pickle can call. Each is made afresh for each file, since a pickle can alter them."""
        if (module, name) == ("collections", "OrderedDict"):
            return dict
        if name == "setattr":
            return lambda *arguments: _fill(*arguments)
        if name == "getattr":  # That is how dill finds `setattr`, which it gives as the default.
            return lambda *arguments: arguments[2] if arguments[2:] else StandIn(*arguments)
        members: dict[str, Any] = {"module": module, "name": name}
        if name == "NumpyArrayWrapper":
            members["__setstate__"] = lambda wrapper, state: setattr(wrapper, "state", self._joblib_array(state))
        if (module, name) not in self._named:
            if len(self._named) == _MOST_NAMES:
                raise ValueError(f"a pickle that names over {_MOST_NAMES:,} classes and functions")
            self._named[module, name] = type("StandIn", (StandIn,), members)
        return self._named[module, name]

    def _joblib_array(self, layout: dict[str, Any]) -> np.ndarray:
        if layout.get("numpy_array_alignment_bytes") is not None:
            self._stream.read(self._stream.read(1)[0])
        dtype = as_dtype(layout["dtype"])
        data = self._stream.read(math.prod(map(int, layout["shape"])) * dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(layout["shape"], order=layout["order"])

    def _load_bytearray(self: Any) -> None:
        """Python's own allocates whatever length the file claims, before reading."""
        self.append(self.read(int.from_bytes(self.read(8), "little")))

    dispatch: ClassVar = {
        **pickle._Unpickler.dispatch,
        **{code[0]: _sealing(pickle._Unpickler.dispatch[code[0]]) for code in _TUPLE_CODES},
        pickle.BYTEARRAY8[0]: _load_bytearray,
    }


def read_pickle(data: bytes) -> Any:
    """The pickled value, with a StandIn for each object that is not a plain container, string or number."""
    return _Reader(io.BytesIO(data)).load()


def as_dtype(stand_in: Any) -> np.dtype:
    dtype = np.dtype(as_bytes(stand_in.arguments[0]).decode()).newbyteorder(stand_in.state[1])
    if dtype.kind not in "biuf":
        raise ValueError(f"an array of {dtype}, which are not numbers")
    return dtype


def as_array(value: object) -> np.ndarray:
    """The array or number that a value from `read_pickle` stands for."""
    match value:
        case StandIn(name="NumpyArrayWrapper", state=np.ndarray() as array):
            return array
        case StandIn(name="scalar", arguments=(dtype, data)):
            return np.frombuffer(as_bytes(data), as_dtype(dtype)).reshape(())
        case (
            StandIn(name="_reconstruct", state=(_, shape, dtype, fortran_order, data))
            | StandIn(name="_create_array", arguments=(_, _, (_, shape, dtype, fortran_order, data), *_))  # dill's
        ):
            return np.frombuffer(as_bytes(data), as_dtype(dtype)).reshape(shape, order="F" if fortran_order else "C")
        case StandIn(name="_frombuffer", arguments=(data, dtype, shape, order)):
            return np.frombuffer(data, as_dtype(dtype)).reshape(shape, order=order)
        case int() | float():
            return np.asarray(value)
    raise ValueError("something other than an array where a variable should be")


def as_items(value: object) -> list[Any] | None:
    """The items of a list, a tuple or an array of objects from `read_pickle`; None for anything else."""
    match value:
        case list() | tuple():
            return list(value)
        case StandIn(name="_reconstruct", state=(_, (rows, *inner), _, _, list(items))):
            for size in reversed(inner):
                items = [items[start : start + size] for start in range(0, len(items), size)]
            return items[:rows]
    return None


def as_bytes(value: object) -> bytes:
    """The bytes that a value from `read_pickle` stands for. Before protocol 3, they were pickled as text."""
    match value:
        case bytes():
            return value
        case str(text) | StandIn(name="encode", arguments=(str(text), _)):
            return text.encode("latin1")
        case StandIn(name="bytes", arguments=()):
            return b""
    raise ValueError("something other than bytes where they should be")

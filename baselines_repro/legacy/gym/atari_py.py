"""`atari_py`, the emulator's old interface, on ale-py and the games that come with it."""

import enum
import os
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from baselines_repro.core.errors import import_extra

__all__ = ["ALEInterface", "get_game_path", "list_games"]

_Text = str | bytes


def _ale_py(module: str = "ale_py") -> ModuleType:
    return import_extra(module, "atari", "An Atari game")


def list_games() -> list[str]:
    return list(_ale_py("ale_py.roms").get_all_rom_ids())


def get_game_path(game_name: str) -> str:
    """The file need not exist, as callers check that themselves."""
    roms = _ale_py("ale_py.roms")
    return str(Path(os.getenv("ALE_ROMS_DIR") or roms.__path__[0], f"{game_name}.bin"))


def _filled(buffer: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    if buffer is None:
        return values
    buffer[...] = values.reshape(buffer.shape)
    return buffer


def _setter(name: str, convert: Any) -> Any:
    def set_option(self: "ALEInterface", key: _Text, value: Any) -> None:
        if os.fsdecode(key) != "showinfo":  # That printed the game's description, as the logger's mode now does.
            getattr(self._emulator, name)(os.fsdecode(key), convert(value))

    return set_option


def _getter(name: str, convert: Any) -> Any:
    return lambda self, key: convert(getattr(self._emulator, name)(os.fsdecode(key)))


class ALEInterface:
    """Methods that have not changed, such as `act` and `lives`, are ale-py's own."""

    class Logger(enum.IntEnum):
        Info, Warning, Error = range(3)

    _mode = Logger.Error

    def __init__(self, emulator: Any = None) -> None:
        self.setLoggerMode(ALEInterface._mode)
        self._emulator = emulator or _ale_py().ALEInterface()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self).setdefault(name, getattr(self._emulator, name))

    @staticmethod
    def setLoggerMode(mode: int | str) -> None:
        modes, ale_py = ALEInterface.Logger, _ale_py()
        ALEInterface._mode = modes[mode.title()] if isinstance(mode, str) else modes(mode)
        ale_py.ALEInterface.setLoggerMode(getattr(ale_py.LoggerMode, ALEInterface._mode.name))

    setInt, getInt = _setter("setInt", int), _getter("getInt", int)
    setBool, getBool = _setter("setBool", bool), _getter("getBool", bool)
    setFloat, getFloat = _setter("setFloat", float), _getter("getFloat", float)
    setString, getString = _setter("setString", os.fsdecode), _getter("getString", os.fsencode)

    def loadROM(self, rom_file: _Text | Path) -> None:
        path = os.fsdecode(rom_file)
        if not Path(path).is_file():  # The emulator would end the process.
            raise FileNotFoundError(f"There is no game at {path}. atari_py.list_games() names those that there are.")
        self._emulator.loadROM(path)

    def getLegalActionSet(self) -> np.ndarray:
        return np.array([action.value for action in self._emulator.getLegalActionSet()], np.intc)

    def getMinimalActionSet(self) -> np.ndarray:
        return np.array([action.value for action in self._emulator.getMinimalActionSet()], np.intc)

    def getScreenDims(self) -> tuple[int, int]:
        height, width = self._emulator.getScreenDims()
        return width, height

    def getScreen(self, screen_data: np.ndarray | None = None) -> np.ndarray:
        return _filled(screen_data, self._emulator.getScreen().ravel())

    def getScreenGrayscale(self, screen_data: np.ndarray | None = None) -> np.ndarray:
        return _filled(screen_data, self._emulator.getScreenGrayscale()[..., None])

    def getScreenRGB2(self, screen_data: np.ndarray | None = None) -> np.ndarray:
        return _filled(screen_data, self._emulator.getScreenRGB())

    def getScreenRGB(self, screen_data: np.ndarray | None = None) -> np.ndarray:
        """A buffer of four channels gets blue, green, red and zero, as in the releases that asked for one."""
        if screen_data is None or screen_data.shape[2:] != (4,):
            return self.getScreenRGB2(screen_data)
        screen_data[..., :3], screen_data[..., 3] = self.getScreenRGB2()[..., ::-1], 0
        return screen_data

    def getRAM(self, ram: np.ndarray | None = None) -> np.ndarray:
        return _filled(ram, self._emulator.getRAM())

    def saveScreenPNG(self, filename: _Text) -> None:
        self._emulator.saveScreenPNG(os.fsdecode(filename))

    def saveState(self) -> None:
        vars(self).setdefault("_saved", []).append(self._emulator.cloneState())

    def loadState(self) -> None:
        if not vars(self).get("_saved"):
            raise RuntimeError("There is no state to load. Each call of loadState needs one of saveState before it.")
        self._emulator.restoreState(self._saved.pop())

    def deleteState(self, state: Any) -> None:
        """Python frees it."""

    def encodeStateLen(self, state: Any) -> int:
        return len(state.serialize())

    def encodeState(self, state: Any, buf: np.ndarray | None = None) -> np.ndarray:
        return _filled(buf, np.frombuffer(state.serialize(), np.uint8).copy())

    def decodeState(self, serialized: np.ndarray) -> Any:
        try:
            return _ale_py().ALEState(np.asarray(serialized, np.uint8).tobytes())
        except SystemError:
            raise ValueError("This is not a state of today's emulator. Replay its actions instead.") from None

"""What came along with `import *` from an old module, which scripts use without importing it."""

import importlib
from types import ModuleType

_IMPORTED_AS = {"gym": "gym", "spaces": "gym.spaces", "np": "numpy", "tf": "tensorflow", "os": "os", "time": "time"}


def __getattr__(name: str) -> ModuleType:
    if name not in _IMPORTED_AS:
        raise AttributeError(name)
    return importlib.import_module(_IMPORTED_AS[name])

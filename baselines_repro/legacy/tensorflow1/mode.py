"""Which of TensorFlow's global switches are thrown, as soon as anybody has imported it."""

import functools
import sys
import warnings
from types import ModuleType
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.client.session import BaseSession
from tensorflow.python.util import deprecation

from baselines_repro.legacy.callers import PicklableModule, caller, expects_tensorflow_1
from baselines_repro.legacy.tensorflow1 import keras_kept, variables
from baselines_repro.legacy.tensorflow1.paths import PATHS
from baselines_repro.legacy.tensorflow1.views import view

VERSION = "1.15.5"
v1 = view("tensorflow")


class _TwoFaced(PicklableModule):
    """`tensorflow` itself, however it was come by: version 1 to old code, and version 2 to the rest."""

    def __getattribute__(self, name: str) -> Any:
        is_python = name.startswith("__") and name not in ("__version__", "__all__")
        if not is_python and expects_tensorflow_1(caller()):
            return getattr(view("tensorflow"), name)
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(value, ModuleType) and expects_tensorflow_1(caller()):
            vars(view("tensorflow"))[name] = value
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if name in vars(view("tensorflow")) and expects_tensorflow_1(caller()):
            delattr(view("tensorflow"), name)
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        return dir(view("tensorflow")) if expects_tensorflow_1(caller()) else list(vars(self))


def _placing_softly(make: Any) -> Any:
    """Scripts name the GPU that their author had. What asks for a device that is not there runs on one that is."""

    @functools.wraps(make)
    def __init__(session: Any, target: str = "", graph: Any = None, config: Any = None) -> None:
        soft = tf.ConfigProto(allow_soft_placement=True)
        if config is not None:
            soft.MergeFrom(config)
        make(session, target, graph, soft)

    return __init__


def enter(tensorflow: ModuleType) -> None:
    # Whoever uses the launcher knows that the names are old.
    deprecation._PRINT_DEPRECATION_WARNINGS = False
    warnings.filterwarnings("ignore", ".* is deprecated and will be removed", module="tensorflow")
    tf.disable_v2_behavior()
    # Indexing a shape gives old code a Dimension, with its `value`, and the rest a number.
    tf.TensorShape._v2_behavior = property(lambda _: not expects_tensorflow_1(sys._getframe(2)))
    variables.restore()
    keras_kept.complete()
    BaseSession.__init__ = _placing_softly(BaseSession.__init__)
    tensorflow.__class__ = _TwoFaced
    # For importlib.import_module, which goes round the import hook.
    sys.modules.update({path: view(path) for path in PATHS if path.startswith("tensorflow.contrib")})

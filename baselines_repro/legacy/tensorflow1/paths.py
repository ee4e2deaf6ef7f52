"""Where each old path is served from. `finder` explains the notation."""

_V1, _OWN = "tensorflow._api.v2.compat.v1", "baselines_repro.legacy.tensorflow1"

PATHS = {
    "tensorflow": [_V1, f"{_OWN}.mode:__version__=VERSION,VERSION,disable_v2_behavior"],
    "tensorflow.layers": ["tensorflow.python.layers.layers"],
}

"""What old modules had themselves imported, which a script may take by name from any of them.

`import *` gives only what the tables list for that module. They name this one as their source of libraries.
"""

import importlib
from typing import Any


def _from(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names.split()}


_LIBRARIES = {
    **{name: name for name in ("cv2", "gym", "json", "os", "pickle", "random", "sys", "time", "warnings")},
    **{"MPI": "mpi4py.MPI", "np": "numpy", "osp": "os.path", "spaces": "gym.spaces", "tf": "tensorflow"},
    **_from("collections", "OrderedDict defaultdict deque"),
    **_from("gym.spaces", "Box Discrete MultiBinary MultiDiscrete"),
}
# What a package's modules most often took from one another, by its place in the package.
_OF_BOTH = {
    "logger": "logger",
    "tf_util": "common.tf_util",
    **_from("common", "Dataset explained_variance fmt_row set_global_seeds zipsame"),
    **_from("common.mpi_adam", "MpiAdam"),
    **_from("common.mpi_moments", "mpi_moments"),
    **_from("common.runners", "AbstractEnvRunner"),
    **_from("common.vec_env", "DummyVecEnv VecEnv VecEnvWrapper VecFrameStack VecNormalize"),
    **_from("a2c.utils", "Scheduler batch_to_seq discount_with_dones find_trainable_variables seq_to_batch"),
    **_from("deepq.replay_buffer", "ReplayBuffer"),
}
_OWN = {
    "baselines": {
        **_OF_BOTH,
        "U": "common.tf_util",
        **_from("common.distributions", "make_pdtype"),
        **_from("common.policies", "build_policy"),
        **_from("common.tf_util", "get_session load_variables save_variables"),
    },
    "stable_baselines": {
        **_OF_BOTH,
        **_from("a2c.utils", "linear mse"),
        **_from("common.callbacks", "BaseCallback CallbackList ConvertCallback"),
        **_from("common.policies", "ActorCriticPolicy get_policy_from_name"),
        **_from("trpo_mpi.utils", "add_vtarg_and_adv flatten_lists traj_segment_generator"),
    },
}


def _find(place: str) -> Any:
    path, _, name = place.partition(":")
    module = importlib.import_module(path)
    return getattr(module, name) if name else module


def imported_by(path: str, name: str) -> Any:
    """What the name meant in those modules of this one's package that imported it, or None."""
    package = path.partition(".")[0]
    if name in _OWN.get(package, ()) and (place := f"{package}.{_OWN[package][name]}") != f"{path}:{name}":
        return _find(place)
    return _find(_LIBRARIES[name]) if package in _OWN and name in _LIBRARIES else None


def __getattr__(name: str) -> Any:
    if name not in _LIBRARIES:
        raise AttributeError(name)
    return _find(_LIBRARIES[name])

"""Which processor a session uses, and how many threads."""

from collections.abc import Sequence

import tensorflow.compat.v1 as tf
from gymnasium import Space

from baselines_repro.core import launch
from baselines_repro.core.errors import UsageError, suggestion
from baselines_repro.core.spaces import as_gymnasium, is_image

DEVICES = ("auto", "cpu", "gpu")


def choose_gpu(device: str, convolutional: bool, gpus: Sequence[object], rank_on_host: int) -> int | None:
    """The index of this rank's GPU, or None for the CPU, where dense networks are faster."""
    if device not in DEVICES:
        raise UsageError(f"There is no device called {device!r}. {suggestion(str(device), DEVICES)}")
    if device == "gpu" and not gpus:
        raise UsageError(
            "TensorFlow finds no GPU. Use the device cpu, or install the driver and, in the baselines-repro folder, "
            "run: pip install '.[cuda]'"
        )
    wanted = device == "gpu" or (device == "auto" and convolutional)
    return rank_on_host % len(gpus) if wanted and gpus else None


def session_config(
    observation_space: Space | None = None,
    *,
    convolutional: bool | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> tf.ConfigProto:
    """Settings for a network that is convolutional, or failing that knowledge for one that may be.

    A dense network gets one thread: more only slow it down, and make its results depend on the number of cores.
    TensorFlow takes the number of threads from the first session of a process.
    """
    if convolutional is None:
        convolutional = observation_space is None or is_image(as_gymnasium(observation_space))
    threads = threads or (launch.cores_per_rank() if convolutional else 1)
    config = tf.ConfigProto(
        allow_soft_placement=True, intra_op_parallelism_threads=threads, inter_op_parallelism_threads=threads
    )
    gpu = choose_gpu(device, convolutional, tf.config.experimental.list_physical_devices("GPU"), launch.rank_on_host())
    if gpu is None:
        config.device_count["GPU"] = 0
    else:
        config.gpu_options.visible_device_list = str(gpu)
        config.gpu_options.allow_growth = True
    return config

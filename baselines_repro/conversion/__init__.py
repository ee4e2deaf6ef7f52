"""Internal: an old file as one of ours, by building its network afresh and giving it the file's weights."""

import contextlib
import io
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import logger, stable_api
from baselines_repro.conversion import act_functions, checkpoints, her_policies, tasks
from baselines_repro.core import registry
from baselines_repro.core.checkpoints.archive import Location, blaming, read_archive
from baselines_repro.core.errors import UsageError
from baselines_repro.core.launch import alone
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.session import Session, building
from baselines_repro.core.saved.policy import Given
from baselines_repro.core.spaces import space_from_description
from baselines_repro.stable_api.common import model_files


def converted(source: Location, old: Mapping[str, Any], given: Given) -> dict[str, Any]:
    """`old` is from `read_any`."""
    if old["old"] == "normalizer":
        raise UsageError(f"{source} holds VecNormalize's statistics, but no policy. Give the model's own file.")
    modules = {"act": act_functions, "variables": checkpoints, "her": her_policies}
    convert = _stable_model if old["old"] == "stable" else modules[old["old"]].converted
    with _apart(), blaming(source):
        return convert(source, old, given)


@contextlib.contextmanager
def _apart() -> Iterator[None]:
    """Building leaves no mark on the caller's graph, log, ranks or random numbers."""
    log, numbers = logger.Logger.CURRENT, np.random.get_state()
    logger.Logger.CURRENT = logger.Logger(None, [])
    try:
        with alone(), Session(graph=tf.Graph(), config=session_config(threads=1)) as session, building(session):
            yield
    finally:
        logger.Logger.CURRENT = log
        np.random.set_state(numbers)


def _stable_model(source: Location, old: Mapping[str, Any], given: Given) -> dict[str, Any]:
    changes = {
        name: value for name, value in {"policy": given.network, "activation": given.activation}.items() if value
    }
    cls = getattr(stable_api, registry.CLASSES[old["algorithm"]])
    # A seed would go to the caller's generators as the model is built.
    model = model_files.from_contents(cls, old, source, None, changes | {"seed": None})
    model.seed = old["stable_api"]["settings"].get("seed")
    model.save(file := io.BytesIO())
    model.sess.close()
    contents = read_archive(source, file.getvalue()) | {
        key: old[key] for key in ("hindsight", "goal_space") if key in old
    }
    observations = space_from_description(old["observation_space"])
    return contents | {"task": tasks.recipe_for(given, observations, stacking="blanks")}

"""Internal: `model.pretrain`."""

from collections.abc import Iterator
from typing import Any

from baselines_repro import logger
from baselines_repro.core import settings as check
from baselines_repro.core.algorithms.cloning import Cloning
from baselines_repro.core.errors import UsageError
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.saved.evaluation import ModelInTraining, evaluate_cloning
from baselines_repro.stable_api.common.misc_util import SetVerbosity


def pretrain(
    model: Any, dataset: Any, epochs: int, learning_rate: float, adam_epsilon: float, interval: int | None
) -> None:
    epochs, variables = check.count("n_epochs", epochs), model._weights().variables
    interval = check.period("val_interval", interval) or max(1, epochs // 10)
    if not hasattr(dataset, "epoch"):
        raise UsageError(f"pretrain takes a data set, such as ExpertDataset(path), not {dataset!r}.")
    dataset.fit(model, needs_actions=True)
    observations, *_, predicted = model._get_pretrain_placeholders()  # A user's has the actions' between them.
    cloning = Cloning(model.sess, variables, observations, predicted, model.action_space, Ranks(), adam_epsilon)
    normalizer = model.get_vec_normalize_env()

    def as_seen(batch: tuple[Any, Any]) -> tuple[Any, Any]:
        """Demonstrations are raw."""
        return (normalizer.normalize_obs(batch[0]), batch[1]) if normalizer else batch

    if normalizer and normalizer.is_fresh and normalizer.ob_rms and normalizer.training:
        normalizer.ob_rms.update(dataset.get_next_batch_of(-1, "train")[0])

    def rounds() -> Iterator[int]:
        for epoch in range(1, epochs + 1):
            loss = cloning.train(map(as_seen, dataset.epoch()), learning_rate)
            if epoch % interval == 0:
                held_out = cloning.loss(*as_seen(dataset.get_next_batch_of(-1, "val")))
                logger.info(f"Epoch {epoch}: training loss {loss:.6f}, validation loss {held_out:.6f}")
            yield cloning.steps

    with SetVerbosity(model.verbose):
        evaluate_cloning(ModelInTraining(model._venv, Ranks(), model.save), rounds())

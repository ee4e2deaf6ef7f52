"""What an evaluation during training found, and the log of that."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from baselines_repro.core import logger
from baselines_repro.core.checkpoints.archive import replacing

LOG_FILE, BEST_POLICY = "evaluation.csv", "best_policy.zip"


@dataclass(frozen=True)
class Score:
    """One evaluation. Its returns are the task's own, never normalised."""

    steps: int  # of training so far, over all ranks
    returns: list[float]
    lengths: list[int]
    success_rate: float | None  # if the task reports `is_success`
    is_best: bool = False  # whether its mean is above all earlier ones

    @property
    def mean_return(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std_return(self) -> float:
        return float(np.std(self.returns))


def _columns(score: Score) -> dict[str, float | None]:
    returns = {"mean_return": score.mean_return, "std_return": score.std_return}
    return returns | {"mean_length": float(np.mean(score.lengths)), "success_rate": score.success_rate}


def scalars(score: Score) -> dict[str, float]:
    """For TensorBoard."""
    return {f"evaluation/{name}": value for name, value in _columns(score).items() if value is not None}


def in_words(score: Score) -> str:
    return (
        f"Evaluation after {score.steps} steps: mean return {score.mean_return:.2f} +/- {score.std_return:.2f} over "
        f"{len(score.returns)} episodes"
        + ("" if score.success_rate is None else f", success rate {score.success_rate:.2f}")
        + (", the best so far." if score.is_best else ".")
    )


def write_log(folder: Path, scores: Sequence[Score]) -> None:
    """A file of its own, so that the algorithm's rows in progress.csv are the same with evaluation as without."""
    rows = [{"total_timesteps": score.steps, **_columns(score)} for score in scores]
    writer = csv.DictWriter(text := io.StringIO(), rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    with replacing(folder / LOG_FILE) as file:
        file.write(text.getvalue().encode())


def tensorboard_outputs() -> list[logger.TensorBoardOutputFormat]:
    return [own for own in logger.get_current().output_formats if isinstance(own, logger.TensorBoardOutputFormat)]

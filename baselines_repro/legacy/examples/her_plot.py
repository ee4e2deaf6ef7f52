"""`her.experiment.plot`: for each task, the median and quartiles of the success rate over the runs in a folder."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from baselines_repro.core.errors import UsageError
from baselines_repro.legacy.examples import flags


def smooth_reward_curve(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value becomes the mean of those within a sixtieth of the curve."""
    return x, pd.Series(y).rolling(2 * math.ceil(len(x) / 60) + 1, min_periods=1, center=True).mean().to_numpy()


def load_results(file: str | Path) -> dict[str, np.ndarray] | None:
    """The columns of a progress.csv, or None if it has no rows."""
    if not (Path(file).is_file() and Path(file).stat().st_size) or (table := pd.read_csv(file)).empty:
        return None
    return {str(name).strip(): column.fillna(0).to_numpy(float) for name, column in table.items()}


def pad(xs: Sequence[np.ndarray], value: float = np.nan) -> np.ndarray:
    longest = max(map(len, xs))
    return np.array([np.concatenate([x, np.full((longest - len(x), *x.shape[1:]), value)]) for x in xs])


def main() -> None:
    args = flags.parse({"smooth": (1, "1 to smooth the curves")}, "dir")
    curves = defaultdict[str, dict[str, list]](lambda: defaultdict(list))
    for log in sorted(Path(args.dir).rglob("progress.csv")):
        if not (log.with_name("params.json").is_file() and (results := load_results(log))):
            print(f"Skipping {log.parent}, which has no params.json or no rows.")
            continue
        params = json.loads(log.with_name("params.json").read_text())
        task, curve = params["env_name"], (results["epoch"] + 1, results["test/success_rate"])
        label = (
            f"{'her' if params['replay_strategy'] == 'future' else 'ddpg'}-{'dense' if 'Dense' in task else 'sparse'}"
        )
        curves[task.replace("Dense", "")][label].append(smooth_reward_curve(*curve) if args.smooth else curve)
    if not curves:
        raise UsageError(f"{args.dir} has no run of her.experiment.train. Give the folder of its logs.")
    for task, by_label in curves.items():
        axes = (figure := Figure()).add_subplot(title=task, xlabel="Epoch", ylabel="Median Success Rate")
        for label, runs in sorted(by_label.items()):
            epochs, rates = map(pad, zip(*runs, strict=True))
            low, median, high = np.nanpercentile(rates, [25, 50, 75], axis=0)
            axes.plot(np.nanmax(epochs, axis=0), median, label=label)
            axes.fill_between(np.nanmax(epochs, axis=0), low, high, alpha=0.25)
        axes.legend()
        figure.savefig(path := Path(args.dir, f"fig_{task}.png"))
        print(f"Saved {path}")

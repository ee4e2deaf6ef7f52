"""The bands that can be drawn around a mean over seeds."""

import numpy as np

from baselines_repro.core.errors import UsageError, suggestion

DEFAULT_BAND = "ci"
# Each kind, and what a picture says of it.
BANDS = {
    "ci": "Mean and 95% confidence interval (Student's t)",
    "se": "Mean ± 1 standard error",
    "std": "Mean ± 1 standard deviation",
    "range": "Mean, and range from lowest to highest seed",
    "none": "Mean over seeds",
}


def check_band(band: str) -> str:
    if band not in BANDS:
        raise UsageError(f"There is no band called {band!r}. {suggestion(band, BANDS)}")
    return band


def half_width(band: str, std: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Of "ci", "se" or "std", given the population standard deviation. NaN where one seed shows no spread."""
    degrees = np.maximum(seeds - 1, 1)
    width = std if band == "std" else std / np.sqrt(degrees)
    if band == "ci":
        from scipy.special import stdtrit  # The quantiles of Student's t.

        width = width * stdtrit(degrees, 0.975)
    return np.where(seeds > 1, width, np.nan)

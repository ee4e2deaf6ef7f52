"""Internal: clips' embeddings, as a picture or as numbers."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from baselines_repro.core.log_formats import spreadsheet_safe
from gail.vae.clips import Clip
from gail.vae.networks import Encoder

_MOST_LABELS, _MOST_WINDOWS = 30, 2000


def write_embeddings(encoder: Encoder, clips: Sequence[Clip], path: Path) -> np.ndarray:
    """In the format that the suffix of `path` names. Returns them."""
    embeddings = np.array([encoder.get_laten_vector(clip.states) for clip in clips])
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() != ".csv":
        _draw(encoder, clips, embeddings, path)
        return embeddings
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(["clip", *(f"z{index}" for index in range(embeddings.shape[1]))])
        writer.writerows([spreadsheet_safe(clip.name), *z] for clip, z in zip(clips, embeddings, strict=True))
    return embeddings


def _windows(states: np.ndarray, length: int, most: int) -> np.ndarray:
    firsts = np.unique(np.linspace(0, len(states) - length, min(most, len(states) // 4 + 1)).astype(int))
    return states[firsts[:, None] + np.arange(length)]


def _draw(encoder: Encoder, clips: Sequence[Clip], embeddings: np.ndarray, path: Path) -> None:
    """Each clip as a large dot and its windows as small ones, on the two axes along which those differ most."""
    import matplotlib
    from matplotlib.figure import Figure

    most = max(2, _MOST_WINDOWS // len(clips))
    parts = [encoder.get_laten_vector(_windows(clip.states, encoder.config.window, most)) for clip in clips]
    counts, windows, centre = list(map(len, parts)), np.concatenate(parts), embeddings.mean(axis=0)
    # Each clip weighs the same. The padding gives a second axis even to an embedding of one number.
    spread = np.pad((windows - centre) / np.sqrt(np.repeat(counts, counts))[:, None], [(0, 2), (0, 1)])
    _, sizes, directions = np.linalg.svd(spread, full_matrices=False)
    shares = sizes**2 / (np.sum(sizes**2) or 1)
    large, small = ((points - centre) @ directions[:2, :-1].T for points in (embeddings, windows))

    meaning, values = "Speed over the ground (m/s)", [clip.speed for clip in clips]
    if values[0] is None:
        meaning, values = "Return", [clip.score for clip in clips]
    if not np.isfinite(np.array(values)).all() or len(set(values)) == 1:
        meaning, values = "Place among the clips", list(range(len(clips)))
    # Names come from users' files, so a $ in one is a dollar sign.
    with matplotlib.rc_context(
        {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "pdf.fonttype": 42}
    ):
        figure = Figure(figsize=(7, 5), layout="constrained")
        axes = figure.add_subplot(title="Embeddings of the clips (large) and of their windows (small)")
        axes.scatter(small[:, 0], small[:, 1], c=np.repeat(np.array(values), counts), s=8, alpha=0.45, linewidths=0)
        dots = axes.scatter(large[:, 0], large[:, 1], c=np.array(values), s=70, edgecolors="black")
        for clip, place in zip(clips, large, strict=True) if len(clips) <= _MOST_LABELS else ():
            name = clip.name.encode(errors="replace").decode().rsplit(".", 1)[0][-30:]
            axes.annotate(name, place, xytext=(6, 4), textcoords="offset points", fontsize="small")
        axes.set(xlabel=f"First principal axis ({shares[0]:.0%} of the variance)", ylabel=f"Second ({shares[1]:.0%})")
        axes.spines[["top", "right"]].set_visible(False)
        axes.margins(0.08)
        figure.colorbar(dots, label=meaning)
        figure.savefig(path, dpi=120)

"""Internal: reading `.amc` files, and having dm_control's converter turn them into poses.

That converter's own parser stops without a word at a blank line or a skipped frame, and never reads a bone's name. So
files are checked here, and it is given a clean copy.
"""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from baselines_repro.core.errors import UsageError

FRAME_SECONDS = 1 / 120
_MOST_BYTES, _FEWEST_FRAMES = 100 * 2**20, 4  # A cubic spline needs four.
_LIMBS = {"clavicle": 2, "humerus": 3, "radius": 1, "wrist": 1, "hand": 2, "fingers": 1, "thumb": 2}
_LEGS = {"femur": 3, "tibia": 1, "foot": 2, "toes": 1}
# CMU's skeleton in the converter's order, with how many numbers each bone has.
BONES = {
    "root": 6,
    **dict.fromkeys(("lowerback", "upperback", "thorax", "lowerneck", "upperneck", "head"), 3),
    **{side + bone: count for part in (_LIMBS, _LEGS) for side in "rl" for bone, count in part.items()},
}
_NUMBERS = sum(BONES.values())
_OPENING_FRAMES, _JERK_DEGREES = 12, 30


def read_frames(path: Path) -> np.ndarray:
    """[T, 62]: the root's place, and then angles in degrees."""
    if path.stat().st_size > _MOST_BYTES:
        raise UsageError(f"it is past the limit of {_MOST_BYTES // 2**20} MB")
    frames: dict[int, list[tuple[str, list[float]]]] = {}
    in_radians, frame = False, None
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").lower().splitlines(), 1):
        name, *words = line.partition("#")[0].split() or [""]
        if name.isdecimal() and len(name) < 10 and not words:
            if frame is not None and int(name) != frame + 1:
                raise UsageError(f"frame {name} on line {number} follows frame {frame}")
            frames[frame := int(name)] = []
        elif frame is None:
            in_radians |= name == ":radians"
        elif name:
            frames[frame].append((name, [_as_number(word, number) for word in words]))
    if len(frames) < _FEWEST_FRAMES:
        raise UsageError(f"it is too short, with {len(frames)} frames" if frames else "it has no numbered frames")
    table = np.array([_as_row(frame, bones) for frame, bones in frames.items()])
    table[:, 3:] *= 180 / math.pi if in_radians else 1
    return table


def _as_number(word: str, line: int) -> float:
    try:
        if abs(value := float(word)) < 1e6:
            return value
    except ValueError:
        pass
    raise UsageError(f"line {line} has {word[:20]!r} where a length or an angle belongs")


def _as_row(frame: int, bones: list[tuple[str, list[float]]]) -> list[float]:
    """Bones with CMU's names may come in any order. With others, only their order can say which is which."""
    named = dict(bones)
    is_cmu = named.keys() <= BONES.keys()
    for name, count in BONES.items() if is_cmu else ():
        if len(named.get(name, ())) != count:
            raise UsageError(f"frame {frame} has {len(named.get(name, ()))} numbers for {name}, not {count}")
    row = [value for own in (map(named.__getitem__, BONES) if is_cmu else (own for _, own in bones)) for value in own]
    if len(row) != _NUMBERS:
        raise UsageError(f"frame {frame} has {len(row)} numbers, and CMU's skeleton has {_NUMBERS}")
    return row


def convert(frames: np.ndarray, physics: Any, timestep: float) -> np.ndarray:
    """The `qpos` at every `timestep`. [T, 62] -> [T', 63]."""
    from dm_control.suite.utils import parse_amc

    frames = _continuous(frames)
    if len(frames) < _FEWEST_FRAMES or (len(frames) - 1) * FRAME_SECONDS < 2 * timestep:
        raise UsageError(f"it is too short, with {len(frames)} frames")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "clip.amc")
        copy.write_text("".join(f"{n}\nall {' '.join(map(str, row))}\n" for n, row in enumerate(frames.tolist(), 1)))
        return parse_amc.convert(str(copy), physics, timestep).qpos.T


def _continuous(frames: np.ndarray) -> np.ndarray:
    """Without the jumps that would throw the converter's splines off."""
    from dm_control.mujoco.math import euler2quat

    frames = np.column_stack([frames[:, :6], np.unwrap(frames[:, 6:], period=360, axis=0)])
    # As a performer turns round, the root's quaternion changes sign. A whole turn about one axis changes it back.
    turns = np.array([euler2quat(*angles) for angles in frames[:, 3:6]])
    frames[1:, 3] += 360 * (np.cumsum((turns[1:] * turns[:-1]).sum(axis=1) < 0) % 2)
    # Some clips open before every limb has been found.
    jerks = np.flatnonzero(np.abs(np.diff(frames[:_OPENING_FRAMES, 6:], axis=0)).max(axis=1) > _JERK_DEGREES)
    return frames[jerks.max(initial=-1) + 1 :]

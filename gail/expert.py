"""Stable Baselines' ways to record demonstrations and to read them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Env

from baselines_repro.core import settings as check
from baselines_repro.core.checkpoints.archive import Location, replacing
from baselines_repro.core.envs import catalogue
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.errors import UsageError
from baselines_repro.core.spaces import is_image
from baselines_repro.stable_api.common.misc_util import SetVerbosity
from gail.dataset import Batch, Mujoco_Dset
from gail.demonstrations import episodes_of
from gail.episodes import Episode, as_table
from gail.recording import record_episodes

__all__ = ["ExpertDataset", "generate_expert_traj"]


class ExpertDataset(Mujoco_Dset):
    """Demonstrations from a file, or as `traj_data` from `generate_expert_traj`, split at random.

    Images are always read at once, in this process, which is all that `sequential_preprocessing` could ask for.
    """

    def __init__(
        self,
        expert_path: Location | None = None,
        traj_data: Mapping[str, Any] | None = None,
        train_fraction: float = 0.7,
        batch_size: int = 64,
        traj_limitation: float = -1,
        randomize: bool = True,
        verbose: int = 1,
        sequential_preprocessing: bool = False,
    ) -> None:
        if (expert_path is None) == (traj_data is None):
            raise UsageError("Give ExpertDataset either an expert_path or traj_data.")
        self._table, self.batch_size = traj_data, check.count("batch_size", batch_size)
        source = "traj_data" if expert_path is None else expert_path
        super().__init__(source, None, traj_limitation, train_fraction=train_fraction, randomize=randomize)
        self.observations, self.actions, self.returns = self.obs, self.acs, self.rets
        with SetVerbosity(verbose):
            self.log_info()

    def _read(self) -> list[Episode]:
        return super()._read() if self._table is None else episodes_of(self._table)

    def _order_before_split(self, rows: np.ndarray) -> np.ndarray:
        return np.random.permutation(rows)

    def init_dataloader(self, batch_size: int) -> None:
        self.batch_size = check.count("batch_size", batch_size)

    def plot(self) -> None:
        """Show a histogram of the episodes' returns."""
        import matplotlib.pyplot as plt

        plt.hist(self.returns)
        plt.show()

    def get_next_batch(self, split: str | None = None) -> Batch:  # type: ignore[override]
        return self.get_next_batch_of(self.batch_size, split)


def generate_expert_traj(
    model: Any,
    save_path: str | os.PathLike[str] | None = None,
    env: Env | VecEnv | str | None = None,
    n_timesteps: float = 0,
    n_episodes: int = 100,
    image_folder: str | None = None,
) -> dict[str, np.ndarray]:
    """Record episodes of a model, after training it for `n_timesteps`, or of a function from observation to action.

    Returns the arrays, and writes them to `save_path` with the ending ".npz". Images are among them, unless there is
    an `image_folder`, which is beside that file.
    """
    is_model = hasattr(model, "predict")
    env = model.get_env() if env is None and hasattr(model, "get_env") else env
    if env is None or (n_timesteps and not is_model):
        raise UsageError("generate_expert_traj needs an env, unless its model has one, and can only train a model.")
    if n_timesteps:
        model.learn(n_timesteps)
    venv = as_vec_env(catalogue.make(catalogue.current_id(env, print)) if isinstance(env, str) else env)

    def predict(observations: Any, state: object, starts: object) -> tuple[Any, Any]:
        if is_model:
            return model.predict(observations, state=state, mask=starts)
        actions = model(observations) if venv is env else [model(observations[0])]
        return np.reshape(actions, (venv.num_envs, *(venv.action_space.shape or ()))), None

    table = as_table(record_episodes(venv, predict, n_episodes))
    if image_folder is not None and is_image(venv.observation_space):
        table["obs"] = _as_files(table["obs"], Path(save_path or "_").parent / image_folder)
    if save_path is not None:
        with replacing(save_path if str(save_path).endswith(".npz") else f"{save_path}.npz") as file:
            np.savez(file, **table)
    return table


def _as_files(images: np.ndarray, folder: Path) -> np.ndarray:
    from PIL import Image

    if images.dtype != np.uint8 or images.shape[-1] not in (1, 3, 4) or any(folder.glob("*.png")):
        raise UsageError("image_folder must be new, and takes bytes with 1, 3 or 4 channels. Leave it out.")
    folder.mkdir(parents=True, exist_ok=True)
    names = [str(folder / f"{index}.png") for index in range(len(images))]
    for image, name in zip(images, names, strict=True):
        Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image).save(name)
    return np.array(names)

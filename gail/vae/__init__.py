"""A trajectory VAE, whose embeddings GAIL is conditioned on (Wang et al. 2017). Importing it loads nothing heavy."""

from typing import TYPE_CHECKING

from baselines_repro.core.lazy import lazy_exports

if TYPE_CHECKING:
    from gail.vae.adversarial import policy_from
    from gail.vae.clips import Clip, StateDataset, load_demonstrations, load_state_dataset
    from gail.vae.config import Config
    from gail.vae.humanoid import HumanoidCMU
    from gail.vae.model import TrajectoryVAE, load
    from gail.vae.networks import ActionDecoder, Encoder, MlpStateDecoder
    from gail.vae.scoring import evaluate
    from gail.vae.training import learn
    from gail.vae.wavenet import WaveNetStateDecoder

__all__ = [
    "ActionDecoder",
    "Clip",
    "Config",
    "Encoder",
    "HumanoidCMU",
    "MlpStateDecoder",
    "StateDataset",
    "TrajectoryVAE",
    "WaveNetStateDecoder",
    "evaluate",
    "learn",
    "load",
    "load_demonstrations",
    "load_state_dataset",
    "policy_from",
]

_MODULES = {
    **dict.fromkeys(("Clip", "StateDataset", "load_demonstrations", "load_state_dataset"), ".clips"),
    **dict.fromkeys(("ActionDecoder", "Encoder", "MlpStateDecoder"), ".networks"),
    **dict.fromkeys(("TrajectoryVAE", "load"), ".model"),
    "Config": ".config",
    "HumanoidCMU": ".humanoid",
    "WaveNetStateDecoder": ".wavenet",
    "evaluate": ".scoring",
    "learn": ".training",
    "policy_from": ".adversarial",
}

__getattr__ = lazy_exports(__name__, _MODULES)

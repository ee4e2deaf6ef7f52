"""Internal: the trajectory VAE of Wang et al. 2017, its loss, and its file."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow import Tensor

from baselines_repro.core.checkpoints.archive import Location, blaming, read_archive, write_archive
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.session import Session, building
from baselines_repro.core.runtime.weights import Weights
from baselines_repro.core.versions import installed_versions
from gail.vae.config import Config, Units
from gail.vae.networks import ActionDecoder, Encoder, MlpStateDecoder
from gail.vae.wavenet import WaveNetStateDecoder

_ALGORITHM = "vae"


class TrajectoryVAE:
    """An `encoder`, a `state_decoder` and, where there are actions, an `action_decoder`, in a graph of their own."""

    def __init__(self, units: Units, config: Config | None = None) -> None:
        self.units, self.config = units, config or Config()
        self.session = Session(graph=tf.Graph(), config=session_config(convolutional=False))
        kind = WaveNetStateDecoder if self.config.state_decoder == "wavenet" else MlpStateDecoder
        with building(self.session):
            self.encoder, self.state_decoder = Encoder(units, self.config), kind(units, self.config)
            self.action_decoder = ActionDecoder(units, self.config) if units.has_actions else None
        parts = filter(None, (self.encoder, self.state_decoder, self.action_decoder))
        self.weights = Weights(self.session, {name: own for part in parts for name, own in part.variables.items()})

    def losses(self, rows: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The paper's "loss" over the number of steps in a window, and its terms. It is estimated from some of those.

        `rows` has B "windows" and their "noise" [B, Z]; and for S steps of each in turn, the "states", their
        "state_noise" and "changes", and any "actions".
        """
        mean, std = self.encoder(rows["windows"])
        # Reparameterised, so that the decoders' errors train the encoder.
        z = tf.repeat(mean + std * rows["noise"], tf.shape(rows["states"])[0] // tf.shape(mean)[0], axis=0)
        z.set_shape([None, self.config.latent_size])
        divergence = tf.reduce_sum(0.5 * (tf.square(mean) + tf.square(std) - 1) - tf.log(std), axis=1)
        terms = {"state_loss": self.state_decoder.neglogp(rows["states"], z, rows["changes"], rows["state_noise"])}
        if self.action_decoder:
            terms["action_loss"] = self.action_decoder.neglogp(rows["states"], z, rows["actions"])
        terms, kl = {name: tf.reduce_mean(term) for name, term in terms.items()}, tf.reduce_mean(divergence)
        # Where a state says much about the style, the prior would empty the embedding before the decoders used it.
        cost = self.config.kl_weight * tf.maximum(kl, self.config.free_nats) / (self.config.window - 1)
        return terms | {"kl": kl, "loss": sum(terms.values()) + cost}

    def describe(self) -> dict[str, Any]:
        """The contents of its file."""
        about = {"config": dataclasses.asdict(self.config), "units": self.units._asdict()}
        return {"algorithm": _ALGORITHM, "versions": installed_versions(), **about, "variables": self.weights.get()}

    def save(self, path: Location) -> None:
        write_archive(path, self.describe())


def read(path: Location) -> dict[str, Any]:
    contents = read_archive(path)
    if contents.get("algorithm") != _ALGORITHM:
        raise UsageError(f"{path} is not a trajectory VAE. Give the file that python -m gail.vae train saved.")
    return contents


def load(path: Location) -> TrajectoryVAE:
    """Open what `learn` or `save` wrote. No code from the file runs."""
    contents = read(path)
    with blaming(path):
        model = TrajectoryVAE(Units(**contents["units"]), Config(**contents["config"]))
        model.weights.set(contents["variables"], required=model.weights.variables, source=path)
    return model

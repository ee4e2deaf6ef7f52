"""The network and the PPO learner that an agent shares with its clones."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import Space, spaces

from baselines_repro.common.policies import _network_of, build_policy
from baselines_repro.core.agents.actor_critic import ActorCritic, PolicyGraph
from baselines_repro.core.algorithms import ppo
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.reading import read_any
from baselines_repro.core.checkpoints.variables import variables_in
from baselines_repro.core.errors import UsageError
from baselines_repro.core.masks import choice_sizes, has_mask, with_mask, without_mask
from baselines_repro.core.mpi import Ranks
from baselines_repro.core.nests import map_nest
from baselines_repro.core.runtime.devices import session_config
from baselines_repro.core.runtime.session import Session, building
from baselines_repro.core.runtime.weights import model_scope
from baselines_repro.core.saved.policy import EnvDescription, describe_policy
from baselines_repro.core.saved.restoring import refuse_another_policy
from baselines_repro.core.spaces import space_from_description
from baselines_repro.core.training.finite import check_losses
from baselines_repro.user_loop.steps import Step, as_arrays


class Trainer:
    """In a graph of its own, with PPO2's variable names.

    A mask may come with any discrete action, so the network is built twice on the same weights. The plain one acts,
    since it may be dense layers alone, and so quick. The masked one is trained.
    """

    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        config: ppo.Config,
        network: str | Callable[..., Any],
        network_kwargs: Mapping[str, Any],
        generator: np.random.Generator,
    ) -> None:
        self.action_space, self._config, self._generator = action_space, config, generator
        self.plain_space, self.training_space = without_mask(observation_space), observation_space
        self.was_given_masks = has_mask(observation_space)
        if isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete) and not self.was_given_masks:
            self.training_space = with_mask(observation_space, spaces.MultiBinary(sum(choice_sizes(action_space))))
        self._minibatch_rows = config.minibatch_rows(num_envs=1, recurrent=False)

        session = Session(graph=tf.Graph(), config=session_config(observation_space))
        with building(session), _initial_weights_from(generator):
            with model_scope("ppo2_model") as variables:
                tasks = [
                    SimpleNamespace(observation_space=space, action_space=action_space)
                    for space in (self.plain_space, self.training_space)
                ]
                policies = [build_policy(task, network, **network_kwargs)(sess=session) for task in tasks]
            if policies[0].initial_state is not None:
                raise UsageError("An Agent has no recurrent form. Put the history that it needs in the observation.")
            graph = PolicyGraph(session, _network_of(policies[1]), action_space, variables)
            model = ppo.Model(graph, Ranks(), ent_coef=config.ent_coef, vf_coef=config.vf_coef)
            self._plain, self._masked = (ActorCritic(graph, _network_of(own), own._policy) for own in policies)
        self._learner = model.learner
        self._plain.weights.initialize()
        self._plain.add_variables(model.variables)
        self.policy = self._plain.snapshot_policy()
        self._closed: list[Step] = []
        self.updates, self.stats = 0, dict[str, float]()

    @property
    def steps(self) -> int:
        return self.updates * self._config.nsteps + len(self._closed)

    def add(self, step: Step) -> None:
        """Take a closed step, and learn if that completes a batch."""
        self._closed.append(step)
        if len(self._closed) == self._config.nsteps:
            self._update()

    def _update(self) -> None:
        config, steps, self._closed = self._config, self._closed, []
        order = [self._generator.permutation(config.nsteps) for _ in range(config.noptepochs)]
        minibatches = np.reshape(order, (-1, self._minibatch_rows))
        # Nobody knows how long the user's loop will go on, so it is taken to last as long again.
        train_epochs, _ = self._learner.plan(self._minibatch_rows, self.updates * len(minibatches), None)
        batch = as_arrays(steps, config.gamma, config.lam)
        stats = train_epochs(batch, config.nsteps, minibatches, config.at(1.0))
        seen = map_nest(lambda *rows: np.concatenate(rows), *(step.observation for step in steps))
        self._masked.count_observations(seen, Ranks())
        self.updates += 1
        self.stats = dict(zip(ppo.STAT_NAMES, stats.mean(axis=0).tolist(), strict=True))
        check_losses(self.steps, self.stats)
        self.policy = self._plain.snapshot_policy()

    def variables(self) -> dict[str, np.ndarray]:
        return {name: value.copy() for name, value in self._plain.everything.get().items()}

    def describe(self, variables: Mapping[str, np.ndarray], masked: bool) -> dict[str, Any]:
        """The contents of a PPO2 file with these variables."""
        space, core = (self.training_space, self._masked) if masked else (self.plain_space, self._plain)
        model = {"variables": variables, "acting": core.acting}
        return describe_policy("ppo2", EnvDescription(), space, self.action_space, **model)

    def load(self, path: Location) -> None:
        core, contents = self._plain, read_any(path)
        variables = variables_in(contents, path, list(core.weights.variables))
        if contents.get("normalizer"):
            raise UsageError(
                f"{path} was trained behind VecNormalize, which an Agent does not have. Act with baselines_repro.load, "
                "or train it further with run --load_path."
            )
        core.everything.refuse_leftovers(variables, path)
        core.everything.set(variables, core.weights.variables, path)
        if "acting" in contents:
            takes_mask = has_mask(space_from_description(contents["observation_space"]))
            refuse_another_policy(contents, self.describe(self.variables(), takes_mask), path)
        self.policy = core.snapshot_policy()


@contextlib.contextmanager
def _initial_weights_from(generator: np.random.Generator) -> Iterator[None]:
    """Initialisers draw from NumPy's global generator, which the user's game may be using too."""
    before, seed = np.random.get_state(), int(generator.integers(2**31))
    np.random.seed(seed)
    tf.set_random_seed(seed)
    try:
        yield
    finally:
        np.random.set_state(before)

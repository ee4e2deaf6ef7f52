"""Internal: acting with a model whose policy is an ActorCriticPolicy. `base_class` is the public path."""

import inspect
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from baselines_repro.core.acting.bounded import bounded_sampler, distribution_name
from baselines_repro.core.acting.policy import for_env, in_batches_of, recurrent_inputs
from baselines_repro.core.acting.sampling import noise_generator, sampler_for
from baselines_repro.core.agents.on_policy import Overrides
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError
from baselines_repro.core.experience.rollout import Collector, value_scale_in
from baselines_repro.core.launch import launched_rank
from baselines_repro.core.masks import playable, with_given_mask
from baselines_repro.core.nests import Nest, leaves
from baselines_repro.core.overrides import Override, StockMethods
from baselines_repro.core.runtime.value_scale import in_true_units
from baselines_repro.core.saved.graphs import describe_acting
from baselines_repro.core.saved.policy import SavedPolicy
from baselines_repro.core.spaces import as_batch
from baselines_repro.stable_api.common.base_model import BaseRLModel, GivenEnv, GivenPolicy
from baselines_repro.stable_api.common.policies import ActorCriticPolicy, FeedForwardPolicy, LstmPolicy, _StockPolicy

_SMALLEST_PROBABILITY = 1e-30


class ActorCriticRLModel(BaseRLModel):
    """`setup_model` sets `act_model`, and from it `step`, `proba_step`, `value` and `initial_state`."""

    act_model: Any = None
    initial_state: Any = None
    step: Callable[..., Any]
    proba_step: Callable[..., Any]
    value: Callable[..., Any]
    _core: Any = None
    _runner: Any = None
    _recurrent_state: Any = None
    _built_calls: tuple = ()
    _policy_base, _stock_policies = ActorCriticPolicy, (FeedForwardPolicy, LstmPolicy)

    def __init__(
        self,
        policy: GivenPolicy,
        env: GivenEnv,
        _init_setup_model: bool,
        verbose: int = 0,
        policy_base: type = ActorCriticPolicy,
        requires_vec_env: bool = False,
        policy_kwargs: Mapping[str, Any] | None = None,
        seed: int | None = None,
        n_cpu_tf_sess: int | None = None,
    ) -> None:
        """It is the subclass that acts on `_init_setup_model`, when it is ready."""
        super().__init__(policy, env, verbose, requires_vec_env, policy_base, policy_kwargs, seed, n_cpu_tf_sess)

    @property
    def distribution(self) -> str | None:
        """The name of the one that Box actions are drawn from. It is kept in `policy_kwargs`."""
        if file := self._file_without_policy:
            chosen = file["acting"].get("distribution")
        elif self.act_model is not None:
            chosen = getattr(self.act_model._network().sampler, "name", None)
        else:
            chosen = self.policy_kwargs.get("distribution")
        if chosen is None:
            return "gaussian" if isinstance(self.action_space, spaces.Box) else None
        return distribution_name(chosen)

    @distribution.setter
    def distribution(self, distribution: str | None) -> None:
        if distribution is None:
            return
        name, other = distribution_name(distribution), self.policy_kwargs.get("distribution")
        if (self.sess or self._file_without_policy) and name != self.distribution:
            raise UsageError(f"This model's weights are not for distribution={name}. For that, make a new model.")
        if other is not None and distribution_name(other) != name:
            raise UsageError(f"distribution is {name}, but in policy_kwargs it is {other}. Give it only once.")
        self.policy_kwargs["distribution"] = name

    def _new_policy(self, envs: int, steps: int, rows: int | None, reuse: bool) -> Any:
        settings = dict(self.policy_kwargs)
        wanted = bounded_sampler(settings.get("distribution"), self.action_space)
        parameters = inspect.signature(self.policy).parameters.values()
        if not any(own.name == "distribution" or own.kind is own.VAR_KEYWORD for own in parameters):
            settings.pop("distribution", None)
        policy = self.policy(
            self.sess, self.observation_space, self.action_space, envs, steps, rows, reuse=reuse, **settings
        )
        if wanted and type(policy._network().sampler) is not type(wanted):
            raise UsageError(
                f"{self.policy.__name__} does not use distribution={wanted.name}. Have it pass that argument to "
                "super().__init__, and build its head with pdtype.proba_distribution_from_latent."
            )
        return policy

    @classmethod
    def load(
        cls, load_path: Location, env: GivenEnv = None, custom_objects: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> Self:
        """As for any model. A `distribution` can only be the one that it was trained with."""
        distribution = kwargs.pop("distribution", None)
        model = super().load(load_path, env, custom_objects, **kwargs)
        model.distribution = distribution
        return model

    def _make_runner(self) -> Any:
        raise UsageError(f"{type(self).__name__} has no runner. Give the class a _make_runner.")

    @property
    def runner(self) -> Any:
        """It is kept from one `learn` to the next, until the environment changes."""
        if self._runner is None:
            self._handed_to_runner = self._env_runner
            try:
                self._runner = self._make_runner()
            finally:
                self._handed_to_runner = None
            if self._env_runner is not None and self._recurrent_state is not None:
                self._runner.states = self._recurrent_state
        return self._runner

    @runner.setter
    def runner(self, runner: Any) -> None:
        self._runner = runner

    @property
    def _acting_policy(self) -> Any:
        """A user's `setup_model` has the name that the class in the original had for it."""
        return self.act_model or getattr(self, "step_model", None) or getattr(self, "policy_pi", None)

    def set_random_seed(self, seed: int | None) -> None:
        super().set_random_seed(seed)
        if seed is not None and (acting := getattr(self._acting_policy, "_acting", None)):
            acting.generator = noise_generator(launched_rank())

    def predict(
        self,
        observation: Nest,
        state: np.ndarray | None = None,
        mask: ArrayLike | None = None,
        deterministic: bool = False,
        *,
        action_masks: ArrayLike | None = None,
    ) -> tuple[np.ndarray, Any]:
        """`(actions, state)` for one observation or a batch, as the model's environment gives them.

        A recurrent policy takes back the `state` that it returned, and a `mask` that is true where an episode starts.
        A model that was trained with action masks takes them as `action_masks`, unless the observation has them.
        """
        batch, single = self._as_batch(observation, action_masks)

        def act(*inputs: Any) -> tuple:
            actions, _, new_state, _ = self.step(*inputs, deterministic=deterministic)
            return (actions,) if self.initial_state is None else (actions, new_state)

        actions, *new_state = self._for_any_rows(act, batch, state, mask)
        return for_env(np.asarray(actions), self.action_space, single), new_state[0] if new_state else None

    def action_probability(
        self,
        observation: Nest,
        state: np.ndarray | None = None,
        mask: ArrayLike | None = None,
        actions: ArrayLike | None = None,
        logp: bool = False,
        *,
        action_masks: ArrayLike | None = None,
    ) -> Any:
        """The probability or density of each of `actions` as a column, or with `logp` its logarithm.

        Without `actions`, the distribution: probabilities, a list of them for MultiDiscrete, or for Box its
        parameters: [mean, std], which for tanh_normal are before tanh; [alpha, beta]; or a flow's [context, weights].
        """
        if logp and actions is None:
            raise UsageError("logp=True asks for the logarithm of the probability of `actions`, so pass those.")
        batch, single = self._as_batch(observation, action_masks)
        is_list = isinstance(self.action_space, spaces.Box | spaces.MultiDiscrete)
        found = self._for_any_rows(
            lambda *inputs: tuple(self.proba_step(*inputs)) if is_list else (self.proba_step(*inputs),),
            batch,
            state,
            mask,
        )
        if actions is not None:
            log_probability = self._log_probability(found, np.asarray(actions))[:, None]
            found, is_list = (log_probability if logp else np.exp(log_probability),), False
        parts = [part[0] if single else part for part in found]
        return parts if is_list else parts[0]

    def _as_batch(self, observation: Nest, action_masks: ArrayLike | None) -> tuple[Nest, bool]:
        self._refuse_if_unbuilt()
        space = self.observation_space
        batch, single = as_batch(space, with_given_mask(space, observation, action_masks))
        return playable(batch, self.action_space), single

    def _log_probability(self, distribution: tuple, actions: np.ndarray) -> np.ndarray:
        rows, space = len(distribution[0]), self.action_space
        if actions.size != rows * np.prod(space.shape):
            raise UsageError(f"{rows} observations need as many actions of shape {space.shape}, not {actions.shape}.")
        if bounded := bounded_sampler(self.distribution, space):
            return bounded.log_density(list(distribution), actions)
        if isinstance(space, spaces.Box):
            head, logstd = distribution[0], np.log(distribution[1])
        else:
            chances = np.concatenate(distribution, axis=1, dtype=float)
            head, logstd = np.log(chances + _SMALLEST_PROBABILITY), None
            if isinstance(space, spaces.MultiBinary):
                head -= np.log(1 - chances + _SMALLEST_PROBABILITY)
        return -sampler_for(space).neglogp(head, logstd, actions.reshape(rows, *space.shape))

    def _for_any_rows(
        self, function: Callable[..., tuple], batch: Nest, state: np.ndarray | None, mask: ArrayLike | None
    ) -> tuple:
        """A recurrent policy is built for as many rows as it had environments."""
        if self.initial_state is None:
            return function(batch, state, mask)
        rows = len(leaves(batch)[0])
        inputs = (batch, *recurrent_inputs(rows, state, mask, self.initial_state))
        return tuple(in_batches_of(len(self.initial_state), lambda own: function(*own), inputs, rows))

    def _get_pretrain_placeholders(self) -> tuple[Any, Any]:
        if self.initial_state is not None:
            raise UsageError("Cloning shuffles single steps, so it cannot train a recurrent policy. Use another.")
        policy, is_box = self._acting_policy, isinstance(self.action_space, spaces.Box)
        return policy.obs_ph, policy.deterministic_action if is_box else policy.proba_distribution.flatparam()

    def _act_by(self, policy: object, read_scale: Callable[[], Any] | None = None) -> None:
        """`read_scale` gives what the critic's output is multiplied by, if values are normalised."""

        def method(name: str) -> Callable[..., Any]:  # It is looked up at each call, since scripts replace it.
            return lambda *arguments, **keywords: getattr(policy, name)(*arguments, **keywords)

        self.step, self.value = (in_true_units(method(name), read_scale) for name in ("step", "value"))
        self.proba_step, self._built_calls = method("proba_step"), (self.step, self.value)

    def _acts_as_built(self) -> bool:
        """False after a user's own `setup_model` has put another policy in place."""
        return self._core is not None and self._core.network.distribution is self._acting_policy.proba_distribution

    def _overrides(self) -> Overrides:
        stock = StockMethods(_StockPolicy, "step", "value")

        def is_overridden() -> bool:
            is_as_built = (self.step, self.value) == self._built_calls
            return not (
                is_as_built and isinstance(self._acting_policy, _StockPolicy) and stock.are_in(self._acting_policy)
            )

        step = Override(self._checked_step, is_overridden)
        return Overrides(step, lambda *inputs: self.value(*inputs), self.initial_state)

    def _make_collector(self) -> Collector:
        return self._overrides().collector(self._core if self._acts_as_built() else None)

    def _checked_step(self, observations: Nest, *recurrent: np.ndarray | None) -> Any:
        """A user's own `step` would act even where a mask allows nothing."""
        return self.step(playable(observations, self.action_space), *recurrent)

    def _describe_policy(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        policy = self._acting_policy
        acting = self._core.acting if self._acts_as_built() else describe_acting(policy._network(), self._weights())
        return acting, policy._stock_description() if isinstance(policy, _StockPolicy) else None

    def _act_from_file(self, contents: dict[str, Any]) -> None:
        self._file_without_policy = contents
        acting = SavedPolicy(contents, self.seed)._policy
        scale = value_scale_in(contents["variables"])
        methods = SimpleNamespace(step=acting.step, proba_step=acting.parameters, value=acting.value)
        self._act_by(methods, None if scale == 1 else lambda: scale)
        self.initial_state = contents["acting"].get("initial_state")

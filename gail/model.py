"""Stable Baselines' GAIL: its TRPO, with a discriminator."""

import sys
from typing import Any

from gymnasium import Env

from baselines_repro.core import registry
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.errors import UsageError
from baselines_repro.core.settings import described_by
from baselines_repro.core.training.budget import Budget
from baselines_repro.stable_api.trpo_mpi import TRPO
from gail.adversary import TransitionClassifier
from gail.agent import D_STEPSIZE, Agent, Config
from gail.dataset import Mujoco_Dset
from gail.expert import ExpertDataset

__all__ = ["GAIL"]


@described_by(Config)
class GAIL(TRPO):
    """`expert_dataset` is an ExpertDataset, saved only under the launcher. `kwargs` are the settings of TRPO."""

    _algorithm = "gail"
    _saved_settings = (
        *TRPO._saved_settings,
        *("hidden_size_adversary", "adversary_entcoeff", "g_step", "d_step", "d_stepsize", "state_only"),
        "_demonstrations",
    )
    _demonstrations: dict[str, Any] | None = None  # as a file gave them

    def __init__(
        self,
        policy: str | type,
        env: Env | VecEnv | str | None,
        expert_dataset: Mujoco_Dset | None = None,
        hidden_size_adversary: int = 100,
        adversary_entcoeff: float = 1e-3,
        g_step: int = 3,
        d_step: int = 1,
        d_stepsize: float = D_STEPSIZE,
        verbose: int = 0,
        _init_setup_model: bool = True,
        *,
        state_only: bool = False,
        **kwargs: Any,
    ) -> None:
        self.expert_dataset, self.state_only = expert_dataset, state_only
        self.hidden_size_adversary, self.adversary_entcoeff = hidden_size_adversary, adversary_entcoeff
        self.g_step, self.d_step, self.d_stepsize = g_step, d_step, d_stepsize
        super().__init__(policy, env, verbose=verbose, _init_setup_model=_init_setup_model, **kwargs)

    def _setting(self, name: str) -> Any:
        """Stable Baselines' file held the demonstrations, so old scripts go on training without giving them again."""
        if name != "_demonstrations":
            return super()._setting(name)
        if not (registry.LAUNCHER in sys.modules and isinstance(own := self.expert_dataset, Mujoco_Dset)):
            return None
        return {"obs": own.obs, "actions": own.acs, "episode_starts": own.episode_starts, "episode_returns": own.rets}

    def _setup_more(self) -> None:
        if self.expert_dataset is None and self._demonstrations:
            self.expert_dataset = ExpertDataset(traj_data=self._demonstrations, verbose=0)
        size, entcoeff = self.hidden_size_adversary, self.adversary_entcoeff
        self.reward_giver = TransitionClassifier(self, size, entcoeff, state_only=self.state_only)

    def _make_agent(self, budget: Budget) -> Agent:
        if self.expert_dataset is None:
            raise UsageError("GAIL needs demonstrations to learn. Pass expert_dataset=, to the class or to its load.")
        self.reward_giver._prepare(self.sess, self._ranks)
        config = Config(self.g_step, self.d_step, self.d_stepsize)
        of_segments = self._policy_update, self._core, self._venv, self._make_collector(), self._ranks, budget
        return Agent(*of_segments, discriminator=self.reward_giver, dataset=self.expert_dataset, config=config)

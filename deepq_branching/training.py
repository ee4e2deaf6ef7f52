"""Internal: the network and the hooks of one run, which `learn` and `learn_continuous_tasks` share."""

import functools
from collections.abc import Callable, Sequence

from gymnasium import Env

from baselines_repro.common.tf_inputs import ObservationInput
from baselines_repro.core import settings as check
from baselines_repro.core.agents.off_policy import EveryEpisodes
from baselines_repro.core.agents.starting import begin_run, check_env
from baselines_repro.core.algorithms import dqn
from baselines_repro.core.algorithms.dqn import branching
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.envs.vector.base import VecEnv
from baselines_repro.core.envs.vector.dummy import as_vec_env
from baselines_repro.core.saved.policy import EnvDescription
from baselines_repro.core.spaces import as_gymnasium
from baselines_repro.core.training.loop import EnvRunner, Hook, Loop
from baselines_repro.deepq.act_wrapper import ActWrapper
from baselines_repro.deepq.hooks import Callback, CallBeforeSteps
from baselines_repro.deepq.models import QFunc
from deepq_branching import evaluation
from deepq_branching.build_graph import _build_actor


class Training:
    """`horizon` is the number of steps over which schedules run by default. The other arguments are `learn`'s."""

    def __init__(
        self,
        env: Env | VecEnv,
        q_func: QFunc,
        config: branching.Config,
        evaluating: evaluation.Config,
        horizon: float,
        *,
        seed: int | None,
        num_cpu: int | None,
        load_path: Location | None,
        print_freq: int | None,
        callback: Callback | None,
    ) -> None:
        self._given_env, self.venv, self._evaluating = env, as_vec_env(env), evaluating
        self._print_freq, self._callback = check.period("print_freq", print_freq), callback
        check_env(self.venv, "bdq")
        chooser = config.chooser(as_gymnasium(self.venv.action_space))
        make_input = functools.partial(ObservationInput, self.venv.observation_space)
        session = begin_run(self.venv, seed, num_cpu)
        learner = dqn.build_model(config, session, lambda: _build_actor(make_input, q_func, chooser, session))
        learner.actor.env_description, self.act = EnvDescription.of(self.venv), ActWrapper(learner.actor)
        if load_path is not None:
            learner.load(load_path)
        self.agent = branching.Agent(config, learner, self.venv, horizon)

    def run(
        self,
        steps: int,
        likely_steps: float,
        hooks: Sequence[Hook] = (),
        report: Callable[[float, bool], object] | None = None,
    ) -> ActWrapper:
        """`report` is given each evaluation's score, and whether that is the best so far."""
        agent, own = self.agent, list[Hook]()
        if self._callback is not None:
            own.append(CallBeforeSteps(self._callback, agent, self.act, self._given_env, steps))
        if self._print_freq:
            own.append(EveryEpisodes(agent, self._print_freq, lambda _: agent.log(agent.episodes)))
        if self._evaluating.eval_freq:
            own.append(evaluation.Evaluation(agent, self._evaluating, report))
        agent.plan(likely_steps)
        Loop(EnvRunner(self.venv), agent, steps, [*own, *hooks], self.act.save).run()
        return self.act

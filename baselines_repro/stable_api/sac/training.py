"""Internal: how one `SAC.learn` acts and trains, giving way to whatever the user has overridden."""

from typing import Any

import numpy as np

from baselines_repro.core.acting.choices import squashed_draw
from baselines_repro.core.agents.off_policy import announce
from baselines_repro.core.algorithms import sac
from baselines_repro.core.nests import Nest
from baselines_repro.core.overrides import is_replaced
from baselines_repro.stable_api.common.off_policy_model import ModelMemory


class Training:
    def __init__(self, model: Any, config: sac.Config, steps: int, writer: Any) -> None:
        self._model, self._config, self._graph, self._writer = model, config, model._graph, writer
        self._memory = ModelMemory(model)
        self.feed: Any = None
        self.agent = sac.Agent(
            config,
            model._venv,
            self._memory,
            draw=self._draw,
            train=self._train,
            generator=model._generator,
            action_noise=model.action_noise,
            model=self,
            steps_before=model.num_timesteps,
        )
        if self._is_overridden():
            announce("through the model's own _train_step")
        else:
            announce(self._graph.plan(config.training_steps(steps, model.num_timesteps), config.compile_updates))

    def _is_overridden(self) -> bool:
        model = self._model
        return not self._graph or model.step_ops != model._built_ops or is_replaced(model, "_train_step")

    def _draw(self, observations: Nest) -> np.ndarray:
        policy = self._model.policy_tf
        prefetched = self._graph and self._graph.step.prefetched(observations)
        if prefetched and not is_replaced(policy, "step"):
            return squashed_draw(policy.generator, *prefetched)
        return policy.step(observations, deterministic=False)

    def _train(self, step: int, learning_rate: float, move_target: bool, observations: Nest) -> dict[str, float]:
        if self._is_overridden():
            return self._train_through_model(step, learning_rate, move_target)
        model, graph = self._model, self._graph
        settings = model._scalars() | {"learning_rate": learning_rate, "tau": model.tau * move_target}
        self.feed = graph.feed(self._memory.sample(self._config.batch_size), settings, model._generator)
        return dict(zip(graph.stats, graph.step.run(model.sess, self.feed, observations)[0].tolist(), strict=True))

    def _train_through_model(self, step: int, learning_rate: float, move_target: bool) -> dict[str, float]:
        model = self._model
        stats = model._train_step(step, self._writer, learning_rate)
        if move_target:
            model.sess.run(model.target_update_op, model._graph and {model._graph.scalars["tau"]: model.tau})
        return {name: float(np.mean(value)) for name, value in zip(model.infos_names, stats or (), strict=False)}

    def state_dict(self) -> dict[str, Any]:
        prefetched = self._graph and self._graph.step.state_dict()
        return {"variables": self._model._everything().get(), "foreseen": prefetched}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        everything = self._model._everything()
        everything.set(state["variables"], required=everything.variables)
        if self._graph:
            self._graph.step.load_state_dict(state["foreseen"])

"""HER's learner as a class, for scripts that have a loop of their own. Its actions are in the task's units."""

import math
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from gymnasium import spaces
from tensorflow import Tensor, Variable
from tensorflow.python.ops.data_flow_ops import StagingArea

from baselines_repro.common import tf_util
from baselines_repro.common.mpi_adam import MpiAdam
from baselines_repro.core.algorithms import her
from baselines_repro.core.algorithms.ddpg.model import blend, q_targets
from baselines_repro.core.algorithms.ddpg.return_scale import within
from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.checkpoints.her_pickles import ACTION_RANGE
from baselines_repro.core.envs.goals import KEYS
from baselines_repro.core.errors import UsageError
from baselines_repro.core.runtime.session import calls_of
from baselines_repro.core.runtime.weights import Weights, free_scope
from baselines_repro.core.spaces import space_from_description
from baselines_repro.her.defaults import DEFAULT_PARAMS
from baselines_repro.her.demonstrations import read_demonstrations
from baselines_repro.legacy.openai import her_util
from baselines_repro.legacy.openai.her_normalizer import Normalizer
from baselines_repro.legacy.openai.her_replay import ReplayBuffer

__all__ = ["DDPG", "dims_to_shapes"]

_Arrays = dict[str, np.ndarray]
_USUAL_TIME_LIMIT = 50  # A file does not record it, and acting does not need it.
# A pickle leaves out each attribute that has one of these in its name.
_NOT_PICKLED = (
    *("_tf", "_op", "_vars", "_adam", "_stats", "buffer", "sess", "main", "target", "lock", "env"),
    *("sample_transitions", "stage_shapes", "create_actor_critic"),
)


def dims_to_shapes(input_dims: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
    return {key: (size,) if size > 0 else () for key, size in input_dims.items()}


def simple_goal_subtract(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a - b


class ActorCritic:
    """`pi_tf` is the action, `Q_pi_tf` its value, and `Q_tf` the value of `u_tf`."""

    @her_util.store_args
    def __init__(
        self,
        inputs_tf: Mapping[str, Tensor],
        dimo: int,
        dimg: int,
        dimu: int,
        max_u: Any,
        o_stats: Normalizer,
        g_stats: Normalizer,
        hidden: int,
        layers: int,
        **kwargs: Any,
    ) -> None:
        self.o_tf, self.g_tf, self.u_tf = (inputs_tf[key] for key in "ogu")
        seen, widths = tf.concat([o_stats.normalize(self.o_tf), g_stats.normalize(self.g_tf)], 1), [hidden] * layers
        with tf.variable_scope("pi"):
            self.pi_tf = tf.tanh(her_util.nn(seen, [*widths, dimu])) * max_u
        with tf.variable_scope("Q"):
            self.Q_pi_tf = her_util.nn(tf.concat([seen, self.pi_tf / max_u], 1), [*widths, 1])
            self._input_Q = tf.concat([seen, self.u_tf / max_u], 1)
            self.Q_tf = her_util.nn(self._input_Q, [*widths, 1], reuse=True)


class DDPG(her_util.WithStoredArgs):
    """Each argument becomes an attribute. It pickles as the original did: for acting, without its replay buffer."""

    @her_util.store_args
    def __init__(
        self,
        input_dims: Mapping[str, int],
        buffer_size: int,
        hidden: int,
        layers: int,
        network_class: str,
        polyak: float,
        batch_size: int,
        Q_lr: float,
        pi_lr: float,
        norm_eps: float,
        norm_clip: float,
        max_u: Any,
        action_l2: float,
        clip_obs: float,
        scope: str,
        T: int,
        rollout_batch_size: int,
        subtract_goals: Callable[..., np.ndarray],
        relative_goals: bool,
        clip_pos_returns: bool,
        clip_return: float | None,
        bc_loss: int = 0,  # Releases before August 2018 had no demonstrations.
        q_filter: int = 0,
        num_demo: int = 100,
        demo_batch_size: int = 128,
        prm_loss_weight: float = 0.001,
        aux_loss_weight: float = 0.0078,
        sample_transitions: Any = None,
        gamma: float | None = None,
        reuse: bool = False,
        **kwargs: Any,
    ) -> None:
        self.clip_return = math.inf if clip_return is None else clip_return
        self.gamma = 1 - 1 / T if gamma is None else gamma
        self.scope = scope if reuse else free_scope(scope)
        self.create_actor_critic, shapes = her_util.import_function(network_class), dims_to_shapes(input_dims)
        self.dimo, self.dimg, self.dimu = (input_dims[key] for key in "ogu")
        staged = {key: shapes[key] for key in sorted(shapes) if not key.startswith("info_")}
        staged |= {"o_2": shapes["o"], "g_2": shapes["g"], "r": ()}
        self.stage_shapes = OrderedDict((key, (None, *shape)) for key, shape in staged.items())
        with tf.variable_scope(self.scope):
            inputs = [tf.placeholder(tf.float32, (None, *shape)) for shape in staged.values()]
            area = StagingArea([own.dtype for own in inputs], [own.shape for own in inputs])
            self.buffer_ph_tf, self.staging_tf, self.stage_op = inputs, area, area.put(inputs)
            self._create_network(reuse=reuse)
        self.buffer = self._new_buffer(T, buffer_size)

    def _new_buffer(self, steps: int, size: int) -> ReplayBuffer:
        shapes = dims_to_shapes(self.input_dims) | {"ag": (self.dimg,)}
        of_episode = {key: (steps + (key in ("o", "ag")), *shape) for key, shape in shapes.items()}
        return ReplayBuffer(of_episode, size - size % self.rollout_batch_size, self.T, self.sample_transitions)

    def _create_network(self, reuse: bool = False) -> None:
        self.sess = tf_util.get_session()
        for name, size in (("o_stats", self.dimo), ("g_stats", self.dimg)):
            with tf.variable_scope(name, reuse=reuse):
                setattr(self, name, Normalizer(size, self.norm_eps, self.norm_clip, self.sess))
        batch = OrderedDict(zip(self.stage_shapes, self.staging_tf.get(), strict=True))
        batch["r"] = batch["r"][:, None]
        for side, inputs in (("main", batch), ("target", batch | {"o": batch["o_2"], "g": batch["g_2"]})):
            with tf.variable_scope(side, reuse=reuse):
                setattr(self, side, self.create_actor_critic(inputs, net_type=side, **vars(self)))
        self._create_losses(batch)
        for part, loss in (("Q", self.Q_loss_tf), ("pi", self.pi_loss_tf)):
            setattr(self, f"{part}_grad_tf", tf_util.flatgrad(loss, self._vars(f"main/{part}")))
            setattr(self, f"{part}_adam", MpiAdam(self._vars(f"main/{part}"), scale_grad_by_procs=False))
        self.main_vars, self.target_vars = (
            self._vars(f"{side}/Q") + self._vars(f"{side}/pi") for side in ("main", "target")
        )
        self.stats_vars = self._global_vars("[og]_stats")
        self.init_target_net_op = blend(self.target_vars, self.main_vars, 1.0)
        self.update_target_net_op = blend(self.target_vars, self.main_vars, 1 - self.polyak)
        self.sess.run(tf.variables_initializer(self._global_vars("")))
        self._sync_optimizers()
        self._init_target_net()

    def _create_losses(self, batch: Mapping[str, Tensor]) -> None:
        main, bounds = self.main, (-self.clip_return, 0.0 if self.clip_pos_returns else math.inf)
        targets = within(
            q_targets(batch["r"], tf.zeros([]), self.target.Q_pi_tf, tf.constant(self.gamma, tf.float32)), bounds
        )
        self.Q_loss_tf = tf.reduce_mean(tf.square(tf.stop_gradient(targets) - main.Q_tf))
        self.pi_loss_tf = self.action_l2 * tf.reduce_mean(tf.square(main.pi_tf / self.max_u)) - tf.reduce_mean(
            main.Q_pi_tf
        )
        if self.bc_loss:
            counts = main.Q_tf > main.Q_pi_tf if self.q_filter else None
            self.cloning_loss_tf = her.cloning_loss(main.pi_tf, batch["u"], counts, self.demo_batch_size, 1.0)
            self.pi_loss_tf = self.prm_loss_weight * self.pi_loss_tf + self.aux_loss_weight * self.cloning_loss_tf

    def _vars(self, scope: str) -> list[Variable]:
        return tf.trainable_variables(f"{self.scope}/{scope}")

    def _global_vars(self, scope: str) -> list[Variable]:
        return self.sess.graph.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, f"{self.scope}/{scope}")

    def _random_action(self, n: int) -> np.ndarray:
        return self.max_u * np.random.uniform(-1, 1, (n, self.dimu))

    def _preprocess_og(self, o: Any, ag: Any, g: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.relative_goals:
            g = self.subtract_goals(*(np.reshape(goal, (-1, self.dimg)) for goal in (g, ag))).reshape(np.shape(g))
        return np.clip(o, -self.clip_obs, self.clip_obs), np.clip(g, -self.clip_obs, self.clip_obs)

    def step(self, obs: Mapping[str, Any]) -> tuple[np.ndarray, None, None, None]:
        return self.get_actions(*(obs[key] for key in KEYS)), None, None, None

    def get_actions(
        self,
        o: Any,
        ag: Any,
        g: Any,
        noise_eps: float = 0.0,
        random_eps: float = 0.0,
        use_target_net: bool = False,
        compute_Q: bool = False,
    ) -> Any:
        """A batch of one gives one action. With `compute_Q`, a list of the actions and their values."""
        network, (o, g) = self.target if use_target_net else self.main, self._preprocess_og(o, ag, g)
        feed = {network.o_tf: o.reshape(-1, self.dimo), network.g_tf: g.reshape(-1, self.dimg)}
        feed[network.u_tf] = np.zeros((o.size // self.dimo, self.dimu))
        actions, *values = calls_of(self.sess).run(feed, [network.pi_tf, *[network.Q_pi_tf] * bool(compute_Q)])
        actions = (self.max_u * her.explored(actions / self.max_u, noise_eps, random_eps)).astype(np.float32)
        actions = actions[0] if len(actions) == 1 else actions
        return [actions, *values] if compute_Q else actions

    def init_demo_buffer(self, demoDataFile: Location, update_stats: bool = True) -> None:
        sizes = dict(zip(KEYS, (self.dimo, self.dimg, self.dimg), strict=True))
        observations = {key: spaces.Box(-np.inf, np.inf, (size,)) for key, size in sizes.items()}
        task: Any = SimpleNamespace(observation_space=observations, action_space=spaces.Box(-1, 1, (self.dimu,)))
        episodes = read_demonstrations(demoDataFile, task, self.num_demo, self.T)
        length = min(map(len, episodes))
        self.demo_buffer = self._new_buffer(length, (len(episodes) + self.rollout_batch_size) * self.T)
        for steps in (steps[:length] for steps in episodes):
            seen: Any = [*(step.before for step in steps), steps[-1].after]
            episode = {name: [own[key] for own in seen] for name, key in zip(("o", "ag", "g"), KEYS, strict=True)}
            episode |= {"g": episode["g"][:-1], "u": [step.action for step in steps]}
            for key in (key for key in self.input_dims if key.startswith("info_")):
                episode[key] = [np.ravel(step.info[key.removeprefix("info_")]) for step in steps]
            self._store(self.demo_buffer, {key: np.array([rows]) for key, rows in episode.items()}, update_stats)

    initDemoBuffer = init_demo_buffer

    def store_episode(self, episode_batch: _Arrays, update_stats: bool = True) -> None:
        """[episodes, steps, size] by key. Episodes have `T` steps, or from a vector environment one fewer."""
        steps = np.shape(episode_batch["u"])[1]
        if (
            type(self.buffer) is ReplayBuffer
            and not self.buffer.current_size
            and steps != self.buffer.buffer_shapes["u"][0]
        ):
            self.buffer = self._new_buffer(steps, self.buffer_size)
        self._store(self.buffer, episode_batch, update_stats)

    def _store(self, buffer: ReplayBuffer, episodes: _Arrays, update_stats: bool) -> None:
        buffer.store_episode(episodes)
        if update_stats:
            episodes.update(o_2=episodes["o"][:, 1:], ag_2=episodes["ag"][:, 1:])
            drawn = self.sample_transitions(episodes, her_util.transitions_in_episode_batch(episodes))
            inputs = self._preprocess_og(drawn["o"], drawn["ag"], drawn["g"])
            for statistics, rows in zip((self.o_stats, self.g_stats), inputs, strict=True):
                statistics.update(rows)
                statistics.recompute_stats()

    def get_current_buffer_size(self) -> int:
        return self.buffer.get_current_size()

    def clear_buffer(self) -> None:
        self.buffer.clear_buffer()

    def sample_batch(self) -> list[np.ndarray]:
        """In the order of `stage_shapes`. With `bc_loss`, the last rows are demonstrations."""
        batch = self.buffer.sample(self.batch_size - self.demo_batch_size * bool(self.bc_loss))
        if self.bc_loss:
            if not hasattr(self, "demo_buffer"):
                raise UsageError("bc_loss=1 imitates demonstrations. Give their file to init_demo_buffer first.")
            shown = self.demo_buffer.sample(self.demo_batch_size)
            batch = {key: np.concatenate([rows, shown[key]]) for key, rows in batch.items()}
        batch["o_2"], batch["g_2"] = self._preprocess_og(batch["o_2"], batch["ag_2"], batch["g"])
        batch["o"], batch["g"] = self._preprocess_og(batch["o"], batch["ag"], batch["g"])
        return [batch[key] for key in self.stage_shapes]

    def stage_batch(self, batch: Sequence[np.ndarray] | None = None) -> None:
        feed = dict(zip(self.buffer_ph_tf, self.sample_batch() if batch is None else batch, strict=True))
        calls_of(self.sess).run(feed, [], [self.stage_op])

    def train(self, stage: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """One step. Returns the critic's loss, and its values of the actor's actions."""
        if stage:
            self.stage_batch()
        critic_loss, values, *gradients = self._grads()
        self._update(*gradients)
        return critic_loss, values

    def _grads(self) -> Sequence[np.ndarray]:
        return calls_of(self.sess).run({}, [self.Q_loss_tf, self.main.Q_pi_tf, self.Q_grad_tf, self.pi_grad_tf])

    def _update(self, Q_grad: np.ndarray, pi_grad: np.ndarray) -> None:
        with self.sess.as_default():
            for adam, gradient, rate in ((self.Q_adam, Q_grad, self.Q_lr), (self.pi_adam, pi_grad, self.pi_lr)):
                adam.update(gradient, rate)

    def _sync_optimizers(self) -> None:
        self.Q_adam.sync()
        self.pi_adam.sync()

    def _init_target_net(self) -> None:
        self.sess.run(self.init_target_net_op)

    def update_target_net(self) -> None:
        self.sess.run(self.update_target_net_op)

    def logs(self, prefix: str = "") -> list[tuple[str, Any]]:
        parts = {
            f"stats_{of}/{part}": getattr(getattr(self, f"{of}_stats"), part) for of in "og" for part in ("mean", "std")
        }
        return her_util.prefixed(prefix, {name: np.mean(values) for name, values in self.sess.run(parts).items()})

    def _saved_variables(self) -> list[Variable]:
        return [own for own in self._global_vars("") if "buffer" not in own.name]

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if not any(part in name for part in _NOT_PICKLED)}
        return state | {"buffer_size": self.buffer_size, "tf": self.sess.run(self._saved_variables())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **{"sample_transitions": None, **state, "reuse": False})
        variables = {own.name: own for own in self._saved_variables()}
        if len(variables) != len(state["tf"]):
            raise UsageError(
                f"The pickle has {len(state['tf'])} variables, but {self.network_class} makes {len(variables)}."
            )
        Weights(self.sess, variables).set(dict(zip(variables, state["tf"], strict=True)), source="The pickle")

    def save(self, save_path: Location) -> None:
        tf_util.save_variables(save_path, sess=self.sess)


# Pickles name these by the original's paths, so that they open with the original too.
DDPG.__module__, simple_goal_subtract.__module__ = "baselines.her.ddpg", "baselines.her.experiment.config"


def from_contents(contents: Mapping[str, Any]) -> DDPG:
    """The policy of a file from `read_any`, which `her.learn` wrote or the original pickled."""
    variables, space = dict(contents["variables"]), space_from_description(contents["observation_space"])
    actions: Any = space_from_description(contents["action_space"])
    settings = DEFAULT_PARAMS | (contents.get("network") or {}).get("settings", {})
    middle, reach = variables.pop(ACTION_RANGE, (0.0, np.float32(settings["max_u"] or 1)))
    if np.any(middle):
        raise UsageError(
            "The class DDPG acts from -max_u to max_u, and this policy does not. Use baselines_repro.load."
        )
    sizes = {name: math.prod(space[key].shape) for name, key in (("o", KEYS[0]), ("g", KEYS[2]))}  # type: ignore[index]
    task = (contents["task"] or {}).get("env")  # A module before the id is left out, since a file may not import it.
    known = {name: settings[name] for name in (*her_util.OF_DDPG, "gamma") if name != "max_u"}
    policy = DDPG(
        **known,
        input_dims=sizes | {"u": actions.low.size},
        max_u=reach,
        T=_USUAL_TIME_LIMIT,
        rollout_batch_size=1,
        subtract_goals=simple_goal_subtract,
        clip_pos_returns=True,
        clip_return=None,
        info={"env_name": task and task.rpartition(":")[2]},
    )
    scope = next(name for name in variables if "/o_stats/" in name).partition("/o_stats/")[0]
    own = {own.name.replace(policy.scope, scope, 1): own for own in policy._saved_variables()}
    Weights(policy.sess, own).set(variables, required=own, source="The policy's file")
    return policy

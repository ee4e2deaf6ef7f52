"""`deepq.experiments.atari` of 2017: DQN as it was published, with the networks that other projects borrow."""

import argparse
import functools
import itertools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from baselines_repro import deepq, logger
from baselines_repro.common import tf_util
from baselines_repro.core.checkpoints.archive import map_archive, write_archive
from baselines_repro.core.checkpoints.variables import read_checkpoint
from baselines_repro.core.errors import UsageError
from baselines_repro.core.schedules import LinearSchedule, PiecewiseSchedule
from baselines_repro.core.seeding import set_global_seeds
from baselines_repro.legacy.examples import flags
from baselines_repro.legacy.examples.deepq import CONVOLUTIONS
from baselines_repro.legacy.gym import registration
from baselines_repro.legacy.gym.monitor import Monitor
from baselines_repro.legacy.gym.video_recorder import VideoRecorder
from baselines_repro.legacy.openai.atari_wrappers import SimpleMonitor, wrap_dqn
from baselines_repro.legacy.openai.misc_util import get_wrapper_by_name
from baselines_repro.legacy.openai.tf_util import load_state, save_state

_STATE, _LONGEST_EVALUATION = "training_state.pkl.zip", 108_000
_GAME: flags.Flags = {"env": ("Pong", "the game's name"), "dueling": (False, "use a dueling network")}
_PLAYING = {**_GAME, "model_dir": ("", "the model's folder"), "stochastic": (True, "explore as the model last did")}
_TRAINING = {
    **_GAME,
    "seed": (42, "the random seed"),
    "replay_buffer_size": (1_000_000, "the steps that are kept"),
    "lr": (1e-4, "Adam's learning rate"),
    "num_steps": (200_000_000, "how many frames to train for"),
    "batch_size": (32, "the steps in a batch"),
    "learning_freq": (4, "the steps between training steps"),
    "target_update_freq": (40_000, "the steps between copies to the target network"),
    "double_q": (True, "use double Q-learning"),
    "layer_norm": (False, "normalise the hidden layers"),
    "param_noise": (False, "explore with noise on the weights"),
    "param_noise_update_freq": (50, "the steps between changes of its size"),
    "param_noise_reset_freq": (10_000, "the most steps of an episode with the same noise"),
    "prioritized": (False, "use prioritised replay"),
    "prioritized_alpha": (0.6, "how strongly priorities count"),
    "prioritized_beta0": (0.4, "how much of their bias is corrected at first"),
    "prioritized_eps": (1e-6, "what is added to each priority"),
    "gym_monitor": (False, "record videos in --save-dir"),
    "save_dir": (str, "the folder of the models and the training's state"),
    "save_freq": (1_000_000, "the steps between saves"),
    "load_on_start": (True, "go on from the state in --save-dir"),
}


def model(
    img_in: Any, num_actions: int, scope: str, reuse: bool = False, layer_norm: bool = False, dueling: bool = False
) -> Any:
    return deepq.models.cnn_to_mlp(CONVOLUTIONS, [512], dueling, layer_norm)(img_in, num_actions, scope, reuse)


dueling_model = functools.partial(model, dueling=True)


def make_env(game_name: str) -> tuple[Any, SimpleMonitor]:
    """The game as the network sees it, and the monitor inside that counts its frames and true scores."""
    monitor = SimpleMonitor(registration.make(f"{game_name}NoFrameskip-v4"))
    return wrap_dqn(monitor), monitor


def _graph(env: Any, **network: Any) -> tuple[Any, Any, int]:
    """The first arguments of `build_act` and `build_train`."""
    frames = functools.partial(tf_util.Uint8Input, env.observation_space.shape)
    return frames, functools.partial(model, **network), env.action_space.n


def train() -> None:
    args = flags.parse(_TRAINING)
    (env, monitor), where = make_env(args.env), args.save_dir or os.getenv("OPENAI_LOGDIR")
    if args.seed > 0:
        set_global_seeds(args.seed)
        env.seed(args.seed)
    if folder := where and Path(where):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "args.json").write_text(json.dumps(vars(args)))
    if args.gym_monitor:
        if not folder:
            raise UsageError("--gym-monitor needs a --save-dir for its videos.")
        env = Monitor(env, str(folder / "gym_monitor"), force=True)
    graph = _graph(env, dueling=args.dueling, layer_norm=args.layer_norm)
    adam = tf.train.AdamOptimizer(args.lr, epsilon=1e-4)
    act, learn, update_target, _ = deepq.build_train(
        *graph, adam, 10, 0.99, args.double_q, param_noise=args.param_noise
    )
    size, steps = args.replay_buffer_size, args.num_steps / 4
    replay: Any = (
        deepq.PrioritizedReplayBuffer(size, args.prioritized_alpha) if args.prioritized else deepq.ReplayBuffer(size)
    )
    exploration = PiecewiseSchedule([(0, 1.0), (steps / 50, 0.1), (steps / 5, 0.01)], outside_value=0.01)
    beta = LinearSchedule(max(1, int(steps)), 1.0, args.prioritized_beta0)
    tf_util.initialize()
    update_target()
    taken = _resume(folder, replay, monitor) if folder and args.load_on_start and (folder / _STATE).exists() else 0

    observation, age = env.reset(), 0
    for step in itertools.count(taken + 1):
        epsilon = exploration.value(step)
        action = act(np.array(observation)[None], **_exploring(args, epsilon, env.action_space.n, step, age))[0]
        after, reward, done, info = env.step(action)
        replay.add(observation, action, reward, after, float(done))
        observation, age = (env.reset(), 0) if done else (after, age + 1)
        if step > max(5 * args.batch_size, size // 20) and step % args.learning_freq == 0:
            if args.prioritized:
                *batch, slots = replay.sample(args.batch_size, beta.value(step))
                replay.update_priorities(slots, np.abs(learn(*batch)) + args.prioritized_eps)
            else:
                learn(*replay.sample(args.batch_size), np.ones(args.batch_size))
        if step % args.target_update_freq == 0:
            update_target()
        is_last = info["steps"] > args.num_steps
        if folder and (is_last or step % args.save_freq == 0):
            save_state(folder / f"model-{step}" / "saved")
            write_archive(
                folder / _STATE, {"step": step, "replay": replay.state_dict(), "monitor": monitor.get_state()}
            )
        if is_last:
            return
        if done:
            logger.logkvs(
                {"% completion": round(info["steps"] / args.num_steps, 1), "steps": info["steps"], "iters": step}
            )
            logger.logkvs({"episodes": len(info["rewards"]), "exploration": epsilon})
            logger.logkv("reward (100 epi mean)", np.mean(info["rewards"][-100:] or np.nan))
            logger.dumpkvs()


def _exploring(args: argparse.Namespace, epsilon: float, actions: int, step: int, age: int) -> dict[str, Any]:
    """The act function's arguments. Noise on the weights aims for the divergence that `epsilon` would cause."""
    if not args.param_noise:
        return {"update_eps": epsilon}
    return {
        "update_eps": 0.01,
        "reset": age == 0 or 0 < args.param_noise_reset_freq <= age,
        "update_param_noise_threshold": -np.log(1 - epsilon + epsilon / actions),
        "update_param_noise_scale": step % args.param_noise_update_freq == 0,
    }


def _resume(folder: Path, replay: Any, monitor: SimpleMonitor) -> int:
    state = map_archive(folder / _STATE)
    load_state(folder / f"model-{state['step']}" / "saved")
    replay.load_state_dict(state["replay"])
    monitor.set_state(state["monitor"])
    logger.info(f"Going on from step {state['step']}.")
    return state["step"]


def _saved_act(env: Any, args: argparse.Namespace) -> Any:
    """No flag says whether the layers are normalised, but the file's variables do."""
    path = Path(args.model_dir, "saved")
    layer_norm = any("/LayerNorm" in name for name in read_checkpoint(path, []).variables)
    act = deepq.build_act(*_graph(env, dueling=args.dueling, layer_norm=layer_norm))
    load_state(path)
    return act


def play(env: Any, act: Any, stochastic: bool, video_path: str | None) -> None:
    """For ever. It prints each game's score, and records the first game."""
    video, observation, games = VideoRecorder(env, video_path, enabled=video_path is not None), env.reset(), 0
    while True:
        env.render()
        if not games:
            video.capture_frame()
        observation, _, done, info = env.step(act(np.array(observation)[None], stochastic=stochastic)[0])
        observation = env.reset() if done else observation
        if len(info["rewards"]) > games:
            if not games:
                video.close()
            games = len(info["rewards"])
            print(info["rewards"][-1])


def enjoy() -> None:
    args = flags.parse(_PLAYING | {"video": (str, "an .mp4 file for the first game")})
    env, _ = make_env(args.env)
    play(env, _saved_act(env, args), args.stochastic, args.video)


def wang2015_eval(game_name: str, act: Any, stochastic: bool) -> float:
    """The mean score of games that begin with 1 to 30 no-ops (Wang et al. 2016)."""
    scores = []
    for noops in range(1, 31):
        env, monitor = make_env(game_name)
        env.seed(1)
        get_wrapper_by_name(env, "NoopResetEnv").override_num_noops = noops
        observation, info = env.reset(), dict[str, Any](rewards=[], steps=0)
        while not info["rewards"] and info["steps"] <= _LONGEST_EVALUATION:
            observation, _, done, info = env.step(act(np.array(observation)[None], stochastic=stochastic)[0])
            observation = env.reset() if done else observation
        scores.append(info["rewards"][0] if info["rewards"] else sum(monitor._rewards))
        print(f"After {noops} no-ops, the score was {scores[-1]}.", flush=True)
        env.close()
    print(f"Evaluation results: {np.mean(scores)}")
    return float(np.mean(scores))


def evaluate() -> None:
    args = flags.parse(_PLAYING)
    set_global_seeds(1)
    wang2015_eval(args.env, _saved_act(make_env(args.env)[0], args), args.stochastic)

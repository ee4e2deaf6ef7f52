"""Guard a refactoring: record short seeded runs of every algorithm and interface, and repeat them afterwards.

python -m run_scripts.pin record FOLDER [NAME_PATTERN]
python -m run_scripts.pin compare FOLDER [NAME_PATTERN]

A run is its final variables, its logged rows without the clock's columns, and the way of updating that it announced.
They are compared bit for bit, so record and compare on one machine. Only public names are used here.
A run's name is interface-algorithm-variant. Those that begin with "ranks" are run under mpirun, on two ranks.
"""

import argparse
import contextlib
import csv
import functools
import gc
import io
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

# Each is read once, so none is left to whichever run comes first. oneDNN and the threads decide how sums are rounded.
os.environ.update(
    TF_CPP_MIN_LOG_LEVEL="3",
    TF_ENABLE_ONEDNN_OPTS="0",
    OPENBLAS_NUM_THREADS="1",
)

import gymnasium
import numpy as np
import tensorflow.compat.v1 as tf

import baselines_repro
import deepq_branching
import gail
import gail.vae
from baselines_repro import logger, run
from baselines_repro.common import set_global_seeds, tf_util
from baselines_repro.common.cmd_util import make_vec_env
from baselines_repro.common.vec_env import VecEnv, VecNormalize
from baselines_repro.ddpg.noise import AdaptiveParamNoiseSpec, NormalActionNoise
from baselines_repro.ppo1.mlp_policy import MlpPolicy
from baselines_repro.ppo2.microbatched_model import MicrobatchedModel
from baselines_repro.ppo2.model import Model

Arrays = dict[str, np.ndarray]
Case = Callable[[], Arrays]
Settings = dict[str, Any]

STEPS, EPISODE_STEPS = 128, 14
LOG, EXPERT = Path("log"), "expert.npz"
CARTPOLE, PENDULUM, HOPPER, REACHER = "CartPole-v1", "Pendulum-v1", "Hopper-v4", "Reacher3DOF-v0"
GOALS, IMAGES = "BitFlippingContinuous-v0", "Beacon-v0"
# Hopper is stepped by the fast rollout only as it is registered, and the others end soon enough by themselves.
_UNCHANGED_TASKS = (HOPPER, GOALS, IMAGES)
_CLOCK = re.compile(r"^t$|elapsed|fps|duration|second", re.IGNORECASE)
_FAST_PATHS = re.compile(r"^(?:Updates are|Training steps are|The task is stepped) .*", re.MULTILINE)
_ON_RANKS = "ranks-"

_REPLAY: Settings = {"learning_starts": 10, "batch_size": 8, "buffer_size": 40}
_DQN: Settings = {**_REPLAY, "target_network_update_freq": 15, "exploration_final_eps": 0.5}
_TD3: Settings = {**_REPLAY, "train_freq": 4, "gradient_steps": 3}
_DDPG: Settings = {"nb_rollout_steps": 8, "nb_train_steps": 3, "batch_size": 8, "buffer_size": 40}
_PPO1: Settings = {"timesteps_per_actorbatch": 32, "optim_batchsize": 8, "optim_epochs": 2}
_ACER: Settings = {"replay_start": 8, "buffer_size": 40, "replay_ratio": 1}
_GAIL: Settings = {"timesteps_per_batch": 16, "g_step": 2}
_BRANCHES: Settings = {"hiddens_common": [8], "hiddens_actions": [8], "hiddens_value": [8]}
_BDQ: Settings = {**_REPLAY, "num_actions_pad": 3, "eval_freq": 3, "n_eval_episodes": 1, "print_freq": 1}
_HER: Settings = {"n_cycles": 2, "n_batches": 2, "batch_size": 8, "hidden": 8, "layers": 1, "n_test_rollouts": 1}
_MOAC: Settings = {"horizon": EPISODE_STEPS, "episodes_per_iteration": 3, "max_options": 3, "search_values": 2}

# An algorithm -> its task, and the settings of a short run of its `learn`.
FUNCTIONS: dict[str, tuple[str, Settings]] = {
    "ppo2": (CARTPOLE, {"nsteps": 32, "nminibatches": 2, "noptepochs": 2, "log_interval": 1}),
    "a2c": (CARTPOLE, {"nsteps": 8, "log_interval": 2}),
    "acktr": (CARTPOLE, {"nsteps": 4, "log_interval": 4, "num_layers": 1, "num_hidden": 8}),
    "acer": (CARTPOLE, {**_ACER, "nsteps": 4, "log_interval": 4}),
    "reinforce": (CARTPOLE, {"episodes_per_update": 2, "log_interval": 1}),
    "trpo_mpi": (PENDULUM, {"timesteps_per_batch": 32}),
    "ppo1": (PENDULUM, _PPO1),
    "gail": (CARTPOLE, {**_GAIL, "expert_path": EXPERT}),
    "deepq": (CARTPOLE, {**_DQN, "hiddens": [8], "print_freq": 1, "checkpoint_freq": 20}),
    "sac": (PENDULUM, {**_REPLAY, "layers": [8], "log_interval": 1}),
    "td3": (PENDULUM, {**_TD3, "layers": [8], "action_noise": "normal_0.1", "log_interval": 1}),
    "ddpg": (PENDULUM, {**_DDPG, "nb_epoch_cycles": 2, "num_layers": 1, "param_noise_adaption_interval": 2}),
    "her": (GOALS, {**_HER, "buffer_size": 200}),
    "bdq": (REACHER, {**_BDQ, **_BRANCHES, "target_network_update_freq": 15}),
    "moac": ("BlockSlide2D-v1", {**_MOAC, "batch_size": 14, "noptepochs": 2, "num_layers": 1}),
}
# The same for Stable Baselines' classes.
CLASSES: dict[str, tuple[str, Settings]] = {
    "PPO2": (CARTPOLE, {"n_steps": 32, "nminibatches": 2, "noptepochs": 2}),
    "A2C": (PENDULUM, {"n_steps": 8}),
    "ACKTR": (PENDULUM, {"n_steps": 4, "policy_kwargs": {"net_arch": [8]}}),
    "ACER": (CARTPOLE, {**_ACER, "n_steps": 4}),
    "TRPO": (CARTPOLE, {"timesteps_per_batch": 32}),
    "PPO1": (CARTPOLE, _PPO1),
    "GAIL": (CARTPOLE, _GAIL),
    "DQN": (CARTPOLE, {**_DQN, "policy_kwargs": {"layers": [8]}}),
    "SAC": (PENDULUM, {**_REPLAY, "policy_kwargs": {"layers": [8]}}),
    "TD3": (PENDULUM, {**_TD3, "policy_kwargs": {"layers": [8]}}),
    "DDPG": (PENDULUM, {**_DDPG, "policy_kwargs": {"layers": [8]}}),
    "HER": (GOALS, {**_REPLAY, "model_class": baselines_repro.SAC, "policy_kwargs": {"layers": [8]}}),
}
_NEVER_COMPILED = ("acktr", "reinforce")


def _task_arguments(task: str) -> Settings:
    return {} if task in _UNCHANGED_TASKS else {"max_episode_steps": EPISODE_STEPS}


def _make_env(task: str, count: int = 1, normalize: bool = False) -> VecEnv:
    kind = "mujoco" if task == HOPPER else "custom"
    choices: Settings = {"env_kwargs": _task_arguments(task), "flatten_dict_observations": task != GOALS}
    env = make_vec_env(task, kind, count, 0, force_dummy=True, **choices)
    return VecNormalize(env) if normalize else env


def _variables(session: tf.Session) -> Arrays:
    """The optimisers' too, since checkpoints hold them by name."""
    return session.run({variable.name: variable for variable in session.graph.get_collection("variables")})


def _saved_variables(path: str) -> Arrays:
    """For a model that offers no session."""
    with np.load(path) as file:
        places = json.loads(file["contents.json"])["variables"]
        return {name: file[f"arrays/{at['$array']}"] if isinstance(at, dict) else at for name, at in places.items()}


def _log_call(*_: object) -> None:
    """As a callback or in an override, it leaves the number of calls in the logged rows."""
    logger.logkv("calls", logger.getkvs().get("calls", 0) + 1)


def by_function(alg: str, task: str = "", envs: int = 1, normalize: bool = False, **changes: Any) -> Arrays:
    usual_task, settings = FUNCTIONS[alg]
    env = _make_env(task or usual_task, envs, normalize)
    run.get_learn_function(alg)(env=env, seed=0, **{"network": "mlp", "total_timesteps": STEPS} | settings | changes)
    return _variables(tf_util.get_session())


def by_class(
    name: str,
    task: str = "",
    envs: int = 1,
    normalize: bool = False,
    overridden: bool = False,
    callback: Callable[..., None] | None = None,
    **changes: Any,
) -> Arrays:
    """It learns twice, since the second call goes on from what the first has left."""
    usual_task, settings = CLASSES[name]
    kind = getattr(baselines_repro, name)
    if name == "GAIL":
        changes["expert_dataset"] = gail.ExpertDataset(EXPERT, batch_size=8, verbose=0)
    env = _make_env(task or usual_task, envs, normalize)
    make = _with_own_method(kind, "_train_step") if overridden else kind
    model = make(env=env, seed=0, verbose=1, n_cpu_tf_sess=1, **{"policy": "MlpPolicy"} | settings | changes)
    model.learn(STEPS, callback, log_interval=1)
    model.learn(STEPS // 2, callback, log_interval=1, reset_num_timesteps=False)
    return _variables(model.sess)


def _with_own_method(kind: type, name: str) -> type:
    def method(self: object, *args: object, **kwargs: object) -> object:
        _log_call()
        return getattr(kind, name)(self, *args, **kwargs)

    return type(f"Own{kind.__name__}", (kind,), {name: method})


def by_command(alg: str, task: str = "", **changes: Any) -> Arrays:
    usual_task, settings = FUNCTIONS[alg]
    task = task or usual_task
    flags = {"alg": alg, "env": task, "num_timesteps": STEPS, "seed": 0, "log_path": LOG / "run", **settings, **changes}
    if arguments := _task_arguments(task):
        flags["env_kwargs"] = arguments
    run.main([f"--{name}={value}" for name, value in flags.items()])
    return _variables(tf_util.get_session())


def by_user_loop(task: str, masked: bool = False) -> Arrays:
    env: Any = gymnasium.make(task, **_task_arguments(task))
    agent = baselines_repro.Agent(env.observation_space, env.action_space, seed=0, nsteps=32, nminibatches=2)
    observation, _ = env.reset(seed=0)
    for step in range(STEPS):
        action = agent.act(observation, [True, step % 3 > 0] if masked else None)
        observation, reward, terminated, truncated, _ = env.step(action)
        agent.observe(reward, terminated or truncated)
        if terminated or truncated:
            observation, _ = env.reset()
            logger.logkvs({"steps": agent.steps, **agent.stats})
            logger.dumpkvs()
    agent.save("agent.zip")
    return _saved_variables("agent.zip")


def by_gail_module(name: str, **settings: Any) -> Arrays:
    env, dataset = _make_env(CARTPOLE), gail.Mujoco_Dset(EXPERT)
    policy_fn = functools.partial(MlpPolicy, hid_size=8, num_hid_layers=1)
    if name == "behavior_clone":
        gail.behavior_clone.learn(env, policy_fn, dataset, seed=0, **settings)
    else:
        discriminator = gail.TransitionClassifier(env, 8)
        getattr(gail, name).learn(
            env, policy_fn, discriminator, dataset, max_timesteps=STEPS, seed=0, **_GAIL | settings
        )
    return _variables(tf_util.get_session())


def by_vae(**settings: Any) -> Arrays:
    sizes: Settings = {"lstm_size": 4, "lstm_layers": 1, "latent_size": 2, "transitions": 2}
    clips = gail.vae.load_demonstrations(EXPERT, window=4)
    gail.vae.learn(clips, 6, seed=0, save_path="vae.zip", log_interval=2, **sizes, **settings)
    return _saved_variables("vae.zip")


def by_conditional_gail() -> Arrays:
    by_vae()
    return by_function("gail", vae_path="vae.zip")


def by_continuous_tasks(**settings: Any) -> Arrays:
    env = _make_env(REACHER)
    shape = {
        "num_action_branches": int(np.prod(env.action_space.shape or ())),
        "independent": settings.get("independent", False),
    }
    q_func = deepq_branching.models.mlp_branching(**_BRANCHES, **shape)
    names = {"env_name": "task", "method_name": "bdq", "dir_path": ".", "time_stamp": "now"}
    deepq_branching.learn_continuous_tasks(env, q_func, total_num_episodes=8, seed=0, **names, **_BDQ, **settings)
    return _variables(tf_util.get_session())


def cases() -> Iterator[tuple[str, Case]]:
    """A run this short is not compiled unless it asks to be."""

    def case(runner: Callable[..., Arrays], alg: str, variant: str, **changes: Any) -> tuple[str, Case]:
        interface = {by_function: "learn", by_class: "class", by_command: "run"}[runner]
        return f"{interface}-{alg.lower()}-{variant}", functools.partial(runner, alg, **changes)

    for runner, names in ((by_function, FUNCTIONS), (by_class, CLASSES), (by_command, FUNCTIONS)):
        for alg in names:
            yield case(runner, alg, "plain")
            if runner is not by_command and alg.lower() not in _NEVER_COMPILED:
                yield case(runner, alg, "compiled", compile_updates=True)

    for alg in ("ppo2", "a2c", "acer"):
        yield case(by_function, alg, "recurrent", envs=2, network="lstm", nlstm=4, nsteps=4)
    for alg in ("ppo2", "acktr", "her"):
        yield case(by_function, alg, "envs", envs=2, normalize=alg != "her")
    for alg in ("trpo_mpi", "ppo1", "deepq", "sac"):
        yield case(by_function, alg, "callback", callback=_log_call)
    yield case(by_function, "ppo2", "mujoco", task=HOPPER, normalize=True, nsteps=64)
    yield case(by_function, "ppo2", "images", task=IMAGES)
    yield case(by_function, "ppo2", "masks", task="CardGame-v0")
    yield case(by_function, "ppo2", "overridden", model_fn=_with_own_method(Model, "train"))
    yield case(by_function, "ppo2", "microbatches", model_fn=functools.partial(MicrobatchedModel, microbatch_size=4))
    yield case(by_function, "ppo2", "lagging", normalize_values=True, update_period=2, warm_up_steps=32)
    yield case(by_function, "deepq", "noise", prioritized_replay=True, param_noise=True)
    yield case(by_function, "sac", "twin_targets", use_value_network=False, normalize=True)
    yield case(by_function, "ddpg", "popart", envs=2, noise_type="ou_0.3", normalize_returns=True, popart=True)
    for alg in ("ppo2", "trpo_mpi", "sac"):
        for is_on in (True, False):
            variant = "bootstrapped" if is_on else "not_bootstrapped"
            yield case(by_function, alg, variant, bootstrap_time_limits=is_on)

    small_lstm = {"n_lstm": 4, "layers": [4]}
    yield case(by_class, "PPO2", "recurrent", envs=2, n_steps=4, policy="MlpLstmPolicy", policy_kwargs=small_lstm)
    yield case(by_class, "PPO2", "mujoco", task=HOPPER, normalize=True, n_steps=64)
    yield case(by_class, "A2C", "envs", envs=2, normalize=True)
    for alg in ("PPO2", "TRPO", "DQN", "SAC"):
        yield case(by_class, alg, "callback", callback=_log_call)
    for alg in ("PPO2", "A2C", "ACER", "DQN", "SAC", "TD3", "DDPG"):
        yield case(by_class, alg, "overridden", overridden=True)
    yield case(by_class, "DQN", "noise", prioritized_replay=True, param_noise=True)
    # Noise objects have state, so each run makes its own.
    yield "class-ddpg-noise", lambda: by_class("DDPG", param_noise=AdaptiveParamNoiseSpec())
    yield "class-td3-noise", lambda: by_class("TD3", action_noise=NormalActionNoise(np.zeros(1), np.full(1, 0.1)))

    for alg in ("acktr", "acer", "ppo1", "deepq", "sac", "ddpg", "her", "bdq"):
        yield case(by_command, alg, "original_values", original_values=True)
    yield case(by_command, "ppo2", "mujoco", task=HOPPER, nsteps=64)
    yield case(by_command, "ppo2", "mujoco_by_gymnasium", task=HOPPER, nsteps=64, lean_step=False)
    yield case(by_command, "ppo2", "mujoco_envs", task=HOPPER, num_env=2)
    yield case(by_command, "ppo2", "evaluated", eval_interval=64, eval_episodes=2, frame_stack=2, compile_updates=True)
    yield case(by_command, "ppo2", "hindsight", task="GoalDriving-v0", num_virtual_goals=2)
    yield case(by_command, "trpo_mpi", "mujoco", task=HOPPER, timesteps_per_batch=64)
    yield case(by_command, "sac", "mujoco", task=HOPPER, eval_interval=64, eval_episodes=1)

    yield "loop-ppo2-plain", functools.partial(by_user_loop, PENDULUM)
    yield "loop-ppo2-masks", functools.partial(by_user_loop, CARTPOLE, masked=True)
    yield "gail-trpo-plain", functools.partial(by_gail_module, "trpo_mpi")
    yield "gail-ppo-plain", functools.partial(by_gail_module, "ppo_mpi", optim_epochs=2, optim_batchsize=8)
    yield "gail-cloning-plain", functools.partial(by_gail_module, "behavior_clone", max_iters=20)
    yield "gail-vae-wavenet", functools.partial(by_vae, wavenet_params={"dilations": [1, 2]})
    yield "gail-vae-conditional", by_conditional_gail
    yield "branching-bdq-plain", by_continuous_tasks
    apart: Settings = {"independent": True, "losses_version": 4, "target_version": "indep", "epsilon_greedy": True}
    yield "branching-bdq-independent", functools.partial(by_continuous_tasks, **apart)

    for alg in ("ppo2", "trpo_mpi"):
        yield f"ranks-{alg}-plain", functools.partial(by_command, alg, normalize_shared=True)
        yield f"ranks-{alg}-compiled", functools.partial(by_function, alg, compile_updates=True)
    # With a network this large, each rank computes its own gradient instead of leaving that to rank 0.
    large: Settings = {"num_hidden": 512, "nsteps": 64, "nminibatches": 1, "compile_updates": True}
    yield "ranks-ppo2-compiled_large", functools.partial(by_function, "ppo2", **large)
    for alg in ("ppo1", "gail", "ddpg", "her"):
        yield f"ranks-{alg}-plain", functools.partial(by_command, alg)


def outcome_of(case: Case) -> Arrays:
    """Run a case in a folder, a graph and a logger of its own."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        tf.Graph().as_default() as graph,
        tf_util.make_session(num_cpu=1, graph=graph),
        logger.scoped_configure(str(LOG), ["log", "csv"]),
    ):
        observations = np.random.default_rng(0).normal(0, 0.1, (2, 20, 4)).astype(np.float32)
        gail.save_demonstrations(EXPERT, list(observations), [np.arange(20) % 2] * 2)
        set_global_seeds(0)
        if not (variables := case()):
            raise ValueError("The run has left no variables.")
        return {f"variable {name}": np.asarray(value) for name, value in variables.items()} | dict(_logs())


def _logs() -> Iterator[tuple[str, np.ndarray]]:
    for path in sorted(LOG.rglob("*.csv")):
        rows = list(csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#")))
        for column in rows[0] if rows else ():
            if not _CLOCK.search(column):
                yield f"column {column} of {path.relative_to(LOG)}", np.array([row[column] for row in rows], str)
    text = "".join(path.read_text() for path in sorted(LOG.rglob("log*.txt")))
    yield "announced paths", np.array(_FAST_PATHS.findall(text), str)


def differences(before: Mapping[str, np.ndarray], now: Mapping[str, np.ndarray]) -> Iterator[str]:
    yield from (f"{name} is gone" for name in before if name not in now)
    yield from (f"{name} is new" for name in now if name not in before)
    for name, old, new in ((name, before[name], now[name]) for name in before if name in now):
        if old.shape != new.shape:
            yield f"{name} had the shape {old.shape} and has {new.shape}"
        elif old.dtype.kind == new.dtype.kind == "U":
            for row in np.flatnonzero(old != new)[:1]:
                yield f"{name}, row {row}, was {old[row]} and is {new[row]}"
        elif old.dtype != new.dtype:
            yield f"{name} was {old.dtype} and is {new.dtype}"
        elif old.tobytes() != new.tobytes():
            yield f"{name} differs by up to {np.abs(old.astype(float) - new).max():.3g}"


def _faults(action: str, name: str, path: Path) -> list[str]:
    if action == "compare" and not path.is_file():
        return [f"{path} has not been recorded"]
    outcome = outcome_of(dict(cases())[name])
    if action == "record":
        np.savez(path, allow_pickle=False, **outcome)
        return []
    with np.load(path) as before:
        return list(differences(dict(before), outcome))


def _report(name: str, began: float, faults: list[str], args: argparse.Namespace) -> None:
    verdict = f"FAULTS: {len(faults)}" if faults else "recorded" if args.action == "record" else "the same"
    heading = f"{name:<36}{time.process_time() - began:5.1f} s  {verdict}"
    print("\n    ".join([heading, *faults[: args.lines]]), flush=True)


def _passes_alone(args: argparse.Namespace, name: str) -> bool:
    began = time.process_time()
    try:
        faults = _faults(args.action, name, args.folder / f"{name}.npz")
    except Exception:
        faults = [traceback.format_exc(-4)]
    except SystemExit:  # `run` turns a signal to stop into this, and the pool would go on to the next run.
        os._exit(1)
    _report(name, began, faults, args)
    return not faults


def _passes_as_a_rank(args: argparse.Namespace, name: str) -> bool:
    """Each rank has a file of its own. An error is left to end the job, since the other rank would wait for ever."""
    from mpi4py import MPI

    began, rank = time.process_time(), MPI.COMM_WORLD.Get_rank()
    own = _faults(args.action, name, args.folder / f"{name}-{rank}.npz")
    faults = MPI.COMM_WORLD.allreduce([f"rank {rank}: {fault}" for fault in own])
    if rank == 0:
        _report(name, began, faults, args)
    return not faults


def _failures(args: argparse.Namespace, names: list[str]) -> Iterator[str]:
    alone = [name for name in names if not name.startswith(_ON_RANKS)]
    # A forked worker has TensorFlow already. This process never starts a session, whose threads a fork would lose.
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("fork")) as pool:
        passed = pool.map(functools.partial(_passes_alone, args), alone)
        yield from (name for name, has_passed in zip(alone, passed, strict=True) if not has_passed)
    if len(alone) < len(names):
        launcher = [str(Path(sys.executable).with_name("mpirun")), "-np", "2"]
        command = [sys.executable, "-m", "mpi4py", "-m", "run_scripts.pin", *sys.argv[1:], "--as_rank"]
        if subprocess.run([*launcher, *command], stdin=subprocess.DEVNULL).returncode:
            yield _ON_RANKS


def main() -> None:
    parser = argparse.ArgumentParser("python -m run_scripts.pin", description=__doc__.partition("\n")[0])
    parser.add_argument("action", choices=("record", "compare"))
    parser.add_argument("folder", type=Path, help="it has one file for each run")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names, as 'class-sac|mujoco'")
    parser.add_argument("--lines", type=int, default=5, help="the most differences to show for a run (default: 5)")
    parser.add_argument("--jobs", type=int, default=2, help="how many runs go on at once (default: 2)")
    parser.add_argument("--as_rank", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    try:
        names = [name for name, _ in cases() if re.search(args.pattern, name)]
    except re.error as error:
        parser.error(f"{args.pattern} is not a regular expression: {error}")
    if not names:
        parser.error(f"No name matches {args.pattern}. The names are: {' '.join(dict(cases()))}")
    if args.jobs < 1:
        parser.error("--jobs must be at least 1.")
    if args.action == "record":
        args.folder.mkdir(parents=True, exist_ok=True)

    tf.logging.set_verbosity(tf.logging.ERROR)
    gc.freeze()  # Building graphs makes many objects, and each collection would go through all of TensorFlow's.
    gc.set_threshold(50_000)
    if args.as_rank:
        passed = [_passes_as_a_rank(args, name) for name in names if name.startswith(_ON_RANKS)]
        sys.exit(not all(passed))
    if failed := list(_failures(args, names)):
        sys.exit(f"These have faults: {'|'.join(failed)}")
    print(f"All {len(names)} runs are {'recorded' if args.action == 'record' else 'the same'}.")


if __name__ == "__main__":
    main()

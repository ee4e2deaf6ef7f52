"""gail-tf's command: `python -m gail --algo bc|trpo|ppo --task train|evaluate|sample`."""

import argparse
import functools
import itertools
import math
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from baselines_repro.commands.console import SWITCH, Parser, prepare_libraries, run_command
from baselines_repro.core.errors import UsageError
from baselines_repro.core.quiet import hushed

_EPISODES = 10
# Flags that are settings of `run --alg gail`, with their names there.
_SETTINGS = {
    **{name: name for name in ("expert_path", "ret_threshold", "traj_limitation", "subsample", "pretrained")},
    **{name: name for name in ("g_step", "d_step", "max_kl", "save_per_iter", "state_only", "num_timesteps")},
    **{name: name for name in ("adversary_hidden_size", "adversary_entcoeff")},
    "policy_hidden_size": "hid_size",
    "policy_entcoeff": "entcoeff",
    "BC_max_iter": "bc_iters",
    "load_model_path": "load_path",
}


def _parser() -> Parser:
    parser = Parser("gail", "Imitate demonstrations, score a saved policy, or record demonstrations from one.")
    add = parser.add_argument
    add("--task", type=str.lower, choices=("train", "evaluate", "sample"), default="train")
    add("--algo", type=str.lower, choices=("bc", "trpo", "ppo"), default="trpo", help="cloning, or GAIL's generator")
    add("--env_id", "--env", help="the task (default: for train Hopper, and else the saved policy's own)")
    parser.add_task_flags()
    add("--seed", type=int, default=0)
    add("--num_cpu", type=int, default=1, help="train on so many ranks, as mpirun -np does")
    add("--expert_path", help="the demonstrations: to read, or for sample to write")
    add("--load_model_path", help="a saved policy of any algorithm, or its log folder; for train, one to start from")
    add("--checkpoint_dir", type=Path, default=Path("checkpoint"))
    add("--log_dir", type=Path, default=Path("log"))
    add("--stochastic_policy", "--stochastic", **SWITCH, help="for evaluate and sample: draw actions at random")
    add("--episodes", type=int, help=f"for evaluate and sample (default: --traj_limitation, or {_EPISODES})")
    add("--ret_threshold", type=float, help="leave out episodes with a lower return (default: none)")
    add("--traj_limitation", type=float, help="keep the first so many episodes (default: all)")
    add("--subsample", type=int, help="keep every so many-th step (default: 1)")
    add("--num_timesteps", type=float, help="over all ranks (default: 5e6)")
    for name, default in (("g_step", 3), ("policy_hidden_size", 100), ("adversary_hidden_size", 100)):
        add(f"--{name}", type=int, help=f"(default: {default})")
    add("--d_step", type=int, help="(default: 16 for trpo, and 1 for ppo)")
    for name, number in (("max_kl", 0.01), ("policy_entcoeff", 0), ("adversary_entcoeff", 0.001), ("BC_max_iter", 1e4)):
        add(f"--{name}", type=float, help=f"(default: {number:g})")
    add("--save_per_iter", type=int, help="iterations between numbered checkpoints (default: 100)")
    add("--pretrained", **SWITCH, help="clone first")
    add("--state_only", **SWITCH, help="the discriminator sees no actions")
    return parser


def main(argv: Sequence[str]) -> None:
    args = _parser().parse_args(argv)
    prepare_libraries()
    from baselines_repro.core import settings as check

    check.count("--num_cpu", args.num_cpu)
    if args.task == "train":
        return _train(args, argv)
    if args.load_model_path is None:
        raise UsageError(f"--task {args.task} needs the --load_model_path of a saved policy.")
    limit = args.traj_limitation if args.task == "sample" and 0 < (args.traj_limitation or 0) < math.inf else _EPISODES
    args.episodes = int(limit) if args.episodes is None else args.episodes
    check.count("--episodes", args.episodes)
    read = ("load_model_path", "expert_path", "traj_limitation") if args.task == "sample" else ("load_model_path",)
    if unused := [f"--{name}" for name in _SETTINGS if name not in read and getattr(args, name) is not None]:
        print(f"With --task {args.task}, these have no effect: {', '.join(unused)}.", file=sys.stderr)
    if args.task == "sample":
        return _sample(args)
    from baselines_repro import evaluate

    flags = [f"--episodes={args.episodes}", f"--seed={args.seed}"]
    if args.stochastic_policy:
        flags.append("--stochastic")
    evaluate.main([args.load_model_path, *flags, *_task_flags(args)])
    return None


def _task_flags(args: argparse.Namespace) -> list[str]:
    given = {"env": args.env_id, "env_kwargs": args.env_kwargs}
    flags = [f"--{name}={value}" for name, value in given.items() if value]
    return flags + [f"--wrapper={own}" for own in args.wrapper]


def _train(args: argparse.Namespace, argv: Sequence[str]) -> None:
    from baselines_repro import run
    from baselines_repro.core.launch import launched_size
    from baselines_repro.core.mpi import Ranks

    if args.num_cpu > 1 and launched_size() == 1:
        launcher = shutil.which("mpirun", path=Path(sys.executable).parent) or "mpirun"
        os.execvp(launcher, [launcher, "-np", str(args.num_cpu), sys.executable, "-m", "gail", *argv])
    args.env_id = args.env_id or "Hopper-v1"
    args.num_timesteps = 5e6 if args.num_timesteps is None else args.num_timesteps
    if args.load_model_path is not None:
        from baselines_repro.commands.episodes import policy_file

        args.load_model_path = policy_file(args.load_model_path)
    stem = re.sub(r"[^\w.-]", "_", f"{args.algo}.{args.env_id}.seed_{args.seed}")
    names = (f"{stem}.{index}" if index else stem for index in itertools.count())
    free = (name for name in names if not ((args.log_dir / name).exists() or (args.checkpoint_dir / name).exists()))
    name = Ranks.join().broadcast(next(free))
    flags = [f"--{new}={value}" for old, new in _SETTINGS.items() if (value := getattr(args, old)) is not None]
    ending = ".zip" if args.checkpoint_dir.resolve() == args.log_dir.resolve() else ""
    flags += [
        f"--log_path={args.log_dir / name}",
        f"--save_path={args.checkpoint_dir / name}{ending}",
        f"--seed={args.seed}",
    ]
    if args.algo != "bc":
        flags += [f"--ckpt_dir={str(args.checkpoint_dir)!r}", f"--task_name={name + ending!r}"]
    run.main(["--alg=gail", f"--generator={args.algo}", *flags, *_task_flags(args)])


def _sample(args: argparse.Namespace) -> None:
    import numpy as np

    from baselines_repro.commands import episodes
    from baselines_repro.core import destinations
    from baselines_repro.core.envs import catalogue
    from baselines_repro.core.saved.policy import load
    from baselines_repro.core.seeding import check_seed
    from gail.demonstrations import write_episodes
    from gail.recording import record_episodes

    with hushed():
        policy = load(episodes.policy_file(args.load_model_path), seed=check_seed(args.seed))
    env_id = args.env_id and catalogue.current_id(args.env_id, print)
    task = re.sub(r"[^\w.-]", "_", str(env_id or policy.env_id))
    path = Path(args.expert_path or f"{'stochastic' if args.stochastic_policy else 'deterministic'}.{task}.npz")
    path = path.expanduser()
    if path.exists():
        raise UsageError(f"{path} is there already. Give --expert_path another name for the new demonstrations.")
    choices = {"env_id": env_id, "env_kwargs": args.env_kwargs, "wrappers": args.wrapper}
    venv, _ = episodes.make_env(policy, args.seed, **choices, max_steps=episodes.MAX_STEPS)
    predict = functools.partial(policy._policy.predict, deterministic=not args.stochastic_policy)
    with destinations.guarding(path.parent):
        recorded = record_episodes(venv, predict, args.episodes)
        venv.close()
        write_episodes(path, recorded)
        path = destinations.destination(path)
    print(f"Saved {len(recorded)} episodes, which average {np.mean([own.score for own in recorded]):.2f}, to {path}")


if __name__ == "__main__":
    run_command(main, uses_mpi=True)

"""Kill runs at random moments and resume them, and compare each result with an unbroken run's, bit for bit.

python run_scripts/soak.py [--kills 50] [--seed 0] [CASE...]
"""

import argparse
import contextlib
import csv
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, cast

import numpy as np
import psutil

# The ranks and flags. Each is long enough for its updates to be compiled.
CASES = {
    "ppo2": (1, "--env Hopper-v4 --num_timesteps 6e4 --nsteps=1024 --log_interval=1"),
    "ppo2-ranks": (2, "--env Hopper-v4 --num_timesteps 4e4 --nsteps=1024 --log_interval=1"),
    "sac": (1, "--alg sac --env Pendulum-v1 --num_timesteps 8e3 --log_interval=1 --buffer_size=3000"),
    "deepq": (1, "--alg deepq --env CartPole-v1 --num_timesteps 15e3 --print_freq=5 --prioritized_replay"),
    "gail": (1, "--alg gail --env Pendulum-v1 --num_timesteps 6e4 --expert_path expert.npz"),
}
_OF_THE_CLOCK = re.compile(r"^t$|elapsed|fps|duration|second", re.IGNORECASE)


def start(case: str, folder: Path, *more: str) -> subprocess.Popen[str]:
    ranks, flags = CASES[case]
    launcher = [str(Path(sys.executable).with_name("mpirun")), "-np", str(ranks)] * (ranks > 1)
    command = [sys.executable, "-m", "baselines_repro.run", *flags.split(), "--seed=0", "--log_path", folder.name]
    return subprocess.Popen([*launcher, *command, *more], cwd=folder.parent, stdout=subprocess.PIPE, text=True)


def wait_for(run: subprocess.Popen[str], *beginnings: str) -> None:
    next((line for line in cast(IO[str], run.stdout) if line.startswith(beginnings)), None)


def finish(run: subprocess.Popen[str]) -> None:
    run.communicate()
    if run.returncode:
        raise SystemExit(f"{run.args!r} failed.")


def kill(run: subprocess.Popen[str], how: signal.Signals) -> bool:
    """Whether it was still running."""
    if run.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = psutil.Process(run.pid).children(recursive=True) if how == signal.SIGKILL else []
            for process in (*family, psutil.Process(run.pid)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(how)
    printed = run.communicate()[0]
    if run.returncode in (1, 2):
        raise SystemExit(f"{run.args!r} failed.")
    return "Finished" not in printed and "has finished" not in printed and run.returncode != 0


def result_of(folder: Path) -> dict[str, object]:
    """The policy's bytes, and every logged number that does not come from the clock."""
    found: dict[str, object] = {"policy.zip": (folder / "policy.zip").read_bytes()}
    for path in folder.glob("*.csv"):
        rows = csv.DictReader(line for line in path.read_text().splitlines() if not line.startswith("#"))
        found[path.name] = [{key: row[key] for key in row if not _OF_THE_CLOCK.search(key)} for row in rows]
    return found


def soak(case: str, kills: int, generator: random.Random, root: Path) -> bool:
    unbroken = start(case, root / case, "--checkpoint_seconds=0")
    wait_for(unbroken, "Updates are", "Training steps are", "fused", "stepwise")
    began = time.monotonic()
    finish(unbroken)
    stride = (time.monotonic() - began) / kills

    done, runs, is_same = 0, 0, True
    while done < kills:  # A run may finish before it has had them all.
        folder, flags = root / f"{case}-{runs}", ("--resume", f"--checkpoint_seconds={stride / 8}")
        while done < kills:
            run = start(case, folder, *flags)
            # Some fall in the start-up, as the logs are being put back.
            wait_for(run, generator.choice(["Logging to", "Checkpointed", "Checkpointed", "Checkpointed"]))
            time.sleep(generator.uniform(0, stride))
            if not kill(run, generator.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])):
                break
            done += 1
        finish(start(case, folder, *flags))
        expected, found, runs = result_of(root / case), result_of(folder), runs + 1
        if different := [name for name in expected if found.get(name) != expected[name]]:
            print(f"{case}: {', '.join(different)} in {folder} differ from the unbroken run's.")
            is_same = False
    print(f"{case}: {done} kills in {runs} runs; {'all equal to' if is_same else 'NOT'} the unbroken one.", flush=True)
    return is_same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--kills", type=int, default=50, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if unknown := set(args.cases) - CASES.keys():
        parser.error(f"there is no case {unknown.pop()}")
    cases, generator, root = args.cases or list(CASES), random.Random(args.seed), Path(tempfile.mkdtemp(prefix="soak"))
    shown = np.random.default_rng(0).uniform(-1, 1, (4, 200, 4))
    np.savez(root / "expert.npz", obs=shown[..., :3], acs=shown[..., 3:])
    print(f"The runs are in {root}", flush=True)
    sys.exit(not all([soak(case, max(1, args.kills // len(cases)), generator, root) for case in cases]))  # noqa: C419


if __name__ == "__main__":
    main()

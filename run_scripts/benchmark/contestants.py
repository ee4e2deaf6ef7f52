"""How each kind of contestant is launched, and how its trace is read afterwards."""

import bisect
import csv
import itertools
import json
import shlex
import sys
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np

from .protocol import Job, Trace

LOG_FOLDER, DEMONSTRATIONS = "log", "demonstrations.npz"
OWN_MODEL = "./own_cheetah.xml"


def write_demonstrations(folder: Path) -> None:
    """Random numbers in HalfCheetah's shapes, which take as long to imitate as any others."""
    numbers = np.random.default_rng(0).uniform(-1, 1, (4, 1000, 23))
    np.savez(folder / DEMONSTRATIONS, obs=numbers[..., :17], acs=numbers[..., 17:])


def write_own_model(folder: Path) -> None:
    """HalfCheetah on a more slippery floor."""
    stock = resources.files("gymnasium").joinpath("envs/mujoco/assets/half_cheetah.xml").read_text()
    usual = 'friction=".4 .1 .1"'
    assert usual in stock
    (folder / OWN_MODEL).write_text(stock.replace(usual, 'friction=".3 .1 .1"'))


@dataclass(frozen=True)
class Ours:
    """The command that users run, logging as usual. `flags` are those of a case's settings that are not defaults."""

    name: str
    updates: int
    ranks: int | None = None  # None runs without mpirun
    flags: tuple[str, ...] = ()
    note: str = ""
    cores: int | None = None  # If it gets fewer than the case has.

    def command(self, job: Job, peers_python: Path) -> list[str]:
        command = [sys.executable, "-m", "baselines_repro.run", "--alg", job.algorithm, "--env", job.env_id]
        command += ["--seed", str(job.seed), "--num_timesteps", str(job.steps), "--log_path", LOG_FOLDER]
        command += [*self.flags, *(["--env_kwargs", repr(job.env_kwargs)] if job.env_kwargs else [])]
        if job.num_envs > 1:
            command += ["--num_env", str(job.num_envs)]
        if self.ranks is None:
            return command
        # Another mpirun on the PATH may belong to another MPI, which starts N unconnected copies of rank 0.
        return [str(Path(sys.executable).with_name("mpirun")), "-np", str(self.ranks), *command]

    def read(self, job: Job, folder: Path) -> Trace:
        result = json.loads((folder / LOG_FOLDER / "result.json").read_text())
        rows = list(csv.DictReader((folder / LOG_FOLDER / "progress.csv").read_text().splitlines()))
        ranks, memory = self.ranks or 1, result["peak_memory_mb"]
        if len(memory) != ranks:
            raise ValueError(f"{ranks} ranks were launched, but {len(memory)} trained together")
        if job.algorithm != "ppo2":
            return _trace_of_episodes(job, folder / LOG_FOLDER / "0.0.monitor.csv", memory)
        return Trace(
            times=[result["training_started"] + float(row["misc/time_elapsed"]) for row in rows],
            steps=[ranks * round(float(row["misc/total_timesteps"])) for row in rows],
            peak_memory_mb=memory,
        )


@dataclass(frozen=True)
class Independent(Ours):
    """Two runs at once, which share nothing: the most that two ranks could reach."""

    def command(self, job: Job, peers_python: Path) -> list[str]:
        run = shlex.join(super().command(job, peers_python))
        return ["bash", "-c", f"mkdir 0 1; (cd 0 && {run}) & (cd 1 && {run}) && wait $!"]

    def read(self, job: Job, folder: Path) -> Trace:
        first, second = (Ours.read(self, job, folder / name) for name in "01")
        times = np.mean([first.times, second.times], axis=0).tolist()
        return Trace(times, [2 * steps for steps in first.steps], first.peak_memory_mb + second.peak_memory_mb)


def _trace_of_episodes(job: Job, monitor: Path, memory: list[float]) -> Trace:
    """Marks the first episode to end in or after each stretch of steps, or else the last."""
    header, *lines = monitor.read_text().splitlines()
    started, episodes = json.loads(header[1:])["t_start"], list(csv.DictReader(lines))
    steps = list(itertools.accumulate(int(episode["l"]) for episode in episodes))
    ends = range(job.steps_per_update, job.steps + 1, job.steps_per_update)
    marked = [min(bisect.bisect_left(steps, end), len(steps) - 1) for end in ends]
    return Trace([started + float(episodes[i]["t"]) for i in marked], [steps[i] for i in marked], memory)


@dataclass(frozen=True)
class Peer:
    """A program in peers/, given the job and then its own arguments."""

    name: str
    updates: int
    program: str
    arguments: tuple[str, ...] = ()
    note: str = ""

    @property
    def needs_installing(self) -> bool:
        return self.program != "random_actions"

    def command(self, job: Job, peers_python: Path) -> list[str]:
        python = str(peers_python) if self.needs_installing else sys.executable
        return [python, "-m", f"{__package__}.peers.{self.program}", job.to_argument(), *self.arguments]

    def read(self, job: Job, folder: Path) -> Trace:
        return Trace.load(folder)


@dataclass(frozen=True)
class Script:
    """A program in this folder, which is given the job."""

    name: str
    updates: int
    program: str
    note: str = ""
    is_old: bool = False  # Then it runs through the launcher.

    def command(self, job: Job, peers_python: Path) -> list[str]:
        launcher = ["-m", "baselines_repro.legacy"] if self.is_old else []
        return [sys.executable, *launcher, "-m", f"{__package__}.{self.program}", job.to_argument()]

    def read(self, job: Job, folder: Path) -> Trace:
        return Trace.load(folder)


Contestant = Ours | Peer | Script

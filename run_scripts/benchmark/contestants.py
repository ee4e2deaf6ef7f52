"""How each kind of contestant is launched, and how its trace is read afterwards."""

import csv
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from .protocol import Job, Trace

LOG_FOLDER = "log"


@dataclass(frozen=True)
class Ours:
    """The command that users run, logging as usual. A case's settings are its defaults, so none is passed."""

    name: str
    updates: int
    ranks: int | None = None  # None runs without mpirun
    note: str = ""

    def command(self, job: Job, peers_python: Path) -> list[str]:
        command = [sys.executable, "-m", "baselines_repro.run", "--alg", job.algorithm, "--env", job.env_id]
        command += ["--seed", str(job.seed), "--num_timesteps", str(job.steps), "--log_path", LOG_FOLDER]
        if job.num_envs > 1:
            command += ["--num_env", str(job.num_envs)]
        if self.ranks is None:
            return command
        # Another mpirun on the PATH may belong to another MPI, which starts N unconnected copies of rank 0.
        return [str(Path(sys.executable).with_name("mpirun")), "-np", str(self.ranks), *command]

    def read(self, folder: Path) -> Trace:
        result = json.loads((folder / LOG_FOLDER / "result.json").read_text())
        rows = list(csv.DictReader((folder / LOG_FOLDER / "progress.csv").read_text().splitlines()))
        ranks, memory = self.ranks or 1, result["peak_memory_mb"]
        if len(memory) != ranks:
            raise ValueError(f"{ranks} ranks were launched, but {len(memory)} trained together")
        return Trace(
            times=[result["training_started"] + float(row["misc/time_elapsed"]) for row in rows],
            steps=[ranks * round(float(row["misc/total_timesteps"])) for row in rows],
            peak_memory_mb=memory,
        )


@dataclass(frozen=True)
class Peer:
    """A program in peers/, given the job and then its own arguments."""

    name: str
    updates: int
    program: str
    arguments: tuple[str, ...] = ()
    note: str = ""

    def command(self, job: Job, peers_python: Path) -> list[str]:
        return [str(peers_python), "-m", f"{__package__}.peers.{self.program}", job.to_argument(), *self.arguments]

    def read(self, folder: Path) -> Trace:
        return Trace.load(folder)


Contestant = Ours | Peer

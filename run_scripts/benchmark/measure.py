"""Takes measurements: each in a fresh, pinned process, in a folder of its own."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from .cases import CASES, Case
from .contestants import Contestant, write_demonstrations, write_own_model
from .protocol import VOID_STATUS, Job, Trace

ROOT = Path(__file__).resolve().parents[2]
MIN_UPDATES = 3
LAST_LINES = 8


@dataclass(frozen=True)
class Measurement:
    case: str
    contestant: str
    round: int
    status: Literal["ok", "failed", "void"] = "ok"
    steps_per_second: float = 0.0
    timed_seconds: float = 0.0
    startup_seconds: float = 0.0
    trace: Trace | None = None
    last_lines: str = ""


@dataclass(frozen=True)
class Referee:
    """The conditions that every contestant shares."""

    peers_python: Path
    scratch: Path
    scale: float
    timeout: float

    def alternate(self, cases: list[str], rounds: int) -> Iterator[Measurement]:
        """A machine's speed drifts, so contestants take turns, and another one starts each round."""
        for number in range(rounds):
            for case in cases:
                contestants = CASES[case].contestants
                first = number % len(contestants)
                for contestant in contestants[first:] + contestants[:first]:
                    yield self.measure(case, contestant, number + 1)

    def measure(self, case: str, contestant: Contestant, round_number: int) -> Measurement:
        timed_updates = max(MIN_UPDATES, round(contestant.updates * self.scale))
        job = replace(CASES[case].job, seed=round_number, updates=1 + timed_updates)
        entry = Measurement(case, contestant.name, round_number)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        output = folder / "output.txt"
        if job.algorithm == "gail":
            write_demonstrations(folder)
        if "xml_file" in job.env_kwargs:
            write_own_model(folder)
        conditions = replace(CASES[case], cores=getattr(contestant, "cores", None) or CASES[case].cores)
        launched = time.time()
        try:
            status = self.run(contestant.command(job, self.peers_python), conditions, output)
            if status == VOID_STATUS:
                return replace(entry, status="void", last_lines=last_lines(output, 1))
            if status != 0:
                raise ChildProcessError(f"exit status {status}")
            return timed(entry, job, contestant.read(job, folder), launched)
        except (OSError, ValueError, LookupError, TypeError) as error:
            lines = f"{last_lines(output, LAST_LINES)}\n{type(error).__name__}: {error}"
            return replace(entry, status="failed", last_lines=lines.strip())

    def run(self, command: list[str], case: Case, output: Path) -> int:
        cores = sorted(os.sched_getaffinity(0))[: case.cores]
        with output.open("w") as file:
            process = subprocess.Popen(
                command,
                cwd=output.parent,
                env=self.environment(case),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
                # Libraries size their thread pools at import, so pin before the interpreter starts.
                preexec_fn=lambda: os.sched_setaffinity(0, cores),
            )
        try:
            return process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"still running after {self.timeout:g} s; raise --timeout if it needs longer") from None
        finally:
            # A worker left behind would slow every later contestant.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def environment(self, case: Case) -> dict[str, str]:
        return {
            **os.environ,
            **{f"{library}_NUM_THREADS": str(case.threads) for library in ("OMP", "OPENBLAS", "MKL")},
            "CUDA_VISIBLE_DEVICES": "",
            "PYTHONPATH": str(ROOT),
            "PYTHONUNBUFFERED": "1",  # keeps an error below the output that came before it
            "TMPDIR": str(self.scratch),  # RLtools caches its module here: each benchmark compiles it once
        }


def timed(entry: Measurement, job: Job, trace: Trace, launched: float) -> Measurement:
    """The one rule for everybody: start-up ends with the first update, and the rate covers the others."""
    if len(trace.times) != job.updates:
        raise ValueError(f"{job.updates} updates were asked for, but {len(trace.times)} were recorded")
    seconds = trace.times[-1] - trace.times[0]
    return replace(
        entry,
        steps_per_second=(trace.steps[-1] - trace.steps[0]) / seconds,
        timed_seconds=seconds,
        startup_seconds=trace.times[0] - launched,
        trace=trace,
    )


def last_lines(output: Path, count: int) -> str:
    return "\n".join(output.read_text(errors="replace").strip().splitlines()[-count:])

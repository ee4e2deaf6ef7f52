"""A job's own process: train by the plan in its folder, and leave the score there."""

import json
import os
import platform
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines_repro.commands.console import prepare_libraries, run_command
from baselines_repro.core import destinations, registry
from baselines_repro.core.versions import installed_versions


def main(argv: Sequence[str]) -> None:
    prepare_libraries()  # Before NumPy is imported.
    os.environ["OPENAI_LOG_FORMAT"] = "log,csv"
    from baselines_repro.reproduction import jobs

    folder = Path(argv[0])
    with destinations.guarding(folder, resumes=True):
        result = carry_out(plan := jobs.read_json(folder / jobs.PLAN), folder)
        if not destinations.followed(folder / jobs.PLAN).exists():
            jobs.write_text(folder / jobs.PLAN, json.dumps(plan, indent=2))
        jobs.write_text(folder / jobs.SCORE, json.dumps(result))


def carry_out(plan: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    from baselines_repro.reproduction import metrics, training, zoo

    started = time.time()
    trained = (zoo if plan["alg"] in registry.CLASSES.values() else training).train(plan, folder)
    score, curve = metrics.measure(plan, destinations.followed(folder))
    return {
        "seed": plan["seed"],
        "score": score,
        "curve": curve,
        # A resumed job has trained for longer than this process has lived.
        "seconds": round(max(time.time() - started, trained.get("seconds", 0)), 1),
        "cpu_seconds": round(time.process_time(), 1),
        "finished": time.strftime("%Y-%m-%d", time.gmtime()),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "versions": installed_versions(),
        **{key: value for key, value in trained.items() if key != "seconds"},
    }


if __name__ == "__main__":
    run_command(main)

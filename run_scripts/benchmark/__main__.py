"""Times our training beside the peers', taking turns, and prints medians and ranges as Markdown."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from . import machine, report
from .cases import CASES
from .contestants import Peer
from .install import install_peers
from .measure import MIN_UPDATES, ROOT, Measurement, Referee


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run_scripts/benchmark.sh", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    add("--rounds", type=int, default=5, help="measurements per contestant (default: 5)")
    add("--scale", type=float, default=1.0, help=f"multiplies the updates timed, to no fewer than {MIN_UPDATES}")
    add("--timeout", type=float, default=900.0, help="seconds after which a measurement fails (default: 900)")
    add("--json", type=Path, metavar="FILE", help="also write every measurement here")
    add("--peers-venv", type=Path, default=ROOT / ".venv-peers", metavar="FOLDER", help="where the peers are installed")
    arguments = parser.parse_intermixed_args()
    arguments.cases = list(dict.fromkeys(arguments.cases or CASES))

    if sys.platform != "linux":
        parser.error("pinning contestants to cores needs Linux")
    if min(arguments.rounds, arguments.scale, arguments.timeout) <= 0:
        parser.error("--rounds, --scale and --timeout must be positive")
    if arguments.json and (arguments.json.is_dir() or not arguments.json.parent.is_dir()):
        parser.error(f"--json needs a file in an existing folder, not {arguments.json}")
    for name in arguments.cases:
        if name not in CASES:
            parser.error(f"there is no case {name}; choose from {', '.join(CASES)}")
        if CASES[name].cores > len(os.sched_getaffinity(0)):
            parser.error(f"{name} needs {CASES[name].cores} cores, more than are available; name other cases")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    peers_venv = arguments.peers_venv.absolute()
    venvs = {"Our packages": Path(sys.prefix)}
    contestants = [contestant for name in arguments.cases for contestant in CASES[name].contestants]
    if any(isinstance(contestant, Peer) and contestant.needs_installing for contestant in contestants):
        try:
            install_peers(peers_venv)
        except subprocess.CalledProcessError:
            sys.exit(f"The peers could not be installed. Fix the error above, or delete {peers_venv}, and run again.")
        venvs["The peers' packages"] = peers_venv
    facts = machine.describe(venvs)

    measurements: list[Measurement] = []
    with tempfile.TemporaryDirectory() as scratch:
        referee = Referee(peers_venv / "bin/python", Path(scratch), arguments.scale, arguments.timeout)
        for measurement in referee.alternate(arguments.cases, arguments.rounds):
            print(report.progress(measurement), file=sys.stderr)
            measurements.append(measurement)
            if arguments.json:  # written every time, so that an interrupted benchmark keeps what it has
                record = {"machine": facts, "measurements": [asdict(entry) for entry in measurements]}
                arguments.json.write_text(json.dumps(record, indent=2) + "\n")
    print(report.markdown(facts, measurements))
    return 0 if all(entry.status == "ok" for entry in measurements) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

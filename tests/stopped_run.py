"""`python -m tests.stopped_run UPDATES MODULE FLAGS` runs a command, which gets SIGTERM after so many updates."""

import runpy
import signal
import sys

from baselines_repro.core.training.loop import Loop

if __name__ == "__main__":
    last, command, *sys.argv[1:] = sys.argv[1:]
    update = Loop._update

    def update_and_signal(loop):
        if loop.updates + 1 == int(last):
            signal.raise_signal(signal.SIGTERM)
        return update(loop)

    Loop._update = update_and_signal
    runpy.run_module(command, run_name="__main__", alter_sys=True)

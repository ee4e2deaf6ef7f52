"""Every command in the manual is accepted by the real parser. They are also run, page by page."""

import argparse
import importlib
import importlib.util
import re
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import gail
from baselines_repro import compare
from baselines_repro.commands import planning, run_arguments
from baselines_repro.core import registry
from baselines_repro.core.envs import catalogue
from baselines_repro.core.mpi import Ranks
from baselines_repro.reproduction.arms import Grid
from baselines_repro.reproduction.suite_files import load_suite
from gail.vae.__main__ import _parse as parse_for_the_vae
from tests.docs.pages import blocks_in, for_each_page, inline_commands, shell_commands
from tests.gail.motion import write_clips
from tests.support import DATA, ROOT, python, warm_python

# How a command begins -> why it is not run.
NOT_RUN = {
    "pip install": "It installs. .ci/run does that.",
    "run_scripts/": "Each of these scripts installs an environment of its own.",
    "sbatch": "It needs Slurm. tests/test_launchers.py runs the script with stand-ins.",
    "module load": "It needs a cluster.",
    "export MPI4PY_LIBMPI": "It needs a cluster's MPI.",
    "$MPI_HOME/bin/mpirun": "It needs several hosts. tests/test_launchers.py makes two.",
    "python -m baselines_repro.compare": "It starts twenty jobs. tests/reproduction runs it with stand-ins.",
    "python -m run_scripts.results": "It rewrites docs/results.md. tests/reproduction runs it on a copy.",
}
# What the pages take the reader to have -> what stands in for it. The files in inputs/ are there too.
INPUTS = {
    "old_model.pkl": DATA / "stable_baselines/models/acer.pkl",
    "checkpoints/00100": DATA / "baselines/checkpoints/ppo2_cartpole.joblib",
    "my_project/train.py": Path(__file__).with_name("inputs") / "train.py",
}
# Enough steps for an update with any page's settings, on two ranks.
STEPS = {
    "ppo2": 2048,
    "ddpg": 2000,
    "a2c": 320,
    "acer": 320,
    "acktr": 320,
    "sac": 200,
    "td3": 200,
    "deepq": 1100,
    "bdq": 1100,
    "gail": 6144,
    "moac": 11250,
}
USUAL_STEPS = 4096
TRAINING = ("baselines_repro.run", "baselines.run")
TUTORIAL = ROOT / "docs/own-task.md"


@pytest.fixture
def inputs(page, monkeypatch):
    shutil.copytree(Path(__file__).with_name("inputs"), ".", dirs_exist_ok=True)
    for name, source in INPUTS.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(source, name)
    if page.name == "imitation.md":
        write_clips("clips", [1, 3])
        write_clips("other_clips", [2])
    if page.name == "evaluation.md":
        shutil.copytree(DATA / "baselines/logs", "runs")
    gail.save_demonstrations("pendulum.npz", [np.zeros((200, 3))] * 2, actions=[np.zeros((200, 1))] * 2)
    for name in re.findall(r"Save \w+ as `(\w+\.py)`", page.read_text()):
        Path(name).write_text(blocks_in("python", page)[0])
    monkeypatch.syspath_prepend(Path.cwd())


def after_python(words):
    """What Python gets, if this is a command of its, perhaps under mpirun."""
    starts = [index for index, word in enumerate(words) if word in ("python", "$(which python)")]
    return words[starts[0] + 1 :] if starts else None


def is_run(words):
    return not re.sub(r"^mpirun -np \d+ ", "", " ".join(words)).startswith(tuple(NOT_RUN))


def check_run(arguments):
    """All that `run` checks before it trains: the flags, the algorithm, the task and the names of the settings."""
    flags, settings = run_arguments.parse(arguments)
    with mock.patch.dict("os.environ"):
        planning.describe(flags, settings, 1, planning.complete(flags, Ranks()))


def check_launcher(arguments):
    """In a child, since importing the launcher would patch this process."""
    code = "from baselines_repro.legacy import command as it; it._run = it._check = lambda *_: None; it.main()"
    child = python("-c", code, *arguments)
    assert child.returncode == 0, child.stderr
    if arguments[:2] == ["-m", "baselines.run"]:
        check_run(arguments[2:])


class Parsed(BaseException):
    """Ends a command as soon as its parser has accepted it."""


def check_parser(module, arguments, patch):
    def parse(parser, words):
        flags, unknown = parser.parse_known_args(words)
        assert not unknown
        raise Parsed(vars(flags))

    patch.setattr(argparse.ArgumentParser, "parse_args", parse)
    patch.setattr(argparse.ArgumentParser, "parse_intermixed_args", parse)
    is_package = importlib.util.find_spec(module).submodule_search_locations
    with pytest.raises(Parsed) as parsed:
        importlib.import_module(f"{module}.__main__" if is_package else module).main(arguments)
    for name, check in {"env": catalogue.find_spec, "env_id": catalogue.find_spec, "suite": load_suite}.items():
        if (value := parsed.value.args[0].get(name)) and not value.isupper():  # Capitals stand for the reader's own.
            check(value)


@for_each_page(lambda page: shell_commands(page) or inline_commands(page))
def test_commands_are_accepted(page, inputs, monkeypatch):
    for words in shell_commands(page) + inline_commands(page):
        print(*words)
        match after_python(words):
            case ["-m", "baselines_repro.run", *arguments] if "--help" in arguments:
                with pytest.raises(SystemExit, match="0"):
                    check_run(arguments)
            case ["-m", "baselines_repro.run" | "baselines.run", *arguments]:
                check_run(arguments)
            case ["-m", "baselines_repro.compare", *arguments]:
                flags, typed = compare._parser().parse_known_args(arguments)
                for own in Grid(flags.env, flags.vary, typed, "", 2).experiments.values() if flags.vary else ():
                    check_run([*own.settings["argv"], f"--env={own.env}"])
            case ["-m", "baselines_repro.legacy", *arguments]:
                check_launcher(arguments or ["--help"])
            case ["-m", "gail.vae", *arguments]:
                if others := parse_for_the_vae(arguments)[2]:
                    check_run(["--alg=gail", *others])
            case ["-m", module, *arguments] if arguments and module.startswith(("baselines_repro", "gail")):
                check_parser(module, arguments, monkeypatch)
            case ["-m", module, *_]:
                assert importlib.util.find_spec(module)
            case [script, *_]:
                assert (ROOT / script).is_file()
            case _:
                assert not is_run(words), "Write it as a Python command, or add it to NOT_RUN."


def shortened(arguments):
    """With the least budget. A flag that is given again overrules the first."""
    text = " ".join(arguments)
    if set(TRAINING) & set(arguments):
        alg = re.search(r"--alg[ =](\w+)|$", text)[1] or "ppo2"
        if alg == "bc":
            return [*arguments, "--bc_iters=2"]
        return [*arguments, f"--num_timesteps={STEPS.get(registry.algorithm_name(alg), USUAL_STEPS)}"]
    if "baselines_repro.reproduce" in arguments and "--list" not in arguments:
        return [*arguments, "--num_timesteps=2048", "--seeds=1", "--rows", load_suite(arguments[2]).rows[0].name]
    if "gail.vae" in arguments:
        least = {"train": "--iterations=2", "imitate": f"--num_timesteps={STEPS['gail']}", "play": "--episodes=1"}
        cloning = "--bc_iters=2" if arguments[2] == "imitate" and "--mocap" in arguments else None
        return [*arguments, *filter(None, [least.get(arguments[2]), cloning])]
    if "tic_tac_toe" in text:
        return [ROOT / arguments[0], *arguments[1:], "20"]
    return [*arguments, "--episodes=2"] if "--episodes" in text else arguments


def run_page(page, shorten):
    """Returns what the last command printed."""
    for words in filter(is_run, shell_commands(page)):
        job = warm_python(*shorten(after_python(words)), ranks=2 if words[0] == "mpirun" else None, timeout=900)
        assert job.returncode == 0, f"{' '.join(words)}\n{job.stderr[-3000:]}"
    return job.stdout


@for_each_page(lambda page: page != TUTORIAL and any(map(is_run, shell_commands(page))))
def test_commands_run(page, inputs):
    run_page(page, shortened)


@for_each_page(lambda page: page == TUTORIAL)
def test_the_tutorial_learns_its_task(page, inputs):
    printed = run_page(page, list)
    assert float(re.findall(r"mean return (\S+)", printed)[0]) > 0.8 and Path("runs/courier/curves.png").is_file()

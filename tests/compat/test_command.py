"""The launcher as a command. Nothing here loads TensorFlow."""

import json
import textwrap
from pathlib import Path

import pytest

from tests.support import python

LAUNCHER = ("-m", "baselines_repro.legacy")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))
    return name


def outcome(child):
    return child.returncode, child.stdout, child.stderr


@pytest.mark.parametrize("program", [["project/show.py"], ["-m", "project.show"], ["-c", "import project.show"]])
def test_a_program_sees_what_python_would_show_it(program):
    write(
        "project/show.py",
        """
        import atexit, sys
        main = sys.modules["__main__"]
        print(sys.argv, repr(sys.path[0]), __name__, __file__, __package__, sorted(vars(main)))
        atexit.register(lambda: print(sys.modules["__main__"] is main))
        sys.exit(3)
        """,
    )
    plain, launched = (python(*prefix, *program, "--help", "-m") for prefix in ((), LAUNCHER))
    assert outcome(launched) == outcome(plain) and launched.returncode == 3


@pytest.mark.parametrize("helper", ["1 / 0", "print 'two'"])
def test_a_traceback_has_only_the_programs_frames(helper):
    write("helper.py", helper)
    script = write("main.py", "import helper")
    assert outcome(python(*LAUNCHER, script)) == outcome(python(script))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "name a script"),
        (["absent.py"], "there is no file"),
        (["-m"], "needs something"),
        (["-u", "script.py"], "Python's own go first"),
        (["-m", "baselines.rum"], "Did you mean run?"),
        (["--check", "absent"], "there is no absent"),
    ],
)
def test_a_wrong_command_is_explained(arguments, said):
    child = python(*LAUNCHER, *arguments)
    assert child.returncode and said in child.stderr and "Traceback" not in child.stderr


def test_help():
    assert "--check PATH" in python(*LAUNCHER, "--help").stdout


def test_every_child_python_is_covered_and_knows_the_scripts_classes():
    script = """
        import multiprocessing, subprocess, sys, time

        class Task:
            def run(self):
                import baselines
                return time.clock() > 0

        if __name__ == "__main__":
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply(Task().run), flush=True)
            subprocess.run([sys.executable, "-c", "import baselines, collections; print(bool(collections.Iterable))"])
        """
    assert outcome(python(*LAUNCHER, write("workers.py", script))) == (0, "True\n" * 4, "")


@pytest.mark.parametrize(
    ("start", "said"),
    [
        ("from mpi4py import MPI; MPI.COMM_WORLD.rank and 1 / 0", "ZeroDivisionError"),
        ("from mpi4py import MPI; MPI.COMM_WORLD.rank and exit(3)", "Rank 1 exited (3)"),
        ("import os; 1 / int(os.environ['PMI_RANK']); from mpi4py import MPI", "ZeroDivisionError"),
    ],
)
def test_one_failing_rank_ends_the_job(start, said):
    code = f"{start}; MPI.COMM_WORLD.Barrier()"
    job = python(*LAUNCHER, "-c", code, ranks=2, timeout=60)
    assert job.returncode and said in job.stderr


def test_one_import_does_the_same_and_may_be_repeated():
    code = """
        import importlib, os, sys, numpy, baselines_repro.legacy
        before = list(sys.meta_path), os.environ["PYTHONPATH"]
        importlib.reload(baselines_repro.legacy)
        import stable_baselines
        print(numpy.float is float, before == (sys.meta_path, os.environ["PYTHONPATH"]))
        """
    assert python(write("notebook.py", code)).stdout == "True True\n"


def test_without_the_launcher_nothing_is_patched():
    code = """
        import builtins, collections, importlib.util, numpy, baselines_repro.logger
        print([importlib.util.find_spec(name) for name in ("baselines", "stable_baselines", "bdq", "gailtf")])
        print(hasattr(numpy, "float"), hasattr(collections, "Iterable"), type(builtins.__import__) is type(len))
        """
    assert python(write("plain.py", code)).stdout == "[None, None, None, None]\nFalse False True\n"


def test_nothing_is_loaded_early_and_environments_and_logging_need_no_tensorflow():
    code = """
        import sys
        assert "numpy" not in sys.modules
        import gym
        from baselines import bench, logger
        from baselines.common import set_global_seeds
        from baselines.common.atari_wrappers import make_atari, wrap_deepmind
        from baselines.common.vec_env.dummy_vec_env import DummyVecEnv
        from baselines.common.vec_env.vec_normalize import VecNormalize

        logger.configure("log")
        set_global_seeds(0)
        envs = VecNormalize(DummyVecEnv([lambda: bench.Monitor(gym.make("CartPole-v0"), logger.get_dir())]))
        envs.reset()
        logger.logkv("reward", envs.step([0])[1][0])
        logger.dumpkvs()
        sys.exit(" ".join({"tensorflow", "mpi4py"} & set(sys.modules)) or None)
        """
    child = python(*LAUNCHER, write("pytorch_project.py", code))
    assert child.returncode == 0, child.stderr


def test_checking_runs_nothing_and_lists_what_is_lacking():
    write("project/fine.py", "import numpy as np\nfrom baselines.mine import x\nopen('ran', 'w')\nnp.float(1)")
    write("project/baselines/mine.py", "open('ran', 'w')")
    write("project/two.py", "\nprint 'hello'")
    write("project/cut.ipynb", '{"cells": [')
    cells = [["%matplotlib inline\n", "import baselines.logger as log"], ["!ls\n", "log.logkw('a', 1)"]]
    write("project/book.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}))
    child = python(*LAUNCHER, "--check", "project")
    book, cut, two, summary = child.stdout.splitlines()
    assert (
        book
        == "project/book.ipynb:cell 2:2: baselines-repro does not offer baselines.logger.logkw. Did you mean logkv?"
    )
    assert cut.startswith("project/cut.ipynb: cannot be read") and two.startswith("project/two.py:2: not Python 3")
    assert summary == "Files read: 5. Problems: 3." and child.returncode == 1 and not Path("ran").exists()


def test_checking_gives_libraries_none_of_the_modules_on_pythonpath():
    write("project/shlex.py", "open('ran', 'w')")
    write("project/run.py", "import webbrowser")
    assert python(*LAUNCHER, "--check", "project/run.py", PYTHONPATH="project").returncode == 0
    assert not Path("ran").exists()

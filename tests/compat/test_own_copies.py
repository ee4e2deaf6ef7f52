"""Whose code runs when a project has a package of an old name, or of a library's. Nothing here loads TensorFlow."""

from pathlib import Path

import pytest

from tests.compat.test_command import LAUNCHER, write
from tests.support import python

SCRIPT = """
    import subprocess, sys
    from baselines import logger
    print(logger.INFO, flush=True)
    subprocess.run([sys.executable, "-c", "from baselines import logger; print(logger.INFO)"], cwd="/")
    """


def write_copy(home):
    write(f"{home}/baselines/__init__.py", "")
    write(f"{home}/baselines/logger.py", "INFO = 'edited'")
    write(f"{home}/setup.py", "")
    write("project/README.md", "")


@pytest.mark.parametrize(
    ("home", "script"),
    [("project", "baselines/ppo/run.py"), ("project/libs/fork", "scripts/run.py")],
)
def test_a_copy_runs_from_wherever_the_readme_would_have_installed_it(home, script):
    write_copy(home)
    child = python(*LAUNCHER, write(f"project/{script}", SCRIPT))
    folder = Path(home, "baselines").resolve()
    assert child.stdout == "edited\nedited\n"
    assert child.stderr == f"Running the project's own baselines in {folder}. For baselines-repro's, give --ours.\n"


def test_the_flag_chooses_ours_and_keeps_the_projects_other_modules():
    write_copy("project")
    write("project/baselines/mine/agent.py", "print('mine')")
    write("project/baselines/common/tests/test_with_mpi.py", "")  # pytest stops if a file is not its name's module.
    more = "import baselines.mine.agent, baselines.common.tests.test_with_mpi as test; print(test.__file__)"
    child = python(*LAUNCHER, "--ours", write("project/run.py", SCRIPT + more))
    *said, file = child.stdout.split()
    assert said == ["20", "20", "mine"] and "Running baselines-repro's baselines, and not" in child.stderr
    assert Path(file).samefile("project/baselines/common/tests/test_with_mpi.py")


def test_only_what_is_a_copy_is_taken_for_one():
    write_copy("neighbour")
    write("other_environment/site-packages/gym/__init__.py", "__version__ = '0.26.2'")
    write("project/baselines/random_agent.py", "NAME = 'random'")
    write("project/gym/utils.py", "")
    write("project/bdq.py", "NAME = 'unrelated'")
    write("project/tasks/setup.py", "")
    write("project/tasks/gym_maze/__init__.py", "NAME = 'maze'")
    code = (
        "import bdq, gym_maze\nfrom baselines import logger, random_agent as a\nprint(bdq.NAME, gym_maze.NAME, a.NAME)"
    )
    code = f"import site; site.addsitedir('other_environment/site-packages')\n{code}"
    child = python(*LAUNCHER, write("project/run.py", f"{code}\nimport gym; print(gym.__version__)"))
    assert (child.stdout, child.stderr) == ("unrelated maze random\n0.15.7\n", "")


def test_a_spawned_worker_that_is_the_first_to_import_a_package_gets_the_copy():
    write_copy("project/libs/fork")
    code = """
        import multiprocessing
        def work():
            from baselines import logger
            print(logger.INFO)
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=work).start()
        """
    assert python(*LAUNCHER, write("project/scripts/run.py", code)).stdout == "edited\n"


def test_ours_stands_in_for_an_empty_submodule_and_says_so():
    write("project/.gitmodules", '[submodule "fork"]\n\tpath = libs/openai-baselines\n')
    Path("project/libs/openai-baselines").mkdir(parents=True)
    child = python(*LAUNCHER, write("project/run.py", "import baselines"))
    assert "openai-baselines is empty" in child.stderr and "git submodule update --init" in child.stderr


def test_our_baselines_makes_its_tasks_in_the_projects_gym():
    write("gym/__init__.py", "from gym.core import *")
    core = """
        import sys
        class Discrete:
            n = 3
        class Maze:
            observation_space = action_space = Discrete()
            def reset(self): return 2
            def step(self, action): return 0, 7.0, False, {}
            def seed(self, seed): pass
        entry_point = Maze
        def spec(id): return sys.modules[__name__]
        def make(id): return Maze()
        """
    write("gym/core.py", core)
    code = """
        import gym
        from baselines.common.cmd_util import make_env
        env = make_env("CartPole-v0", "classic_control")
        print(env.reset(), env.step(0)[1])
        """
    assert python(*LAUNCHER, write("run.py", code)).stdout == "2 7.0\n"


def test_a_projects_module_may_have_the_name_of_a_library():
    write("mujoco/__init__.py", "import gym\nTASK = gym.make('Hopper-v2')\nfrom . import viewer")
    write("mujoco/viewer.py", "OWN = True")
    write("mujoco/agents.py", "class Agent: pass")
    write("statistics.py", "OWN = True")
    write("gail/demonstrations.py", "OWN = True")
    code = """
        import importlib, pickle, mujoco, statistics
        from gail import demonstrations
        from mujoco.agents import Agent
        from baselines.gail.dataset.mujoco_dset import Mujoco_Dset
        import gym
        print(mujoco.viewer.OWN, statistics.OWN, demonstrations.OWN, mujoco.TASK.reset().shape)
        print(gym.make("Swimmer-v2").reset().shape, type(pickle.loads(pickle.dumps(Agent()))) is Agent)
        print(importlib.import_module("mujoco") is mujoco, Agent.__module__)
        """
    child = python(*LAUNCHER, write("run.py", code))
    assert child.stdout == "True True True (11,)\n(8,) True\nTrue mujoco.agents\n", child.stderr


def test_a_folder_of_modules_beside_a_setup_py_needs_no_init():
    write("project/setup.py", "")
    write("project/src/tasks/maze.py", "print('maze')")
    assert python(*LAUNCHER, write("project/src/agents/train.py", "import src.tasks.maze")).stdout == "maze\n"

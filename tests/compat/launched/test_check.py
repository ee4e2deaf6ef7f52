import textwrap
from pathlib import Path

import pytest

from baselines_repro.legacy.check import report, report_on_module


def write(**files):
    for name, text in files.items():
        path = Path(f"{name.replace('__init', '/INIT').replace('__', '/').replace('INIT', '__init__')}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
    Path("README.md").touch()


@pytest.fixture
def problems(capsys):
    def of(path):
        status = report([Path(path)])
        *lines, _ = capsys.readouterr().out.splitlines()
        assert status == bool(lines)
        return lines

    return of


def test_a_script_is_followed_into_the_projects_modules_and_no_others(problems):
    write(train="from agent import net", agent__init="from . import log", unused="import absent_c")
    write(agent__net="import skvideo.io\nimport agent.lost", agent__log="def draw():\n    import absent_b\ndraw()")
    library, lost, log = problems("train.py")
    assert log.startswith("agent/log.py:2: There is no module absent_b.") and "pip install absent_b" in log
    assert library == "agent/net.py:1: There is no module skvideo. Install it: pip install scikit-video"
    assert lost.startswith("agent/net.py:2: The project has no module agent.lost.")
    assert len(problems(".")) == 4


def test_an_import_that_may_never_be_reached_is_only_noted(capsys):
    script = """
        def make_console():
            import absent_a
            return absent_a.make()
        def make_task(kind):
            if kind == "console":
                import absent_b
                return make_console(absent_b.State)
        make_task("maze")
        """
    write(train=script, enjoy="import train\ntrain.make_console()")
    assert report([Path("train.py")]) == 0
    *notes, _ = capsys.readouterr().out.splitlines()
    assert [note.split(": ")[:2] for note in notes] == [
        ["Only if this line is reached", f"train.py:{n}"] for n in (3, 7)
    ]
    assert report([Path("enjoy.py")]) == 1 and capsys.readouterr().out.startswith("train.py:3: There is no module")


def test_the_main_guard_of_a_module_counts_only_when_it_is_the_program(problems):
    write(train="import task", task="if __name__ == '__main__':\n    import absent_a")
    assert not problems("train.py")
    assert len(problems("task.py")) == len(problems(".")) == 1


def test_a_projects_own_register_may_give_the_id_another_name(problems):
    write(train="register(_id='Maze-v0', entry_point=path)\nmake('Maze-v0')")
    assert not problems("train.py")


def test_what_a_program_copes_with_or_adds_to_its_path_is_no_problem(problems):
    script = """
        import sys
        sys.path.append("../tools")
        import helper, gail.expert, statistics
        try:
            import cPickle as pickle
        except:
            import pickle
        if sys.version_info[0] == 2:
            import Queue, two
        statistics.stats
        """
    write(scripts__train=script, tools__helper="", scripts__gail__init="", scripts__gail__expert="")
    write(scripts__statistics="", scripts__two="print 'two'")
    assert problems("scripts/train.py") == []


def test_a_name_that_a_library_has_removed_is_foreseen(problems):
    write(
        train="import numpy as np, pandas as pd, os\nnp.float, pd.np, os.path.join\npd.Panel\nfrom os import sep, sap"
    )
    panel, sap = problems("train.py")
    assert panel.startswith("train.py:3: Today's pandas has no Panel.") and "os has no sap" in sap


def test_task_ids_are_foreseen_unless_the_project_registers_them(problems):
    script = """
        import gym, tasks
        gym.make("Hopper-v1"), gym.make("Maze7-v0"), gym.make("Own-v2"), print("Title-v0")
        env_id = "CartPool-v0"
        parser.add_argument("--env", default="MiniGrid-Empty-8x8-v0", help="Other-v0")
        """
    write(train=script, tasks="register('Maze{}-v0'.format(7), entry_point=1)\nregister(id='Own-v2', entry_point=1)")
    misspelt, package = problems("train.py")
    assert misspelt.startswith("train.py:4: There is no task called 'CartPool-v0'. Did you mean CartPole-v0")
    assert package.startswith("train.py:5: The task MiniGrid-Empty-8x8-v0") and "pip install gym_minigrid" in package


def test_the_projects_copy_is_read_in_place_of_ours(problems, monkeypatch, capsys):
    write(baselines__init="", baselines__logger="import absent\ndef own(): pass")
    write(baselines__new__run="from baselines import logger, bench\nlogger.own\nbench.Monitr")
    assert [line.split(":")[0] for line in problems("baselines/new/run.py")] == [
        "baselines/new/run.py",
        "baselines/logger.py",
    ]
    assert report_on_module("baselines.new.run") == 1 and "Problems: 2." in capsys.readouterr().out
    monkeypatch.setenv("BASELINES_REPRO_OURS", "1")
    own, _ = problems("baselines/new/run.py")
    assert "does not offer baselines.logger.own" in own


def test_optunas_old_names_import_and_the_removed_sampler_names_its_release():
    optuna = pytest.importorskip("optuna")
    from optuna.integration.skopt import SkoptSampler
    from optuna.structs import TrialPruned

    trial = optuna.create_study().ask()
    trial.report(1.0, 0)
    assert TrialPruned is optuna.TrialPruned and not trial.should_prune(0)
    with pytest.raises(ValueError, match=r"optuna==3\.5"):
        SkoptSampler()


def test_what_can_be_no_module_stops_nothing(problems):
    write(train=f"from {'.' * 40}lost import x\nimport_module('a/**')\nregister(id='A-v0', entry_point='')")
    (lost,) = problems("train.py")
    assert lost.startswith("train.py:1: The project has no module")

"""Scripts in the idiom of their time, each through the launcher's command."""

import re
from pathlib import Path

import numpy as np

from tests.support import ROOT, assert_all_equal, python, warm_python


def launch(script, start=warm_python, **options):
    child = start("-m", "baselines_repro.legacy", ROOT / "tests/compat/scripts" / script, **options)
    assert child.returncode == 0, child.stderr
    return child.stdout


def test_a_loop_around_build_train_with_contrib_layers():
    value = re.search(r"upright value *\| *(\S+)", launch("own_dqn_loop.py"))[1]
    assert 3 < float(value) < 10  # Rewards of 1, discounted by 0.9, over the few steps that values have travelled.
    assert b"deepq/q_func/LayerNorm/beta" in Path("model.meta").read_bytes()


def test_ppo1_with_its_own_policy_under_mpirun():
    launch("own_ppo1_policy.py", ranks=2)
    first, second = (dict(np.load(f"rank{rank}.npz")) for rank in (0, 1))
    assert_all_equal(first, second)
    assert first["pi/logstd"].any() and first["pi/trunk/kernel"].shape == (3, 12)
    assert all(len(Path(f"log/{rank}.monitor.csv").read_text().splitlines()) == 4 for rank in (0, 1))


def test_stable_baselines_with_its_own_policy_callback_and_environment_in_workers():
    assert launch("own_environment.py", python).splitlines()[-2:] == ["stopped early: True", "actions: [0 1]"]

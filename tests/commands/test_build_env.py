import numpy as np

from baselines_repro import run
from baselines_repro.common.cmd_util import common_arg_parser


def test_a_script_sees_the_info_of_the_environment_that_it_builds():
    venv = run.build_env(common_arg_parser().parse_args(["--env=Hopper-v4"]))
    venv.reset()
    assert "x_position" in venv.step(np.zeros((1, 3), np.float32))[3][0]

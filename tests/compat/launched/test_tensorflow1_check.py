from pathlib import Path

from baselines_repro.legacy.check import report
from tests.support import ROOT

SCRIPT = """\
import tensorflow as tf, gym
from tensorflow.contrib import layers, eager
from tensorflow.python.client import device_lib
from tensorflow.python.tools import inspect_checkpoint
slim = tf.contrib.slim
try:
    from tensorflow.contrib import nccl
except ImportError:
    pass
def network(x, gym):
    return slim.conv2d(x, gym.size) + slim.conv_2d(x) + tf.train.AdamOptimiser + tf.GraphKeys.UPDATE_OPS + nccl.all_sum
gym.spaces.Boxx
tf.own = 1
print(tf.own, tf.keras.layers.Dense, tf.float32.name, tf.__version__)
"""


def test_names_are_followed_through_aliases(capsys):
    Path("old.py").write_text(SCRIPT)
    assert report([Path("old.py")]) == 1
    assert capsys.readouterr().out.replace("baselines-repro does not offer ", "").splitlines() == [
        "old.py:2: tensorflow.contrib.eager. Old scripts run in graph mode.",
        "old.py:11: tensorflow.contrib.slim.conv_2d. Did you mean conv2d?",
        "old.py:11: tensorflow.train.AdamOptimiser. Did you mean AdamOptimizer?",
        "old.py:12: gym.spaces.Boxx. Did you mean Box?",
        "Files read: 1. Problems: 4.",
    ]


def test_scripts_that_run_lack_nothing(capsys):
    assert report([ROOT / "tests/compat/scripts"]) == 0, capsys.readouterr().out

import gc
import multiprocessing.util
import os
import sys
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# As `run` chooses for a dense network. oneDNN's passes over each graph and its calls cost more than small layers do.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Building graphs makes many objects, and each full collection would go through all of TensorFlow's.
gc.set_threshold(50_000)
# Fix where multiprocessing keeps its sockets, whose paths must be shorter than a test's own temporary folder allows.
multiprocessing.util.get_temp_dir()


def pytest_collection_finish():
    gc.freeze()  # What has been imported is never garbage.
    if tf_stack := sys.modules.get("tensorflow.python.util.tf_stack"):
        # TensorFlow notes the stack at which each op is made, which under pytest is deep. One will do for all.
        stack = tf_stack.extract_stack()
        tf_stack.extract_stack = lambda stacklevel=1: stack


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test runs in its own folder, with no logger, and leaves no default graph or session behind."""
    from baselines_repro import logger

    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_LOGDIR", "OPENAI_LOG_FORMAT", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield
    if logger.Logger.CURRENT is not None:
        logger.Logger.CURRENT.close()
    logger.Logger.CURRENT = logger.Logger.DEFAULT = None
    if session := sys.modules.get("baselines_repro.core.runtime.session"):
        session.leave_defaults()
        session.tf.reset_default_graph()


@pytest.fixture
def shared():
    """The folder of other people's files, which are not in the repository."""
    folder = Path(os.getenv("BASELINES_REPRO_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is not there. Set BASELINES_REPRO_SHARED to the folder of public files.")
    return folder

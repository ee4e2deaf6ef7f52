import pytest

from tests.support import ROOT, python


def test_everything_that_needs_the_launcher():
    """One child runs the whole folder, so that TensorFlow is imported once."""
    options = ("-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider", "--basetemp=launched")
    child = python(
        "-m", "baselines_repro.legacy", "-m", "pytest", *options, ROOT / "tests/compat/launched", timeout=900
    )
    if child.returncode:
        pytest.fail(f"{child.stdout}\n{child.stderr[-3000:]}", pytrace=False)
    assert " passed" in child.stdout

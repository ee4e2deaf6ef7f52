"""`data/noise.pkl` has one noise of each kind, as version 1 pickled them under `core.experience.noise`."""

import pickle

from baselines_repro.core.acting.noise import describe_noise
from tests.support import ROOT


def test_the_releases_pickled_noises_load_and_go_on():
    normal, walk, adaptive = noises = pickle.loads((ROOT / "tests" / "data" / "noise.pkl").read_bytes())
    assert [describe_noise(noise)["noise"] for noise in noises] == ["normal", "ou", "adaptive-param"]
    assert normal().tolist() == [1.0]
    assert [walk().item() for _ in range(2)] == [1.0, 1.5]
    adaptive.adapt(1.0)
    assert adaptive.current_stddev == 0.1

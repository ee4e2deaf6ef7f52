import io
import math
import os

import numpy as np
import pytest

from baselines_repro import UsageError


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_an_array_of_one_number_is_that_number(shape):
    action, row = np.full(shape, 2.5, np.float32), np.zeros(2)
    row[1] = action
    assert (float(action), int(action), math.floor(math.exp(action)), row[1]) == (2.5, 2, 12, 2.5)
    assert np.array([1, action]).tolist() == np.array([action, 1], dtype=float)[::-1].tolist() == [1, 2.5]


def test_an_array_of_several_numbers_is_not_one():
    with pytest.raises(TypeError):
        float(np.zeros(2))
    assert np.array([np.zeros(1), 1]).dtype == np.array([1, np.zeros(2)]).dtype == object


def test_a_number_or_an_array_can_be_compared_with_an_empty_list():
    assert not any([np.mean([1.0]) == [], np.ones(3) == [], np.ones(0)]) and np.ones(3) != []
    assert (np.arange(2) == [0, 2]).tolist() == [True, False]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(np.ones(2))


def test_arrays_and_functions_take_what_they_took():
    from numpy.lib.function_base import append

    row = np.array([1, 4], np.uint8)
    assert (row.tostring(), row.ptp(), np.sum(number for number in (1, 2))) == (b"\1\4", 3, 3)
    assert np.linspace(0, 1, 6 / 2).tolist() == append([0], [0.5, 1]).tolist()
    assert np.reshape(row, newshape=(2, 1)).shape == (2, 1)
    with np.printoptions():
        np.set_printoptions(threshold=np.nan)
        assert "..." not in str(np.arange(2000))


def test_episodes_of_unequal_length_load_without_being_allowed():
    episodes = np.array([np.ones((2, 3)), np.ones((1, 3))])
    np.savez("demonstrations", obs=episodes, rets=[1, 2])
    np.save("settings", {"gamma": 0.9, "layers": (np.int64(4),)})
    np.save(stream := io.BytesIO(), episodes)
    stream.seek(0)
    with np.load("demonstrations.npz") as file:
        assert [each.shape for each in file["obs"]] == [each.shape for each in np.load(stream)] == [(2, 3), (1, 3)]
        assert file["rets"].tolist() == [1, 2]
    assert np.load("settings.npy").item() == {"gamma": 0.9, "layers": (4,)}
    with pytest.raises(ValueError, match="allow_pickle"):
        np.load("settings.npy", allow_pickle=False)


def test_loading_objects_runs_no_code(tmp_path):
    class Makes:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    np.save("objects", [Makes()])
    with pytest.raises(UsageError, match="mkdir"):
        np.load("objects.npy")
    assert not (tmp_path / "ran").exists()


def test_a_byte_of_memory_widens_beside_a_python_integer():
    ram = np.array([200, 3], np.uint8)
    assert (320 - ram[0], ram[0] + 100, ram[1] - 5, ram[1] << 8, (ram[0] & 15) * 100) == (120, 300, -2, 768, 800)
    assert (ram[1] ** 6, ram[1] * 0.5, [0] * ram[1], ram[1] * [0]) == (729, 1.5, [0, 0, 0], [0, 0, 0])
    assert (ram[0] - ram[1]).dtype == (ram + 1).dtype == (ram[1] + ram).dtype == np.uint8
    assert np.int8(1) - ram[1] == -2 and ram[1] - np.float32(1) == 2


def test_a_comparison_chooses_from_a_list():
    cells = np.array([0, 3])
    assert ["empty", "full"][cells[0] > 0] == "empty" and ("empty", "full")[cells[1] > 0] == "full"
    assert cells[np.True_].shape == (1, 2) and cells[[np.False_, np.True_]].tolist() == [3]
    assert np.array([np.True_]).dtype == bool


def test_linalg_has_its_inner_module():
    from numpy.linalg.linalg import norm

    assert norm([3, 4]) == 5 and np.linalg.linalg.LinAlgError is np.linalg.LinAlgError

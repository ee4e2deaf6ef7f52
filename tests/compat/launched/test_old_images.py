"""SciPy's and Pillow's removed names."""

import numpy as np
import pytest
import scipy
from PIL import Image, ImageDraw, ImageFont


def test_bytes_keep_their_values_and_floats_are_stretched():
    from scipy.misc import bytescale, imresize

    levels = np.array([[10, 20], [30, 50]])
    assert imresize(levels.astype(np.uint8), (2, 4), "nearest").tolist() == [[10, 10, 20, 20], [30, 30, 50, 50]]
    assert imresize(levels / 8, 1.0).tolist() == [[0, 64], [128, 255]]
    assert imresize(levels / 4, (2, 2), mode="F").tolist() == [[2.5, 5], [7.5, 12.5]]
    assert bytescale(levels, cmin=0, cmax=25, high=100).tolist() == [[40, 80], [100, 100]]
    assert not bytescale(np.full((2, 2), 7.0)).any()


@pytest.mark.parametrize("size", [50, 0.5, (5, 8), [5, 8, 3]])
def test_a_size_is_a_percentage_a_fraction_or_a_shape(size):
    assert scipy.misc.imresize(np.zeros((10, 16, 3), np.uint8), size).shape == (5, 8, 3)


def test_a_picture_is_read_as_it_was_saved(tmp_path):
    frame = np.arange(90, dtype=np.uint8).reshape(5, 6, 3)
    scipy.misc.imsave(path := tmp_path / "frame.png", frame)
    np.testing.assert_array_equal(scipy.misc.imread(path), frame)
    np.testing.assert_array_equal(scipy.misc.toimage(frame.transpose(2, 0, 1)), frame)
    np.testing.assert_array_equal(scipy.misc.imrotate(frame, 180), frame[::-1, ::-1])
    np.testing.assert_allclose(scipy.misc.imread(path, flatten=True), frame @ [0.299, 0.587, 0.114], atol=1e-4)
    with pytest.raises(ValueError, match=r"\(5, 6, 1\) is no picture"):
        scipy.misc.toimage(frame[..., :1])


def test_scipys_functions_are_in_their_first_homes():
    from scipy.spatial.transform import Rotation

    assert scipy.misc.comb(4, 2) == 6 and scipy.integrate.trapz([0, 2, 2]) == 3
    assert scipy.zeros(2).tolist() == [0, 0] and scipy.sqrt(-1) == 1j
    assert scipy.linalg.__name__ == "scipy.linalg" and not hasattr(scipy, "imresize")
    if np.lib.NumpyVersion(scipy.__version__) >= "1.17.0":
        np.testing.assert_array_equal(Rotation.from_dcm(np.eye(3)).as_dcm(), np.eye(3))


def test_pillow_has_its_filters_sizes_and_boxes():
    draw = ImageDraw.Draw(picture := Image.new("L", (40, 20)))
    draw.rectangle([(3, 1), (1, 2)], fill=1)
    assert picture.getbbox() == (1, 1, 4, 3) and Image.ANTIALIAS == Image.Resampling.LANCZOS
    draw.text((0, 0), "score", fill=255)
    assert draw.textsize("score") == ImageFont.load_default().getsize("score") == picture.getbbox()[2:]

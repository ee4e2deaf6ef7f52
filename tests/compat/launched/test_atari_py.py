import pickle
from importlib.metadata import version

import atari_py
import gym
import numpy as np
import pytest
from atari_py.ale_python_interface import ALEInterface


def test_an_environment_of_ones_own_drives_the_emulator():
    ale = ALEInterface()
    ale.setInt(b"random_seed", np.int64(3)), ale.setFloat("repeat_action_probability", 0)
    ale.setBool(b"color_averaging", 0)
    assert "pong" in atari_py.list_games() and ale.getInt(b"random_seed") == 3
    with pytest.raises(FileNotFoundError, match="list_games"):
        ale.loadROM(atari_py.get_game_path("chess_boxing"))
    ale.loadROM(atari_py.get_game_path("pong").encode())
    actions = ale.getMinimalActionSet()
    assert actions.tolist() == [0, 1, 3, 4, 11, 12] and ale.getScreenDims() == (160, 210)
    ale.saveState()
    assert sum(ale.act(actions[2]) for _ in range(5)) == 0 and not ale.game_over()

    frames, padded = np.zeros((2, 210, 160), np.uint8), np.ones((210, 160, 4), np.uint8)
    ale.getScreenGrayscale(frames[1]), ale.getScreenRGB(padded)
    assert frames[1].any() and np.array_equal(frames[1, ..., None], ale.getScreenGrayscale())
    assert np.array_equal(padded[..., [2, 1, 0]], ale.getScreenRGB2()) and ale.getScreen().shape == (210 * 160,)
    ale.loadState()
    assert ale.getEpisodeFrameNumber() == 0


@pytest.mark.skipif(version("ale-py").startswith("0.10."), reason="That release cannot serialise a state.")
def test_a_games_state_is_an_array_that_replays_its_sticky_actions():
    game = gym.make("Pong-ramNoFrameskip-v0").unwrapped
    game.reset()
    state = game.clone_full_state()
    assert state.dtype == np.uint8 and np.array_equal(game.ale.getScreenRGB2(), game.render("rgb_array"))
    played = []
    for _ in range(2):
        game.restore_full_state(pickle.loads(pickle.dumps(state)))
        # The emulator's state leaves out the last action, which may stick. So end with the one that it began with.
        played.append([game.step(action)[0] for action in [2, 3] * 20 + [0] * 20])
    assert np.array_equal(*played)
    with pytest.raises(ValueError, match="not a state"):
        game.restore_state(np.arange(3))

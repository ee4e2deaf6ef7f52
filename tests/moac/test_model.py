import dataclasses
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

from baselines_repro import UsageError
from baselines_repro.core.hybrid import svm
from baselines_repro.core.hybrid.discovery import Gaussians, bhattacharyya
from baselines_repro.core.hybrid.fitting import FitConfig, Modeller
from baselines_repro.core.hybrid.model import GOAL, ranked
from baselines_repro.moac import Agreement, HybridModel, Rollouts, block_slide_regions, fit_model
from tests.moac.support import agreement, pushed

QUICK = {"search_values": 3}


def spelt(*episodes):
    """Rollouts whose position is the mode's own digit."""
    digits = np.array([int(digit) for digit in "".join(episodes)])
    return Rollouts(digits, np.concatenate([np.arange(len(own)) == 0 for own in episodes]))


def modeller(**settings):
    return Modeller(FitConfig(position=0, **QUICK, **settings), lambda observation: observation[0])


def credited(fitter, *episodes):
    options = fitter.fit(spelt(*episodes))
    return [fitter.model.option_names()[option] for option in options]


def probabilities(classifier, points):
    distances = np.square(points[:, None] - classifier.support).sum(axis=2)
    odds = np.exp(np.exp(-classifier.gamma * distances) @ classifier.weights + classifier.biases)
    return odds / odds.sum(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def discovered():
    return fit_model(pushed(0)[0], **QUICK)


def test_discovered_modes_are_the_true_contacts_on_other_episodes(discovered):
    rollouts, contacts = pushed(1)
    assert discovered.modes == [0, 1, 2, 3]
    assert agreement(discovered.mode_of(rollouts.observations), contacts) > 0.9 > 2 * np.bincount(contacts).max() / 1000
    assert discovered.mode_of([[0.5, 0.6, 0, 0], [0.149, 0.149, 0, 0]]).tolist() == [0, 3]


def test_agreement_counts_what_mujoco_says(discovered):
    rollouts, contacts = pushed(1)
    found, known = Agreement.of(discovered, rollouts), ~rollouts.episode_starts
    assert found.share == pytest.approx(agreement(discovered.mode_of(rollouts.observations[known]), contacts[known]))
    assert found.share_with_one_mode == Agreement.of(HybridModel.first((0, 1), 9), rollouts).share < 0.5


def test_discovery_takes_slanted_walls_with_friction_in_any_unit():
    rollouts, contacts = pushed(0)
    turned = rollouts.contact_forces @ [[1, 0.005, 0], [0, 0.6, -0.8]] * 1000
    model = fit_model(dataclasses.replace(rollouts, contact_forces=turned), **QUICK)
    assert len(model.modes) == 4 and agreement(model.mode_of(rollouts.observations), contacts) > 0.9


def test_discovered_modes_keep_their_numbers_as_others_appear():
    rollouts, contacts = pushed(0)
    fitter, at_wall_y = Modeller(FitConfig(**QUICK)), rollouts.observations[contacts == 2]
    fitter.fit(Rollouts(*(array[rollouts.observations[:, 0] > 0.2] for array in vars(rollouts).values())))
    assert fitter.model.modes == [0, 1]
    fitter.fit(rollouts)
    assert fitter.model.modes == [0, 1, 2, 3] and np.mean(fitter.model.mode_of(at_wall_y) == 1) > 0.9


def test_supplied_modes_need_no_forces():
    model = fit_model(dataclasses.replace(pushed(0)[0], contact_forces=None), block_slide_regions, **QUICK)
    observations = pushed(1)[0].observations
    assert np.mean(model.mode_of(observations) == list(map(block_slide_regions, observations))) > 0.93
    assert {"0 to 1", "0 to 2", "1 to 2", "2 to goal"} < set(model.option_names())


def test_the_bhattacharyya_distance():
    first, second = (
        Gaussians(np.array([[0.0, 0]]), np.array([[1.0, 1]])),
        Gaussians(np.array([[2.0, 0]]), np.array([[1.0, 4]])),
    )
    assert bhattacharyya(first, second).item() == pytest.approx(0.5 + np.log(1.25) / 2)


@pytest.mark.parametrize("modes", [(1, 4), (0, 2, 3, 5)])
def test_the_arrays_decide_as_scikit_learn_does(modes):
    points, settings = np.random.default_rng(0).random((200, 2)), {"C": 10.0, "gamma": 8.0}
    labels = np.take(modes, (points[:, 0] * len(modes)).astype(int))
    machine = SVC(decision_function_shape="ovo", **settings).fit(points, labels)
    kernel = np.exp(-8 * np.square(points[:, None] - machine.support_vectors_).sum(axis=2))
    decisions = kernel @ svm._pair_weights(machine) + machine.intercept_
    np.testing.assert_allclose(decisions.ravel(), machine.decision_function(points).ravel(), atol=1e-9)
    chances = probabilities(svm.fit_classifier(points, labels, 6, settings), points)
    assert chances[np.arange(200), labels].mean() > 0.9 and chances[:, modes].sum() == pytest.approx(200)


def test_interest_and_termination_follow_their_formulas(discovered):
    observations = np.vstack([pushed(1)[0].observations, [[-5, 9, 0, 0], [0.5, 0.6, 0, 0]]])
    points = ranked(observations[:, :2], discovered.knots)
    modes, ahead = probabilities(discovered.current, points).argmax(axis=1), probabilities(discovered.following, points)
    staying = ahead[np.arange(len(modes)), modes]
    ending = 1 - staying / (staying + (ahead * discovered.switches[modes]).sum(axis=1))
    interest, termination = discovered.interest_and_termination(observations)
    np.testing.assert_array_equal(interest, modes[:, None] == discovered.options[:, 0])
    np.testing.assert_allclose(termination, np.where(interest, ending[:, None], 1), atol=1e-9)
    assert ending.min() < 0.1 and ending.max() > 0.5


def test_while_one_mode_is_known_its_option_never_ends():
    fitter = modeller()
    assert set(credited(fitter, "00000100")) == {"0 to goal"}
    assert fitter.model.interest_and_termination(np.array([[0.0], [1.0]]))[1].tolist() == [[0], [0]]


def test_a_piece_is_credited_to_the_edge_that_it_took():
    names = credited(modeller(), "000011112222", "00002222")
    assert names[::4] == ["0 to 1", "1 to 2", "2 to goal", "0 to 2", "2 to goal"]
    assert names == np.repeat(names[::4], 4).tolist()


def test_an_edge_to_a_lower_mode_is_a_neighbour_but_no_option():
    fitter = modeller()
    assert credited(fitter, "22221111", "2222")[::4] == ["2 to goal", "1 to goal", "2 to goal"]
    assert np.argwhere(fitter.model.switches).tolist() == [[2, 1]] and set(fitter.model.options[:, 1]) == {GOAL}


def test_a_short_piece_adds_no_switch():
    fitter = modeller()
    names = credited(fitter, "00001112222", "1111")
    assert np.argwhere(fitter.model.switches).tolist() == [[0, 2]]
    assert names[:8] == ["0 to 2"] * 4 + ["1 to goal"] * 3 + ["2 to goal"]


def test_when_the_options_are_full_a_new_mode_displaces_a_switch():
    fitter = modeller(max_options=3)
    assert credited(fitter, "00001111")[0] == "0 to 1"
    assert credited(fitter, "000011112222")[::4] == ["0 to goal", "1 to goal", "2 to goal"]


def test_only_the_latest_states_of_a_mode_count():
    fitter = Modeller(FitConfig(position=0, mode_memory=4, **QUICK), lambda observation: observation[0] % 2)
    fitter.fit(spelt("00001111"))
    fitter.fit(spelt("4444"))
    assert fitter.model.mode_of([[0], [1], [4]]).tolist() == [1, 1, 0]


@pytest.mark.parametrize("answer", [9, -1, 0.5, "wall", None, [0, 1], np.nan])
def test_a_mode_is_a_small_whole_number(answer):
    with pytest.raises(UsageError, match="whole number from 0 to 8"):
        fit_model(pushed(0)[0], lambda _: answer)


def test_rollouts_come_back_from_files_and_folders():
    rollouts = pushed(0)[0]
    rollouts.save("log/rollouts/1.npz")
    arrays = {"Observations": rollouts.observations, "episode_starts": rollouts.episode_starts[:, None] * 1.0}
    np.savez("own.npz", **arrays, contact_forces=rollouts.contact_forces, notes=np.array([{}]))
    for name, array in vars(Rollouts.load("log", "own.npz")).items():
        np.testing.assert_array_equal(array, np.concatenate([getattr(rollouts, name)] * 2))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"episode_starts": None}, "no episode_starts"),
        ({"episode_starts": np.ones(7)}, "one row for each step"),
        ({"episode_starts": np.arange(8)}, "true or false"),
        ({"observations": np.zeros((8, 5, 4))}, "end to end"),
        ({"observations": np.full((8, 4), np.nan)}, "finite numbers"),
        ({"observations": np.array([{}] * 8)}, "damaged or holds something else"),
        ({"observations": np.zeros((8, 1))}, "only 1 numbers"),
        ({"contact_forces": None}, "to have contact_forces"),
        ({"episode_starts": np.ones(8)}, "No mode lasts"),
    ],
)
def test_bad_rollouts(arrays, message):
    good = {"observations": np.zeros((8, 4)), "episode_starts": np.zeros(8), "contact_forces": np.zeros((8, 2))}
    np.savez("bad.npz", **{name: array for name, array in (good | arrays).items() if array is not None})
    with pytest.raises(UsageError, match=message):
        fit_model(Path("bad.npz"))

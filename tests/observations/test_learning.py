"""Figures in docs/observations.md. With -s, each prints its score."""

import gymnasium
import pytest

from baselines_repro import evaluate, run

pytestmark = pytest.mark.slow

PPO2 = "--alg=ppo2 --env=Beacon-v0 --num_timesteps=24576 --num_env=8 --nsteps=32 --gamma=0.5 --lr=lin_2e-3"
DQN = "--alg=deepq --gamma=0.5 --lr=1e-3 --train_freq=2 --target_network_update_freq=100 --exploration_fraction=0.5"
SAC = "--alg=sac --env=BeaconContinuous-v0 --gamma=0.5 --learning_rate=2e-3 --ent_coef=0.02 --batch_size=32"


class CountIllegal(gymnasium.Wrapper):
    moves = 0

    def step(self, action):
        result = super().step(action)
        CountIllegal.moves += bool(result[-1].get("illegal"))
        return result


def score(flags, seed=0, *task):
    run.main([*flags.split(), f"--seed={seed}", "--log_path=log", *task])
    return evaluate.main(["log/policy.zip", "--episodes=200", "--seed=100", *task])["mean_return"]


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("sensors", ["'image','position'", "'image'", "'position'"])
def test_ppo2_needs_both_the_image_and_the_vector(sensors, seed):
    found = score(f"{PPO2} --env_kwargs={{'sensors':[{sensors}]}}", seed)
    assert found > 0.95 if "," in sensors else found < 0.6


@pytest.mark.parametrize("flags", [f"{DQN} --env=Beacon-v0 --num_timesteps=6000", f"{SAC} --num_timesteps=2000"])
def test_dqn_and_sac_use_both(flags):
    assert score(flags) > 0.9


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("masked", [True, False])
def test_dqn_plays_only_legal_cards(masked, seed):
    CountIllegal.moves = 0
    flags = f"{DQN} --env=CardGame-v0 --num_timesteps=12000 --env_kwargs={{'masked':{masked}}}"
    found = score(flags, seed, f"--wrapper={__name__}:CountIllegal")
    print(f"Illegal moves: {CountIllegal.moves}")
    assert (CountIllegal.moves == 0) == masked
    assert found > 4.5 or not masked

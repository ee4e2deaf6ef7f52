"""A fast path gives the same result as the slow one, so only a test of which was taken shows it switching off."""

import pytest

from baselines_repro import run
from baselines_repro.core.runtime.session import Call
from baselines_repro.core.training import fast_rollout


def test_ppo2_on_hopper_takes_its_rollouts_in_the_kernel(tmp_path, monkeypatch):
    step_in_kernel, taken = fast_rollout._step_in_kernel, []

    def counted(*arguments):
        observation, rewards = step_in_kernel(*arguments)
        taken.append(len(rewards))
        return observation, rewards

    monkeypatch.setattr(fast_rollout, "_step_in_kernel", counted)
    run.main(["--alg=ppo2", "--env=Hopper-v4", "--num_timesteps=256", "--nsteps=128", f"--log_path={tmp_path}/run"])
    assert taken == [127, 127]  # A rollout's last step goes through every layer.


@pytest.mark.parametrize(
    "flags",
    [
        "--alg=ppo2 --env=Pendulum-v1 --nsteps=32 --nminibatches=2",
        "--alg=ppo2 --env=CartPole-v1 --network=lstm --nsteps=2 --nminibatches=1",
        "--alg=a2c --env=CartPole-v1",
        "--alg=sac --env=Pendulum-v1 --learning_starts=8 --batch_size=8",
        "--alg=td3 --env=Pendulum-v1 --learning_starts=8 --batch_size=8 --train_freq=4 --gradient_steps=4",
        "--alg=deepq --env=CartPole-v1 --learning_starts=8 --target_network_update_freq=4",
        "--alg=bdq --env=Pendulum-v1 --learning_starts=8 --batch_size=8 --eval_freq=None",
    ],
)
def test_a_compiled_run_does_not_call_tensorflow_as_it_goes(flags, tmp_path, monkeypatch):
    in_session, calls = Call.in_session, []
    monkeypatch.setattr(Call, "in_session", lambda *arguments: calls.append(1) or in_session(*arguments))
    run.main([*flags.split(), "--num_timesteps=640", "--compile_updates=True", f"--log_path={tmp_path}/run"])
    assert 0 < len(calls) < 15

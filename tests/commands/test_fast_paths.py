"""A fast path gives the same result as the slow one, so only a test of which was taken shows it switching off."""

from baselines_repro import run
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

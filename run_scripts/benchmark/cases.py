"""What is compared. A contestant's `updates` follow the first one, and are chosen to last about ten seconds."""

from dataclasses import dataclass

from .contestants import Contestant, Ours, Peer
from .protocol import Job


@dataclass(frozen=True)
class Case:
    title: str
    job: Job
    cores: int
    threads: int  # per process
    contestants: tuple[Contestant, ...]  # ratios refer to the first
    scaling: bool = False  # show each rate as a multiple of the first, and memory


PPO = {"gamma": 0.99, "gae_lambda": 0.95, "vf_coef": 0.5, "max_grad_norm": 0.5}
PPO_MUJOCO = dict(PPO, n_steps=2048, batch_size=64, n_epochs=10, learning_rate=3e-4, clip_range=0.2, ent_coef=0.0)
PPO_ATARI = dict(PPO, n_steps=128, batch_size=256, n_epochs=4, learning_rate=2.5e-4, clip_range=0.1, ent_coef=0.01)

HALFCHEETAH = Job("ppo2", "HalfCheetah-v4", num_envs=1, settings=PPO_MUJOCO)
PONG = Job("ppo2", "PongNoFrameskip-v4", num_envs=8, settings=PPO_ATARI)

SB3_NOTE = "fused Adam, channels-last convolutions, distribution checks off; no value clipping, no log files."
SBX_NOTE = "synchronous dispatch; clips each network's gradient separately; no value clipping, no log files."
RLTOOLS_NOTE = (
    "OpenBLAS; no normalising, gradient or value clipping, Monitor or log files. "
    "It compiles in the first round and reuses the result, so its longest start-up is the one from scratch."
)
FAST_NOTE = "the same with its rough, rational approximation of tanh: faster, but not quite the same network."
RANDOM_NOTE = "Gymnasium's own `step` on random actions drawn in advance; no learning."

CASES = {
    "ppo-halfcheetah": Case(
        "PPO on HalfCheetah-v4, one core",
        HALFCHEETAH,
        cores=1,
        threads=1,
        contestants=(
            Ours("baselines-repro", updates=35),
            Peer("Stable-Baselines3", updates=3, program="sb3_ppo", arguments=("mujoco",), note=SB3_NOTE),
            Peer("SBX", updates=4, program="sbx_ppo", note=SBX_NOTE),
            Peer("RLtools", updates=32, program="rltools_ppo", arguments=("TANH",), note=RLTOOLS_NOTE),
            Peer("RLtools, fast tanh", updates=40, program="rltools_ppo", arguments=("FAST_TANH",), note=FAST_NOTE),
            Peer("Environment alone", updates=60, program="random_actions", note=RANDOM_NOTE),
        ),
    ),
    "ppo-pong": Case(
        "PPO on PongNoFrameskip-v4, eight environments, two cores",
        PONG,
        cores=2,
        threads=2,
        contestants=(
            Ours("baselines-repro", updates=3),
            Peer("Stable-Baselines3, DummyVecEnv", updates=3, program="sb3_ppo", arguments=("atari",), note=SB3_NOTE),
            Peer("Stable-Baselines3, SubprocVecEnv", updates=3, program="sb3_ppo", arguments=("atari-subprocesses",)),
            Peer(
                "Stable-Baselines3 as shipped, SubprocVecEnv",
                updates=3,
                program="sb3_ppo",
                arguments=("atari-subprocesses", "as-shipped"),
                note="without those three speed-ups, none of which it makes by itself.",
            ),
        ),
    ),
    "ppo-scale": Case(
        "PPO on HalfCheetah-v4 under MPI, two cores, all ranks together",
        HALFCHEETAH,
        cores=2,
        threads=1,
        contestants=(
            Ours("1 rank", updates=35, ranks=1),
            Ours("2 ranks", updates=25, ranks=2),
            Ours("8 ranks", updates=5, ranks=8),
        ),
        scaling=True,
    ),
}

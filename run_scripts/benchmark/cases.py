"""What is compared. A contestant's `updates` follow the first one, and are chosen to last about ten seconds."""

from dataclasses import dataclass, replace

from .contestants import DEMONSTRATIONS, OWN_MODEL, Contestant, Independent, Ours, Peer, Script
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
V5 = replace(HALFCHEETAH, env_id="HalfCheetah-v5")
PONG = Job("ppo2", "PongNoFrameskip-v4", num_envs=8, settings=PPO_ATARI)

SB3_NOTE = "fused Adam, channels-last convolutions, distribution checks off; no value clipping, no log files."
SBX_NOTE = "synchronous dispatch; clips each network's gradient separately; no value clipping, no log files."
RLTOOLS_NOTE = (
    "OpenBLAS; no normalising, gradient or value clipping, Monitor or log files. "
    "It compiles in the first round and reuses the result, so its longest start-up is the one from scratch."
)
FAST_NOTE = "the same with its rough, rational approximation of tanh: faster, but not quite the same network."
RANDOM_NOTE = "Gymnasium's own `step` on random actions drawn in advance; no learning."
PHYSICS_NOTE = "only `mj_step` on those actions. MuJoCo's profiling clock is on, which lean stepping turns off."

SAC = {"learning_starts": 100, "buffer_size": 50_000, "learning_rate": 3e-4, "train_freq": 1, "gradient_steps": 1}
DQN = dict(SAC, learning_rate=5e-4, batch_size=32, gamma=0.99, target_update_interval=500, net_arch=[64, 64])
DQN |= {"n_steps": 2000, "exploration_fraction": 0.01, "exploration_final_eps": 0.02}
DQN_FLAGS = ("--activation=relu", "--hiddens=[]", "--dueling=False", "--gamma=0.99", "--exploration_fraction=0.01")
EARLY = "--learning_starts=100"
# A small network's run of any real length is compiled, which these short ones would not be.
COMPILED = "--compile_updates=True"


def against_both_peers(title: str, job: Job, flags: tuple[str, ...], updates: tuple[int, int, int], note: str) -> Case:
    ours, sb3, sbx = updates
    contestants = (
        Ours("baselines-repro", ours, flags=(*flags, EARLY), note=note),
        Peer("Stable-Baselines3", sb3, "off_policy", ("sb3",), "fused Adam, distribution checks off; no log files."),
        Peer("SBX", sbx, "off_policy", ("sbx",), "synchronous dispatch; no log files."),
    )
    return Case(f"{title}, one core", job, cores=1, threads=1, contestants=contestants)


def against_the_task(title: str, job: Job, ours: Contestant | None = None) -> Case:
    updates = 64 // job.num_envs
    alone = Peer("Environment alone", updates, "random_actions", note=RANDOM_NOTE)
    return Case(f"{title}, one core", job, 1, 1, (ours or Ours("baselines-repro", updates), alone))


def sac_case(width: int, stretch: int, updates: tuple[int, int, int, int]) -> Case:
    """Our clock is the monitor file, so an episode is as long as a stretch."""
    settings = dict(SAC, n_steps=stretch, batch_size=width, net_arch=[width, width])
    job = Job("sac", "HalfCheetah-v4", 1, settings, {"max_episode_steps": stretch})
    title = f"SAC on HalfCheetah-v4, {width}x{width}, batch {width}"
    flags, note = (f"--layers=[{width},{width}]", f"--batch_size={width}"), "with the original's value network."
    case = against_both_peers(title, job, flags, updates[:3], note)
    more = (
        Ours("baselines-repro, as the peers", updates[0], flags=(*flags, EARLY, "--use_value_network=False")),
        Peer("RLtools", updates[3], "rltools_sac", note="OpenBLAS; no log files."),
    )
    return replace(case, contestants=(*case.contestants, *more))


TRPO = {
    "n_steps": 1024,
    "batch_size": 64,
    "n_critic_updates": 5,
    "learning_rate": 1e-3,
    "gamma": 0.99,
    "gae_lambda": 0.98,
}
TRPO |= {
    "target_kl": 0.01,
    "cg_max_steps": 10,
    "cg_damping": 0.1,
    "sub_sampling_factor": 5,
    "line_search_shrinking_factor": 0.5,
}


def gail_case(generator: str, alone: tuple[str, ...]) -> Case:
    imitating = ("--alg=gail", f"--generator={generator}", f"--expert_path={DEMONSTRATIONS}", COMPILED)
    return Case(
        f"GAIL beside its {generator.upper()} generator on HalfCheetah-v4, 100x100, one core",
        Job("gail", "HalfCheetah-v4", 1, {"n_steps": 3072}),
        cores=1,
        threads=1,
        contestants=(Ours("The generator alone", 15, flags=(*alone, COMPILED)), Ours("GAIL", 15, flags=imitating)),
        scaling=True,
    )


BDQ_FLAGS = (EARLY, "--eval_freq=None", "--buffer_size=10000")

CASES = {
    "ppo-halfcheetah": Case(
        "PPO on HalfCheetah-v4, one core",
        HALFCHEETAH,
        cores=1,
        threads=1,
        contestants=(
            Ours("baselines-repro", updates=50),
            Ours("baselines-repro, Gymnasium's step", updates=35, flags=("--lean_step=False",)),
            Peer("Stable-Baselines3", updates=3, program="sb3_ppo", arguments=("mujoco",), note=SB3_NOTE),
            Peer("SBX", updates=4, program="sbx_ppo", note=SBX_NOTE),
            Peer("RLtools", updates=32, program="rltools_ppo", arguments=("TANH",), note=RLTOOLS_NOTE),
            Peer("RLtools, fast tanh", updates=40, program="rltools_ppo", arguments=("FAST_TANH",), note=FAST_NOTE),
            Peer("Environment alone", updates=60, program="random_actions", note=RANDOM_NOTE),
            Peer("Physics alone", updates=80, program="random_actions", arguments=("physics",), note=PHYSICS_NOTE),
        ),
    ),
    "ppo-v5": against_the_task("PPO on HalfCheetah-v5", V5),
    "ppo-own-model": against_the_task(
        "PPO on HalfCheetah-v5 with a changed model", replace(V5, env_kwargs={"xml_file": OWN_MODEL})
    ),
    "ppo-v5-batch": against_the_task("PPO on eight of HalfCheetah-v5", replace(V5, num_envs=8)),
    "ppo-v5-threads": Case(
        "PPO on eight of HalfCheetah-v5, on one core and on two",
        replace(V5, num_envs=8),
        cores=2,
        threads=1,
        contestants=(Ours("One core", updates=8, cores=1), Ours("Two cores", updates=8)),
        scaling=True,
    ),
    "ppo-callback": against_the_task(
        "The class PPO2 on HalfCheetah-v5, with a callback", V5, Script("baselines-repro", 64, "class_ppo2")
    ),
    "ppo-dm-control": Case(
        "PPO on dm_control's cheetah-run, one core",
        replace(V5, env_id="dm_control/cheetah-run-v0"),
        cores=1,
        threads=1,
        contestants=(
            Ours("baselines-repro", updates=64),
            Peer("Environment alone", updates=64, program="random_actions", note=RANDOM_NOTE),
            Peer("dm_control's own interface alone", updates=64, program="random_actions", arguments=("dm_env",)),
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
            Independent("Two independent runs", updates=60),
            Ours("1 rank", updates=60, ranks=1),
            Ours("2 ranks", updates=60, ranks=2),
            Ours("8 ranks", updates=10, ranks=8),
        ),
        scaling=True,
    ),
    "launcher": Case(
        "PPO on HalfCheetah-v4 from an old script and from our command, one core",
        HALFCHEETAH,
        cores=1,
        threads=1,
        contestants=(
            Script("An old script through the launcher", updates=70, program="old_ppo2", is_old=True),
            Ours("Our command", updates=70),
        ),
    ),
    "trpo-halfcheetah": Case(
        "TRPO on HalfCheetah-v4, one core",
        Job("trpo_mpi", "HalfCheetah-v4", 1, TRPO),
        cores=1,
        threads=1,
        contestants=(
            Ours("baselines-repro", updates=70, flags=(COMPILED,)),
            Peer(
                "sb3-contrib", updates=12, program="sb3_trpo", note="fused Adam, distribution checks off; no log files."
            ),
        ),
    ),
    "a2c-halfcheetah": Case(
        "A2C on HalfCheetah-v4, 64x64, an update every 5 steps, one core",
        Job("a2c", "HalfCheetah-v4", 1, {"n_steps": 1000, "learning_rate": 7e-4, "ent_coef": 0.01}),
        cores=1,
        threads=1,
        contestants=(
            Ours("baselines-repro", updates=40, flags=("--value_network=copy", "--lrschedule=constant", COMPILED)),
            Peer("Stable-Baselines3", updates=12, program="sb3_a2c", note="distribution checks off; no log files."),
        ),
    ),
    "gail-trpo": gail_case("trpo", ("--alg=trpo_mpi", "--num_hidden=100", "--normalize=False")),
    "gail-ppo": gail_case("ppo", ("--alg=ppo1", "--hid_size=100", "--timesteps_per_actorbatch=1024")),
    "sac-small": sac_case(64, stretch=1000, updates=(20, 3, 5, 20)),
    "sac-large": sac_case(256, stretch=300, updates=(5, 3, 3, 3)),
    "dqn-cartpole": against_both_peers(
        "DQN on CartPole-v1, 64x64, batch 32, training at every step",
        Job("deepq", "CartPole-v1", 1, DQN),
        (*DQN_FLAGS, COMPILED),
        updates=(10, 3, 4),
        note="with double Q, which takes one more forward pass than the peers make.",
    ),
    "bdq-branches": Case(
        "Branching DQN with the paper's settings, one core",
        Job("bdq", "Reacher-v4", 1, {"n_steps": 200}),
        cores=1,
        threads=1,
        contestants=(
            Ours("2 branches, Reacher-v4", updates=8, flags=BDQ_FLAGS),
            Ours("17 branches, Humanoid-v4", updates=3, flags=(*BDQ_FLAGS, "--env=Humanoid-v4")),
        ),
        scaling=True,
    ),
}

"""RLtools' PPO, which it compiles from C++ for these settings and this CPU."""

import ctypes
import sys
from types import ModuleType

import gymnasium
import rltools

from ..protocol import Job, Trace, declare_void

NO_BLAS = (
    "RLtools was built without OpenBLAS, which makes it several times slower. Run: sudo apt-get install libopenblas-dev"
)


def compile_ppo(job: Job, activation: str) -> ModuleType:
    def make_env() -> gymnasium.Env:
        env = gymnasium.make(job.env_id)
        env.reset(seed=job.seed)
        return env

    # NORMALIZE_OBSERVATIONS is left out: in RLtools 2.2 it never reaches the training loop.
    return rltools.PPO(
        make_env,
        interface_name=activation,  # each variant keeps its own compiled module
        enable_evaluation=False,
        STEP_LIMIT=job.updates,
        N_ENVIRONMENTS=job.num_envs,
        ON_POLICY_RUNNER_STEPS_PER_ENV=job.settings["n_steps"],
        BATCH_SIZE=job.settings["batch_size"],
        N_EPOCHS=job.settings["n_epochs"],
        GAMMA=job.settings["gamma"],
        LAMBDA=job.settings["gae_lambda"],
        EPSILON_CLIP=job.settings["clip_range"],
        ACTION_ENTROPY_COEFFICIENT=job.settings["ent_coef"],
        OPTIMIZER_ALPHA=job.settings["learning_rate"],
        OPTIMIZER_EPSILON=1e-5,
        INITIAL_ACTION_STD=1.0,
        ACTOR_HIDDEN_DIM=64,
        ACTOR_NUM_LAYERS=3,  # counts the output layer
        ACTOR_ACTIVATION_FUNCTION=activation,
        CRITIC_HIDDEN_DIM=64,
        CRITIC_NUM_LAYERS=3,
        CRITIC_ACTIVATION_FUNCTION=activation,
    )


def links_openblas(module: ModuleType) -> bool:
    """Searches only the module and what it links, so neither NumPy's own copy nor the slow reference BLAS passes."""
    return hasattr(ctypes.CDLL(module.__file__), "openblas_get_config")


def main(job: Job, activation: str) -> None:
    module = compile_ppo(job, activation)
    if not links_openblas(module):
        declare_void(NO_BLAS)
    state, trace = module.State(job.seed), Trace()
    for update in range(1, job.updates + 1):
        state.step()
        trace.mark(update * job.steps_per_update)
    trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]), activation=sys.argv[2])

"""RLtools' SAC, which it compiles from C++ for these settings and this CPU."""

import sys

import gymnasium
import rltools

from ..protocol import Job, Trace, declare_void
from .rltools_ppo import NO_BLAS, links_openblas


def main(job: Job) -> None:
    def make_env() -> gymnasium.Env:
        env = gymnasium.make(job.env_id, **job.env_kwargs)
        env.reset(seed=job.seed)
        return env

    settings, (width, *others) = job.settings, job.settings["net_arch"]
    sizes = {"BATCH_SIZE": settings["batch_size"], "HIDDEN_DIM": width, "NUM_LAYERS": len(others) + 2}
    module = rltools.SAC(
        make_env,
        interface_name=f"width_{width}",
        enable_evaluation=False,
        STEP_LIMIT=job.steps,
        REPLAY_BUFFER_CAP=settings["buffer_size"],
        N_WARMUP_STEPS=max(settings["learning_starts"], settings["batch_size"]),
        OPTIMIZER_ALPHA=settings["learning_rate"],
        ALPHA=1.0,
        **{f"{network}_{name}": size for network in ("ACTOR", "CRITIC") for name, size in sizes.items()},
    )
    if not links_openblas(module):
        declare_void(NO_BLAS)
    state, trace = module.State(job.seed), Trace()
    for update in range(1, job.updates + 1):
        for _ in range(job.steps_per_update):
            state.step()
        trace.mark(update * job.steps_per_update)
    trace.save()


if __name__ == "__main__":
    main(Job.from_argument(sys.argv[1]))

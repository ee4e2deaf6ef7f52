"""Where each old path is served from. `finder` explains the notation."""

_API, _OWN = "baselines_repro", "baselines_repro.legacy.openai"

_VEC_ENV_PARTS = (
    *("dummy_vec_env", "shmem_vec_env", "subproc_vec_env", "vec_env", "vec_frame_stack", "vec_monitor"),
    *("vec_normalize", "vec_remove_dict_obs", "vec_video_recorder"),
)
# These are at the same path in our interface.
_SAME = (
    *("logger", "run", "bench", "bench.monitor", "common", "common.atari_wrappers", "common.cg", "common.cmd_util"),
    *("common.distributions", "common.input", "common.math_util", "common.misc_util", "common.models"),
    *("common.mpi_adam", "common.mpi_running_mean_std", "common.policies", "common.runners"),
    *("common.running_mean_std", "common.schedules", "common.tf_util", "common.tile_images", "common.wrappers"),
    *("common.vec_env", *(f"common.vec_env.{part}" for part in _VEC_ENV_PARTS)),
    *("a2c.a2c", "a2c.runner", "a2c.utils", "acer.acer", "acer.defaults", "acktr.acktr", "acktr.defaults"),
    *("ddpg.ddpg", "ddpg.ddpg_learner", "ddpg.memory", "ddpg.models", "ddpg.noise", "her.her"),
    *("deepq", "deepq.build_graph", "deepq.deepq", "deepq.defaults", "deepq.models", "deepq.replay_buffer"),
    *("deepq.utils", "gail.adversary", "gail.behavior_clone", "gail.dataset.mujoco_dset", "gail.mlp_policy"),
    *("gail.trpo_mpi", "ppo1.cnn_policy", "ppo1.mlp_policy", "ppo1.pposgd_simple", "ppo2.defaults"),
    *("ppo2.microbatched_model", "ppo2.model", "ppo2.ppo2", "ppo2.runner", "trpo_mpi.defaults", "trpo_mpi.trpo_mpi"),
)

PATHS = {f"baselines.{path}": [f"{_API}.{path}"] for path in _SAME}

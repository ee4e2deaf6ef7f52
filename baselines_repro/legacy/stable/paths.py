"""Where each old path is served from. `finder` explains the notation."""

_API, _COMMON = "baselines_repro.stable_api", "baselines_repro.stable_api.common"
_OWN, _OPENAI = "baselines_repro.legacy.stable", "baselines_repro.legacy.openai"

# These are at the same path in our interface.
_SAME = (
    *("a2c", "acer", "acktr", "ddpg", "ddpg.ddpg", "ddpg.noise", "ddpg.policies", "deepq", "deepq.dqn"),
    *("deepq.policies", "gail", "her", "her.her", "her.replay_buffer", "her.utils", "ppo1", "ppo2", "sac", "sac.sac"),
    *("sac.policies", "td3", "td3.td3", "td3.policies", "trpo_mpi", "bench", "logger", "common"),
    *("common.atari_wrappers", "common.base_class", "common.bit_flipping_env", "common.buffers", "common.callbacks"),
    *("common.cmd_util", "common.distributions", "common.env_checker", "common.evaluation", "common.input"),
    *("common.misc_util", "common.noise", "common.policies", "common.tf_layers", "common.vec_env"),
)
_VEC_ENV_PARTS = (
    *("base_vec_env", "dummy_vec_env", "subproc_vec_env", "vec_check_nan", "vec_frame_stack", "vec_normalize"),
    "vec_video_recorder",
)

PATHS = {
    "stable_baselines": [_API],
    **{f"stable_baselines.{path}": [f"{_API}.{path}"] for path in _SAME},
    **{f"stable_baselines.common.vec_env.{part}": [f"{_COMMON}.vec_env"] for part in _VEC_ENV_PARTS},
}

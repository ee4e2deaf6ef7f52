"""What Baselines' modules imported or once held, which scripts took from them, often by `import *`."""

_LIBRARIES, _COMMON = "baselines_repro.legacy.imported_names", "baselines.common"
_LAYERS = "baselines.a2c.utils:conv,fc,conv_to_fc,ortho_init,lstm,lnlstm,sample,check_shape,cat_entropy,mse"
_STATISTICS = f"{_COMMON}.mpi_running_mean_std:RunningMeanStd"
_OBSERVATIONS = f"{_COMMON}.input:observation_input,observation_placeholder"
_OF_HER = "baselines.her.util:store_args,nn,import_function,convert_episode_to_batch_major,transitions_in_episode_batch"

IMPORTED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("a2c.utils", "common.models", "common.tf_util"), (f"{_LIBRARIES}:np,tf",)),
    **dict.fromkeys(("a2c.policies", "ppo2.policies"), (f"{_LIBRARIES}:np,tf", _LAYERS, _OBSERVATIONS)),
    **dict.fromkeys(("a2c.a2c", "acer.policies", "acktr.acktr_disc", "acktr.utils"), (_LAYERS,)),
    **dict.fromkeys(
        ("common.atari_wrappers", "common.atari_wrappers_deprecated"),
        (f"{_LIBRARIES}:gym,np,spaces", "collections:deque"),
    ),
    "common.cmd_util": (
        *(f"{_LIBRARIES}:gym,os", "baselines:logger", "baselines.bench:Monitor", f"{_COMMON}:set_global_seeds"),
        f"{_COMMON}.atari_wrappers:make_atari,wrap_deepmind",
        f"{_COMMON}.vec_env:DummyVecEnv,SubprocVecEnv",
    ),
    "common.distributions": (f"{_LIBRARIES}:np,tf", "baselines.a2c.utils:fc", f"{_COMMON}:U=tf_util"),
    "common.plot_util": ("baselines.logger:read_json,read_csv", "baselines.bench:monitor"),
    "common.policies": (_STATISTICS, f"{_COMMON}.tf_util:adjust_shape"),
    **dict.fromkeys(
        ("common.vec_env.dummy_vec_env", "common.vec_env.shmem_vec_env"),
        (f"{_COMMON}.vec_env.util:copy_obs_dict,dict_to_obs,obs_space_info,obs_to_dict",),
    ),
    "common.vec_env.vec_monitor": ("baselines.bench.monitor:ResultsWriter",),
    "ddpg.ddpg": ("baselines.ddpg.noise:NormalActionNoise,OrnsteinUhlenbeckActionNoise",),
    "ddpg.noise": (f"{_LIBRARIES}:np",),
    "ddpg.training": ("baselines.ddpg.ddpg:DDPG",),
    "deepq.deepq": ("baselines.deepq.models:build_q_func",),
    "deepq.replay_buffer": (f"{_COMMON}.segment_tree:SumSegmentTree,MinSegmentTree",),
    "deepq.utils": (_OBSERVATIONS, f"{_COMMON}.tf_util:adjust_shape"),
    **dict.fromkeys(("gail.adversary", "gail.mlp_policy"), (_STATISTICS,)),
    **dict.fromkeys(("her.actor_critic", "her.ddpg", "her.rollout"), (_OF_HER,)),
    "her.her": ("baselines.her.her_sampler:make_sample_her_transitions", "baselines.her.rollout:RolloutWorker"),
    "run": (
        *("baselines:logger", f"{_COMMON}.vec_env:VecEnv,VecFrameStack,VecNormalize,VecVideoRecorder"),
        f"{_COMMON}.cmd_util:common_arg_parser,parse_unknown_args,make_vec_env,make_env",
    ),
}

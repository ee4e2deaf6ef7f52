"""Where each old path is served from. `finder` explains the notation."""

from collections.abc import Sequence

from baselines_repro.legacy.example_paths import OF_STABLE_BASELINES

_API, _COMMON = "baselines_repro.stable_api", "baselines_repro.stable_api.common"
_OWN, _OPENAI = "baselines_repro.legacy.stable", "baselines_repro.legacy.openai"

# These are at the same path in our interface.
_SAME = (
    *("a2c", "acer", "acktr", "ddpg", "ddpg.ddpg", "ddpg.noise", "ddpg.policies", "deepq", "deepq.dqn"),
    *("deepq.policies", "gail", "her", "her.her", "her.replay_buffer", "her.utils", "ppo1", "ppo2", "sac", "sac.sac"),
    *("sac.policies", "td3", "td3.td3", "td3.policies", "trpo_mpi", "bench", "logger", "common"),
    *("common.atari_wrappers", "common.base_class", "common.bit_flipping_env", "common.buffers", "common.callbacks"),
    *("common.cmd_util", "common.distributions", "common.env_checker", "common.evaluation", "common.input"),
    *("common.misc_util", "common.noise", "common.policies", "common.runners", "common.tf_layers", "common.vec_env"),
)
_VEC_ENV_PARTS = (
    *("base_vec_env", "dummy_vec_env", "subproc_vec_env", "vec_check_nan", "vec_frame_stack", "vec_normalize"),
    "vec_video_recorder",
)
# The modules of the algorithms, and others whose contents we keep elsewhere.
_MOVED = {
    "a2c.a2c": "a2c",
    "a2c.utils": "common.tf_layers",
    "acer.acer_simple": "acer",
    "acktr.acktr": "acktr",
    "acktr.acktr_disc": "acktr",
    "bench.monitor": "bench",
    "deepq.replay_buffer": "common.buffers",
    "deepq.simple": "deepq.dqn",
    "gail.dataset.dataset": "gail",
    "gail.dataset.record_expert": "gail",
    "gail.model": "gail",
    "ppo1.pposgd_simple": "ppo1",
    "ppo2.ppo2": "ppo2",
    "trpo_mpi.trpo_mpi": "trpo_mpi",
    **{f"common.vec_env.{part}": "common.vec_env" for part in _VEC_ENV_PARTS},
}

_ARITHMETIC, _TENSORS = f"{_OWN}.arithmetic", f"{_OWN}.tensors"
_MATH = [
    f"{_ARITHMETIC}:discount,discount_with_boundaries,explained_variance,explained_variance_2d",
    f"{_OPENAI}.math_util:flatten_arrays,unflatten_vector",
]
_MISC = [
    f"{_ARITHMETIC}:boolean_flag",
    f"{_OPENAI}.misc_util:zipsame,unpack,EzPickle,pretty_eta,RunningAvg,get_wrapper_by_name,flatten_lists",
    f"{_OPENAI}.misc_util:relatively_safe_pickle_dump,pickle_load",
]
_MONITOR_FILES = [f"{_OWN}.logger:load_results,get_monitor_files", f"{_OPENAI}.logs:LoadMonitorResultsError"]
_LAYERS = [
    f"{_TENSORS}:conv_to_fc,batch_to_seq,seq_to_batch,mlp",
    f"{_COMMON}.tf_layers:conv,linear,lstm,lnlstm,ortho_init",
]
_LOSSES = [
    f"{_TENSORS}:calc_entropy,calc_entropy_softmax,gradient_add,mse",
    f"{_TENSORS}:avg_norm,check_shape,q_explained_variance",
    f"{_OPENAI}.a2c_utils:sample",
    f"{_OWN}.tf_util:total_episode_reward_logger",
]
_OF_ACER = [f"{_TENSORS}:get_by_index", "baselines_repro.core.experience.episode_stats:EpisodeStats"]
# Those who derived a policy or an algorithm often wrote `import *`, and so relied on what the module had imported.
_LIBRARIES = ["baselines_repro.legacy.imported_names:gym,np,tf,time"]
_OF_POLICIES = [*_LIBRARIES, *_LAYERS, f"{_COMMON}.policies:BasePolicy,nature_cnn,register_policy"]
_OF_ALGORITHMS = [
    *(*_LIBRARIES, "stable_baselines:logger", "stable_baselines.common:tf_util", f"{_COMMON}.vec_env:VecEnv"),
    f"{_COMMON}.base_class:ActorCriticRLModel,OffPolicyRLModel,SetVerbosity,TensorboardWriter",
    f"{_COMMON}.policies:ActorCriticPolicy,RecurrentActorCriticPolicy",
    f"{_COMMON}.runners:AbstractEnvRunner",
    f"{_OWN}.schedules:get_schedule_fn,constfn,LinearSchedule,Scheduler",
    f"{_OWN}.tf_util:total_episode_reward_logger",
    f"{_ARITHMETIC}:explained_variance,safe_mean,scale_action,unscale_action",
]
_ALGORITHMS = (
    *("a2c.a2c", "acer.acer_simple", "acktr.acktr", "ddpg.ddpg", "deepq.dqn", "ppo1.pposgd_simple", "ppo2.ppo2"),
    *("sac.sac", "td3.td3", "trpo_mpi.trpo_mpi"),
)

# What a path has beyond that. These sources are looked at first.
_MORE = {
    "a2c.a2c": [f"{_COMMON}.runners:A2CRunner", f"{_OPENAI}.math_util:discount_with_dones"],
    "a2c.utils": [
        *(*_LAYERS, *_LOSSES, *_OF_ACER, f"{_OWN}.schedules", *_LIBRARIES),
        *(f"{_OPENAI}.math_util:discount_with_dones", f"{_OPENAI}.misc_util:make_path"),
        f"{_OPENAI}.a2c_utils:find_trainable_variables",
    ],
    "acer.acer_simple": _OF_ACER,
    "acktr.acktr_cont": [f"{_OPENAI}.acktr_cont:learn,rollout"],
    "acktr.kfac": [f"{_OWN}.kfac"],
    "acktr.kfac_utils": [f"{_OWN}.kfac:gmatmul,clipout_neg,detect_min_val,factor_reshape"],
    "acktr.policies": [f"{_OPENAI}.acktr_cont:GaussianMlpPolicy"],
    "acktr.utils": [f"{_OPENAI}.a2c_utils:dense,kl_div"],
    "acktr.value_functions": [f"{_OPENAI}.acktr_cont:NeuralNetValueFunction"],
    "bench": _MONITOR_FILES,
    "bench.benchmarks": [f"{_OPENAI}.benchmarks"],
    "bench.monitor": _MONITOR_FILES,
    "common": [*_MATH, *_MISC, f"{_OPENAI}.console_util:fmt_row,colorize", f"{_ARITHMETIC}:fmt_item,Dataset"],
    "common.atari_wrappers": [f"{_OWN}.atari_wrappers", "baselines_repro.legacy.imported_names:gym,np,spaces"],
    "common.buffers": [f"{_OWN}.buffers"],
    "common.base_class": [f"{_COMMON}.own_models:_UnvecWrapper"],
    "common.cg": [f"{_ARITHMETIC}:conjugate_gradient"],
    "common.cmd_util": [f"{_OWN}.cmd_util"],
    "common.console_util": [f"{_ARITHMETIC}:fmt_item", f"{_OPENAI}.console_util"],
    "common.dataset": [f"{_ARITHMETIC}:Dataset", f"{_OPENAI}.dataset"],
    "common.distributions": [f"{_TENSORS}:shape_el"],
    "common.filters": [f"{_OPENAI}.filters"],
    "common.running_stat": [f"{_OPENAI}.filters:RunningStat"],
    "common.identity_env": ["baselines_repro.legacy.gym.stable_identity_envs"],
    "common.math_util": [*_MATH, f"{_ARITHMETIC}:safe_mean,scale_action,unscale_action"],
    "common.misc_util": [*_MISC, "baselines_repro.core.launch:mpi_rank_or_zero=launched_rank"],
    "common.mpi_adam": [f"{_OWN}.tf_util:MpiAdam"],
    "common.mpi_fork": [f"{_OPENAI}.mpi_util:mpi_fork"],
    "common.mpi_moments": [f"{_OPENAI}.mpi_util:mpi_mean,mpi_moments"],
    "common.mpi_running_mean_std": ["baselines_repro.common.mpi_running_mean_std"],
    "common.policies": [
        *(*_OF_POLICIES, f"{_COMMON}.input:observation_input"),
        f"{_COMMON}.distributions:make_proba_dist_type,CategoricalProbabilityDistribution",
        f"{_COMMON}.distributions:MultiCategoricalProbabilityDistribution,DiagGaussianProbabilityDistribution",
        f"{_COMMON}.distributions:BernoulliProbabilityDistribution",
    ],
    "common.runners": [f"{_OWN}.segments:traj_segment_generator"],
    "common.running_mean_std": [f"{_ARITHMETIC}:RunningMeanStd"],
    "common.save_util": [
        f"{_ARITHMETIC}:is_json_serializable,params_to_bytes,bytes_to_params",
        f"{_OWN}.save_util:data_to_json,json_to_data",
    ],
    "common.schedules": [f"{_OWN}.schedules"],
    "common.segment_tree": ["numpy:unique", f"{_OPENAI}.segment_tree"],
    "common.tf_layers": _LAYERS,
    "common.tf_util": [
        *(f"{_OWN}.tf_util", *_LOSSES, f"{_TENSORS}:batch_to_seq,seq_to_batch", *_LIBRARIES),
        "baselines.common.tf_util",  # The first releases still had most of it.
    ],
    "common.tile_images": ["baselines_repro.common.tile_images"],
    **{f"common.vec_env{part}": [f"{_OWN}.vec_env"] for part in ("", ".dummy_vec_env", ".subproc_vec_env")},
    "common.vec_env.util": [
        f"{_OWN}.vec_env:dict_to_obs",
        f"{_OPENAI}.vec_env:copy_obs_dict,obs_to_dict,obs_space_info",
    ],
    "ddpg.ddpg": [
        "baselines.ddpg.ddpg_learner:normalize,denormalize,reduce_std,reduce_var",
        f"{_TENSORS}:get_target_updates",
    ],
    "ddpg.memory": ["baselines_repro.ddpg.memory"],
    "ddpg.policies": _OF_POLICIES,
    "deepq": [f"{_OWN}.build_graph:build_train", f"{_OWN}.buffers"],
    "deepq.build_graph": [f"{_OWN}.build_graph", f"{_OPENAI}.tf_util:scope_vars,scope_name,absolute_scope_name"],
    "deepq.replay_buffer": [f"{_OWN}.buffers"],
    "deepq.policies": _OF_POLICIES,
    "gail.adversary": [f"{_OWN}.adversary", "baselines_repro.gail.adversary"],
    "her.her": [f"{_API}.her.replay_buffer:KEY_TO_GOAL_STRATEGY"],
    "logger": [f"{_OWN}.logger", f"{_OPENAI}.logs:read_csv,read_json,read_tb"],
    "ppo2.ppo2": [f"{_COMMON}.runners:Runner", "baselines_repro.ppo2.runner:swap_and_flatten=sf01"],
    "results_plotter": [f"{_OWN}.results_plotter", *_MONITOR_FILES, f"{_OPENAI}.results_plotter"],
    "sac.policies": [
        *_OF_POLICIES,
        f"{_TENSORS}:EPS,LOG_STD_MAX,LOG_STD_MIN,gaussian_likelihood,gaussian_entropy",
        f"{_TENSORS}:clip_but_pass_gradient,apply_squashing_func",
    ],
    "sac.sac": [f"{_OWN}.tf_util:get_vars=get_trainable_vars"],
    "td3.policies": _OF_POLICIES,
    "trpo_mpi.utils": [f"{_OWN}.segments", f"{_OPENAI}.misc_util:flatten_lists"],
}

_OWN_PATH = "stable_baselines.common"
# What these had imported, which scripts took from them.
_IMPORTED = {
    **dict.fromkeys(
        ("common.buffers", "deepq.replay_buffer"), f"{_OWN_PATH}.segment_tree:SumSegmentTree,MinSegmentTree"
    ),
    **dict.fromkeys(("common.cmd_util", "logger"), f"{_OWN_PATH}.misc_util:mpi_rank_or_zero"),
    "common.base_class": f"{_OWN_PATH}.vec_env:unwrap_vec_normalize",
    "common.vec_env.base_vec_env": f"{_OWN_PATH}.tile_images:tile_images",
    "common.vec_env.dummy_vec_env": f"{_OWN_PATH}.vec_env.util:copy_obs_dict,obs_space_info",
    "common.vec_env.vec_normalize": f"{_OWN_PATH}.running_mean_std:RunningMeanStd",
    "her.her": "baselines.her.her_sampler:make_sample_her_transitions",
}
_MORE |= {path: [*_MORE.get(path, ()), source] for path, source in _IMPORTED.items()}
_MORE |= {path: [*_MORE.get(path, ()), *_OF_ALGORITHMS] for path in _ALGORITHMS} | OF_STABLE_BASELINES

_OURS = {path: [f"{_API}.{own}"] for path, own in (dict(zip(_SAME, _SAME, strict=True)) | _MOVED).items()}
PATHS = {
    "stable_baselines": [_API, f"{_OWN}.release:__version__"],
    **{f"stable_baselines.{path}": [*_MORE.get(path, ()), *_OURS.get(path, ())] for path in _OURS | _MORE},
}

_VEC_ENV_WRAPPERS = ("VecEnvWrapper", "VecCheckNan", "VecFrameStack", "VecNormalize", "VecVideoRecorder")
_REASONS: dict[str, Sequence[str]] = {
    "It was a part of the optimiser's step. Use compute_and_apply_stats and apply_gradients, or minimize.": (
        *(f"acktr.kfac.KfacOptimizer.get_{name}" for name in ("factors", "stats", "kfac_precond_updates")),
        *(f"acktr.kfac.KfacOptimizer.{verb}_stats_eigen" for verb in ("get", "compute", "apply")),
        "acktr.kfac.KfacOptimizer.apply_gradients_kfac",
    ),
    "It was a part of ACER's loop. Use the class ACER.": (
        *("acer.buffer", "acer.acer_simple._Runner", "acer.acer_simple.q_retrace", "acer.acer_simple.strip"),
    ),
    "It was a part of DDPG's graph. Use the class DDPG with param_noise.": (
        *("ddpg.ddpg.get_perturbable_vars", "ddpg.ddpg.get_perturbed_actor_updates"),
    ),
    "ExpertDataset makes its own batches, in this process. Use its get_next_batch.": (
        *("gail.DataLoader", "gail.dataset.dataset.DataLoader"),
    ),
    "It searched the wrappers for an attribute. Read that from the outermost, which passes the request on.": [
        f"common.vec_env.{kind}.{method}"
        for kind in ("VecEnv", "DummyVecEnv", "SubprocVecEnv", *_VEC_ENV_WRAPPERS)
        for method in ("getattr_depth_check", "getattr_recursive")
    ],
    "An instance has it from what it wraps, but the class has not. Call it on an instance.": (
        *("HER.get_env", "HER.get_parameter_list", "HER.setup_model", "her.utils.HERGoalEnvWrapper.compute_reward"),
    ),
    "It is there, but its argument is called obs. Pass that by position.": (
        "common.atari_wrappers.WarpFrame.observation",
    ),
    "The act function comes with the rest of the graph. Use build_train.": (
        *("deepq.build_act", "deepq.build_graph.build_act", "deepq.build_graph.build_act_with_param_noise"),
    ),
}
LACKING = {f"stable_baselines.{path}": reason for reason, paths in _REASONS.items() for path in paths}

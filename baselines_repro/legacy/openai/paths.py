"""Where each old path is served from. `finder` explains the notation."""

from baselines_repro.legacy.example_paths import OF_BASELINES, OF_GAILTF
from baselines_repro.legacy.openai.imported import IMPORTED
from baselines_repro.legacy.openai.lacking import LACKING as LACKING

_API, _CORE = "baselines_repro", "baselines_repro.core"
_OWN, _GYM = "baselines_repro.legacy.openai", "baselines_repro.legacy.gym"

_VEC_ENV_PARTS = (
    *("dummy_vec_env", "shmem_vec_env", "subproc_vec_env", "vec_env", "vec_frame_stack", "vec_monitor"),
    *("vec_normalize", "vec_remove_dict_obs", "vec_video_recorder"),
)
_VEC_ENV = [
    f"{_OWN}.vec_env:DummyVecEnv,ShmemVecEnv,SubprocVecEnv",
    f"{_CORE}.envs.running_stats:RunningMeanStd",
    f"{_CORE}.envs.vector.base:tile_images",
    f"{_CORE}.launch:clear_mpi_env_vars",
    f"{_API}.common.vec_env",
]
_MONITOR = [f"{_OWN}.logs:load_results,get_monitor_files,LoadMonitorResultsError", f"{_API}.bench.monitor"]
_INPUTS = f"{_API}.common.tf_inputs:TfInput,PlaceholderTfInput,PlacholderTfInput=PlaceholderTfInput,ensure_tf_input"
_SAVER = f"{_OWN}.tf_util:load_state,save_state"
_BUFFERS = f"{_OWN}.replay_buffer:ReplayBuffer,PrioritizedReplayBuffer"
_DQN = [f"{_OWN}.deepq:learn", _BUFFERS, _SAVER, f"{_API}.deepq"]
_POLICIES = [f"{_OWN}.policies", f"{_API}.common.distributions:make_pdtype", f"{_API}.a2c.utils"]
_SEGMENTS = [f"{_OWN}.segments:traj_segment_generator,add_vtarg_and_adv", f"{_OWN}.misc_util:flatten_lists"]
_ON_POLICY = f"{_OWN}.actor_critics"

# These are at the same path in our interface, with nothing to add.
_SAME = (
    *("common.cg", "common.input", "common.mpi_adam", "common.mpi_running_mean_std"),
    *("common.runners", "common.schedules", "common.tile_images", "common.wrappers", "acer.defaults"),
    *("acktr.defaults", "ddpg.ddpg_learner", "ddpg.memory", "ddpg.noise", "deepq.models"),
    *("gail.adversary", "gail.dataset.mujoco_dset", "gail.mlp_policy", "ppo1.cnn_policy"),
    *("ppo1.mlp_policy", "ppo2.microbatched_model", "ppo2.runner", "trpo_mpi.defaults"),
)

_UTILITIES = {
    "logger": [
        f"{_OWN}.logs:read_csv,read_json,read_tb,session",
        f"{_API}.logger:ProfileKV=profile_kv,get_expt_dir=get_dir",
        f"{_API}.logger",
    ],
    "run": [f"{_API}.run", f"{_OWN}.run:configure_logger,get_alg_module,get_learn_function"],
    "results_plotter": [f"{_OWN}.results_plotter"],
    "bench": [*_MONITOR, f"{_OWN}.benchmarks"],
    "bench.monitor": _MONITOR,
    "bench.benchmarks": [f"{_OWN}.benchmarks"],
    "common": [f"{_OWN}.{name}" for name in ("misc_util", "math_util", "console_util", "dataset")],
    **{f"common.{name}": [f"{_OWN}.{name}"] for name in ("math_util", "console_util", "dataset", "filters")},
    **{f"common.{name}": [f"{_OWN}.{name}"] for name in ("mpi_util", "plot_util", "segment_tree")},
    "common.misc_util": [f"{_OWN}.misc_util", f"{_OWN}.atari_wrappers:SimpleMonitor"],
    "common.atari_wrappers": [f"{_API}.common.atari_wrappers", f"{_API}.common.wrappers:TimeLimit"],
    "common.atari_wrappers_deprecated": [
        f"{_OWN}.atari_wrappers",
        f"{_API}.common.atari_wrappers",
        f"{_API}.common.atari_wrappers:ClippedRewardsWrapper=ClipRewardEnv",
    ],
    "common.cmd_util": [f"{_OWN}.cmd_util", f"{_API}.common.cmd_util"],
    "common.distributions": [f"{_API}.common.distributions", f"{_OWN}.distributions"],
    "common.models": [f"{_ON_POLICY}:build_impala_cnn", f"{_API}.common.models", f"{_API}.a2c.utils"],
    "common.mpi_adam_optimizer": [f"{_OWN}.mpi_optimizer"],
    "common.mpi_fork": [f"{_OWN}.mpi_util:mpi_fork"],
    "common.mpi_moments": [f"{_OWN}.mpi_util:mpi_mean,mpi_moments"],
    "common.policies": [f"{_API}.common.policies", f"{_API}.common.models:nature_cnn,get_network_builder"],
    "common.retro_wrappers": [f"{_GYM}.retro_wrappers"],
    "common.running_mean_std": [f"{_API}.common.running_mean_std", f"{_OWN}.running_stats"],
    "common.running_stat": [f"{_OWN}.filters:RunningStat"],
    "common.tf_util": [_SAVER, _INPUTS, f"{_API}.common.tf_util", f"{_OWN}.tf_util"],
    "common.vec_env": _VEC_ENV,
    **{f"common.vec_env.{part}": _VEC_ENV for part in _VEC_ENV_PARTS},
    "common.vec_env.util": [f"{_OWN}.vec_env:copy_obs_dict,dict_to_obs,obs_space_info,obs_to_dict"],
}

_FOR_TESTS = {
    "common.tests": [f"{_OWN}.testing:mark_slow"],
    "common.tests.util": [f"{_OWN}.testing"],
    "common.tests.test_with_mpi": [f"{_OWN}.with_mpi"],
    "common.tests.envs.identity_env": [
        f"{_GYM}.testing_envs:IdentityEnv,DiscreteIdentityEnv,MultiDiscreteIdentityEnv,BoxIdentityEnv"
    ],
    "common.tests.envs.fixed_sequence_env": [f"{_GYM}.testing_envs:FixedSequenceEnv"],
    "common.tests.envs.mnist_env": [f"{_GYM}.mnist_env:MnistEnv"],
    "common.identity_env": [f"{_GYM}.testing_envs:IdentityEnv=EarlyIdentityEnv"],
}

_ALGORITHMS = {
    "a2c.a2c": [f"{_ON_POLICY}:learn=a2c_learn,Model=A2cModel,Runner=A2cRunner"],
    "a2c.runner": [f"{_ON_POLICY}:Runner=A2cRunner"],
    "a2c.utils": [
        f"{_OWN}.a2c_utils",
        f"{_API}.a2c.utils",
        f"{_OWN}.math_util:discount_with_dones",
        f"{_OWN}.misc_util:make_path",
        f"{_CORE}.experience.episode_stats:EpisodeStats",
        f"{_CORE}.schedules:Scheduler,schedules=SHAPES",
        f"{_CORE}.schedules:constant,linear,middle_drop,double_linear_con,double_middle_drop",
    ],
    **{f"{algorithm}.policies": _POLICIES for algorithm in ("a2c", "ppo2")},
    **{
        f"{name}.defaults": [f"{_API}.{name}.defaults", f"{_API}.{name}.defaults:retro=atari"]
        for name in ("deepq", "ppo2")
    },
    "acer.acer": [f"{_ON_POLICY}:learn=acer_learn", f"{_API}.acer.acer"],
    "acer.acer_simple": [f"{_ON_POLICY}:learn=acer_simple_learn"],
    "acer.policies": [f"{_OWN}.policies:AcerCnnPolicy,AcerLstmPolicy"],
    "acktr.acktr": [f"{_ON_POLICY}:learn=acktr_learn,Model=AcktrModel,Runner=A2cRunner"],
    "acktr.acktr_disc": [f"{_ON_POLICY}:learn=acktr_disc_learn,Model=AcktrModel,Runner=A2cRunner"],
    "acktr.acktr_cont": [f"{_OWN}.acktr_cont:learn,rollout,pathlength"],
    "acktr.kfac": [f"{_OWN}.kfac", f"{_OWN}.kfac_utils"],
    "acktr.kfac_utils": [f"{_OWN}.kfac_utils"],
    "acktr.policies": [*_POLICIES, f"{_OWN}.acktr_cont:GaussianMlpPolicy"],
    "acktr.value_functions": [f"{_OWN}.acktr_cont:NeuralNetValueFunction,pathlength"],
    "acktr.filters": [f"{_OWN}.filters"],
    "acktr.running_stat": [f"{_OWN}.filters:RunningStat"],
    "acktr.utils": [f"{_OWN}.a2c_utils:dense,kl_div"],
    "ddpg.ddpg": [f"{_API}.ddpg.ddpg", f"{_OWN}.ddpg:DDPG", f"{_API}.ddpg.ddpg_learner"],
    "ddpg.models": [f"{_OWN}.ddpg:Actor,Critic", f"{_API}.ddpg.models"],
    "ddpg.util": [
        f"{_API}.ddpg.ddpg_learner:reduce_var,reduce_std",
        f"{_OWN}.mpi_util:mpi_mean=mpi_average,mpi_std,mpi_max,mpi_sum",
    ],
    "ddpg.training": [f"{_OWN}.ddpg:train"],
    **dict.fromkeys(("deepq", "deepq.deepq", "deepq.simple"), _DQN),
    "deepq.build_graph": [f"{_API}.deepq.build_graph", f"{_OWN}.tf_util:scope_vars,scope_name,absolute_scope_name"],
    "deepq.replay_buffer": [_BUFFERS],
    "deepq.utils": [f"{_API}.deepq.utils", _INPUTS, _SAVER],
    "gail.statistics": [f"{_OWN}.summaries:stats"],
    "gail.trpo_mpi": [
        f"{_API}.gail.trpo_mpi",
        f"{_OWN}.segments:traj_segment_generator=gail_segment_generator",
        *_SEGMENTS,
    ],
    "her.actor_critic": [f"{_OWN}.her_ddpg:ActorCritic"],
    "her.ddpg": [f"{_OWN}.her_ddpg"],
    "her.her": [
        f"{_OWN}.her_config:learn",
        f"{_API}.her.her",
        f"{_OWN}.mpi_util:mpi_average",
        f"{_OWN}.her_rollout:train",
    ],
    "her.experiment.config": [f"{_OWN}.her_config"],
    "her.rollout": [f"{_OWN}.her_rollout:RolloutWorker"],
    "her.her_sampler": [f"{_OWN}.her_replay:make_sample_her_transitions"],
    "her.normalizer": [f"{_OWN}.her_normalizer"],
    "her.replay_buffer": [f"{_OWN}.her_replay:ReplayBuffer"],
    "her.util": [f"{_OWN}.her_util", f"{_OWN}.mpi_util:mpi_fork=fork_with"],
    "ppo1.pposgd_simple": [f"{_OWN}.segments:learn=ppo1_learn", *_SEGMENTS],
    "ppo2.model": [f"{_ON_POLICY}:Model=Ppo2Model"],
    "ppo2.ppo2": [f"{_ON_POLICY}:learn=ppo2_learn,Model=Ppo2Model", f"{_API}.ppo2.runner:sf01", f"{_API}.ppo2.ppo2"],
    "trpo_mpi.nosharing_cnn_policy": [f"{_OWN}.policies:CnnPolicy=SeparateCnnPolicy"],
    "trpo_mpi.trpo_mpi": [
        f"{_OWN}.segments:learn=trpo_learn,get_variables,get_trainable_variables",
        f"{_OWN}.segments:get_pi_trainable_variables,get_vf_trainable_variables",
        *_SEGMENTS,
    ],
}

_BASELINES = {path: [f"{_API}.{path}"] for path in _SAME} | _UTILITIES | _FOR_TESTS | _ALGORITHMS | OF_BASELINES
_BASELINES |= {path: [*_BASELINES[path], *sources] for path, sources in IMPORTED.items()}
# PPO1's first name.
_BASELINES |= {path.replace("ppo1", "pposgd"): own for path, own in _BASELINES.items() if path.startswith("ppo1.")}

# The branching agents and gail-tf each held a copy of Baselines, with changes.
_IN_BDQ = ("common", "logger", "bench", "deepq")
_BDQ = {path: own for path, own in _BASELINES.items() if path.startswith(_IN_BDQ) and path not in OF_BASELINES} | {
    "common.tf_util": [
        f"{_OWN}.tf_util:minimize_and_clip=minimize_branches,make_session=session_with",
        *_BASELINES["common.tf_util"],
    ],
    "deepq": [f"{_OWN}.deepq:learn", _BUFFERS, "deepq_branching"],
    "deepq.build_graph": ["deepq_branching.build_graph"],
    "deepq.models": ["deepq_branching.models", f"{_OWN}.deepq:mlp_duel"],
    "deepq.procedure_continuous_tasks": ["deepq_branching:learn_continuous_tasks,ActWrapper,load"],
}
_GAILTF = {f"baselines.{path}": own for path, own in _BASELINES.items()} | {
    **OF_GAILTF,
    "baselines.ppo1.mlp_policy": [f"{_API}.gail.mlp_policy"],
    "baselines.ppo1.pposgd_simple": [f"{_OWN}.segments:learn=gailtf_ppo1_learn", *_SEGMENTS],
    "baselines.trpo_mpi.trpo_mpi": [f"{_OWN}.segments:learn=gailtf_trpo_learn", *_SEGMENTS],
    "algo.behavior_clone": ["gail.behavior_clone"],
    "algo.ppo_mpi": ["gail.ppo_mpi"],
    "algo.trpo_mpi": ["gail.trpo_mpi", *_BASELINES["gail.trpo_mpi"][1:]],
    "common.statistics": _BASELINES["gail.statistics"],
    "common.tf_util": [*_BASELINES["common.tf_util"], f"{_OWN}.summaries:FileWriter=file_writer"],
    "dataset.mujoco": [f"{_OWN}.gailtf:Mujoco_Dset"],
    "network.adversary": ["gail.adversary"],
}

PATHS = {
    f"{package}.{path}": sources
    for package, table in {"baselines": _BASELINES, "bdq": _BDQ, "gailtf": _GAILTF}.items()
    for path, sources in table.items()
}

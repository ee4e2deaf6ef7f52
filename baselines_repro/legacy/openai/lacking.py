"""What Baselines had that is left out, and why."""

_BY_REASON = {
    "It was a script for one experiment. Use python -m baselines.run, with --alg ppo1 or --alg gail if need be.": (
        *(f"{name}.run_{task}" for name in ("ppo1", "ppo2", "trpo_mpi", "acktr") for task in ("mujoco", "atari")),
        *("a2c.run_atari", "acer.run_atari", "ppo1.run_humanoid", "ppo1.run_robotics", "ddpg.main", "gail.run_mujoco"),
        *("deepq.experiments", "her.experiment.play", "her.experiment.plot", "her.experiment.train"),
        *(f"gail.behavior_clone.{name}" for name in ("argsparser", "get_task_name", "main")),
        *("gail.dataset.mujoco_dset.test", "common.running_mean_std.profile_tf_runningmeanstd"),
    ),
    "It was inside ACER's loop. Use acer.acer.learn, or its Model.": (
        *("acer.buffer", "acer.runner", "acer.acer.Acer", "acer.acer.strip", "acer.acer.q_retrace"),
    ),
    "K-FAC is part of acktr.acktr.learn here, and not an optimiser for other graphs.": (
        *("acktr.kfac", "acktr.kfac_utils"),
    ),
    "Baselines replaced this algorithm for continuous actions with acktr.acktr.learn, which takes them too.": (
        *("acktr.acktr_cont", "acktr.value_functions", "acktr.policies.GaussianMlpPolicy"),
    ),
    "It was inside HER's loop. Use her.her.learn, which takes any of DEFAULT_PARAMS.": (
        *("her.actor_critic", "her.ddpg", "her.rollout", "her.her.train"),
        *(f"her.experiment.config.{name}" for name in ("cached_make_env", "prepare_params", "log_params")),
        *(f"her.experiment.config.configure_{name}" for name in ("her", "ddpg", "dims")),
        "her.experiment.config.simple_goal_subtract",
        *(f"her.normalizer.{name}.synchronize" for name in ("Normalizer", "IdentityNormalizer")),
    ),
    "It was a step of the constructor, which does all of that.": (
        *(f"ddpg.ddpg_learner.DDPG.setup_{part}" for part in ("target_network_updates", "param_noise", "popart")),
        *(f"ddpg.ddpg_learner.DDPG.setup_{part}" for part in ("actor_optimizer", "critic_optimizer", "stats")),
        *(f"gail.adversary.TransitionClassifier.build_{part}" for part in ("ph", "graph")),
    ),
    "Mujoco_Dset.get_next_batch deals the splits, and its rets are the returns to plot.": (
        *("gail.dataset.mujoco_dset.Dset", "gail.dataset.mujoco_dset.Mujoco_Dset.plot"),
    ),
    "The workers have a protocol of their own. Reach their environments with env_method or get_attr.": (
        "common.vec_env.subproc_vec_env.worker",
    ),
    "A batch has no window of its own. Use render(), or render('rgb_array') for all the pictures.": (
        *("common.vec_env.vec_env.VecEnv.get_viewer", "common.vec_env.shmem_vec_env.ShmemVecEnv.get_images"),
    ),
    "It was a few calls of statsmodels or of Azure's library. Make those yourself.": (
        *("common.plot_util.regression_analysis", "common.azure_utils"),
    ),
    "It is there, but its one argument has another name. Give that by position.": (
        *(f"common.atari_wrappers.{name}.step" for name in ("NoopResetEnv", "FireResetEnv")),
        *("common.wrappers.TimeLimit.step", "common.retro_wrappers.Rgb2gray.observation"),
        "common.distributions.MultiCategoricalPdType.pdfromlatent",
    ),
}

LACKING = {
    f"{package}.{path}": reason
    for package in ("baselines", "gailtf.baselines")
    for reason, paths in _BY_REASON.items()
    for path in paths
}

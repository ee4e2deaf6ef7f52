"""What Baselines had that is left out, and why."""

_BY_REASON = {
    "It was for trying out its own module. Call that module's classes.": (
        *("gail.dataset.mujoco_dset.test", "common.running_mean_std.profile_tf_runningmeanstd"),
    ),
    "It needed gym-retro, or models on a server that has closed. Use deepq.experiments.run_atari.": (
        *(f"deepq.experiments.{name}" for name in ("run_retro", "enjoy_retro", "atari.download_model")),
    ),
    "It plotted the policies of one study. Score each policy with gail.run_mujoco --task evaluate.": (
        "gail.gail-eval",
    ),
    "It was a hand-written controller for one task. Record obs, acs and info in an .npz, and give that as demo_file.": (
        "her.experiment.data_generation",
    ),
    "It was inside ACER's loop. Use acer.acer.learn, or its Model.": (
        *("acer.buffer", "acer.runner", "acer.acer.Acer", "acer.acer.strip", "acer.acer.q_retrace"),
    ),
    "It was a part of the optimiser's step. Use compute_and_apply_stats and apply_gradients, or minimize.": (
        *(f"acktr.kfac.KfacOptimizer.{name}" for name in ("getFactors", "getStats", "getKfacPrecondUpdates")),
        *("acktr.kfac.KFAC_OPS", "acktr.kfac.KFAC_DEBUG"),
        *(f"acktr.kfac.KfacOptimizer.{verb}StatsEigen" for verb in ("get", "compute", "apply")),
        "acktr.kfac.KfacOptimizer.apply_gradients_kfac",
    ),
    "It was a step of recompute_stats, which does all of that.": (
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

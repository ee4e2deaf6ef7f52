"""Where each example script is served from. `python -m` calls the `main` that its first source names."""

_OWN = "baselines_repro.legacy.examples"

# An algorithm and a kind of task, for which both libraries had a script.
_RUNS = (
    *((algorithm, "atari") for algorithm in ("a2c", "acer", "acktr", "ppo1", "ppo2", "trpo_mpi")),
    *((algorithm, "mujoco") for algorithm in ("ppo1", "ppo2", "trpo_mpi")),
    ("ppo1", "robotics"),
)
_EXPERIMENTS = ("train_mountaincar", "enjoy_cartpole", "enjoy_mountaincar", "run_atari")


def _runs(module: str, *more: tuple[str, str]) -> dict[str, list[str]]:
    return {
        f"{algorithm}.run_{task}": [f"{_OWN}.{module}:train={algorithm}_{task},main={algorithm}_{task}_main"]
        for algorithm, task in (*_RUNS, *more)
    }


OF_BASELINES = _runs("on_policy", ("acktr", "mujoco"), ("ppo1", "humanoid")) | {
    "ddpg.main": [f"{_OWN}.ddpg:main,run,parse_args"],
    **{
        f"deepq.experiments.{name}": [f"{_OWN}.deepq:main={name}"]
        for name in (*_EXPERIMENTS, "train_pong", "enjoy_pong")
    },
    "deepq.experiments.train_cartpole": [f"{_OWN}.deepq:main=train_cartpole,callback=is_solved"],
    "deepq.experiments.custom_cartpole": [f"{_OWN}.deepq:main=custom_cartpole,model=cartpole_model"],
    "deepq.experiments.atari.model": [f"{_OWN}.deepq_atari:model,dueling_model"],
    "deepq.experiments.atari.train": [f"{_OWN}.deepq_atari:main=train,make_env"],
    "deepq.experiments.atari.enjoy": [f"{_OWN}.deepq_atari:main=enjoy,play"],
    "deepq.experiments.atari.wang2015_eval": [f"{_OWN}.deepq_atari:main=evaluate,wang2015_eval"],
    "gail.run_mujoco": [f"{_OWN}.gail:main,argsparser,get_task_name,train,runner,traj_1_generator"],
    "gail.behavior_clone": [
        f"{_OWN}.gail:main=clone,argsparser=cloning_arguments,get_task_name=cloning_name",
        "baselines_repro.gail.behavior_clone",
    ],
    "her.experiment.train": [f"{_OWN}.her:main,launch,train", "baselines_repro.legacy.openai.mpi_util:mpi_average"],
    "her.experiment.play": [f"{_OWN}.her:main=play"],
    "her.experiment.plot": [f"{_OWN}.her_plot:main,smooth_reward_curve,load_results,pad"],
}
OF_BASELINES["ppo1.run_humanoid"].append(f"{_OWN}.on_policy:RewScale")

OF_GAILTF = {
    "baselines.ppo1.run_mujoco": [f"{_OWN}.gailtf:main=ppo_expert,train=ppo_expert"],
    "baselines.trpo_mpi.run_mujoco": [f"{_OWN}.gailtf:main=trpo_expert,train=trpo_expert"],
}

OF_STABLE_BASELINES = _runs("stable") | {
    "ddpg.main": [f"{_OWN}.ddpg:main=stable_main,run=stable_run,parse_args=stable_parse_args"],
    # Its first releases still had these two.
    **{path: OF_BASELINES[path] for path in ("acktr.run_mujoco", "ppo1.run_humanoid")},
    **{f"deepq.experiments.{name}": [f"{_OWN}.stable:main={name}"] for name in _EXPERIMENTS},
    "deepq.experiments.train_cartpole": [f"{_OWN}.stable:main=train_cartpole,callback=is_unsolved"],
    "ppo1.experiments.train_cartpole": [f"{_OWN}.stable:main=ppo1_cartpole"],
}

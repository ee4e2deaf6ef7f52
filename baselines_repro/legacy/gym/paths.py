"""Where each old path is served from. `finder` explains the notation."""

_OWN = "baselines_repro.legacy.gym"

# An old module of tasks -> its classes.
_TASKS = {
    "classic_control": {
        "cartpole": "CartPoleEnv",
        "mountain_car": "MountainCarEnv",
        "continuous_mountain_car": "Continuous_MountainCarEnv",
        "pendulum": "PendulumEnv",
        "acrobot": "AcrobotEnv",
    },
    "box2d": {
        "lunar_lander": "LunarLander,LunarLanderContinuous",
        "bipedal_walker": "BipedalWalker,BipedalWalkerHardcore",
        "car_racing": "CarRacing",
    },
    "toy_text": {
        "frozen_lake": "FrozenLakeEnv",
        "taxi": "TaxiEnv",
        "cliffwalking": "CliffWalkingEnv",
        "blackjack": "BlackjackEnv",
    },
}
MUJOCO_TASKS = {
    "ant": "Ant",
    "half_cheetah": "HalfCheetah",
    "hopper": "Hopper",
    "humanoid": "Humanoid",
    "humanoidstandup": "HumanoidStandup",
    "inverted_double_pendulum": "InvertedDoublePendulum",
    "inverted_pendulum": "InvertedPendulum",
    "pusher": "Pusher",
    "reacher": "Reacher",
    "swimmer": "Swimmer",
    "walker2d": "Walker2d",
}
# A module of `gym.envs.robotics` -> its classes, and the module of gymnasium-robotics with its other names.
_ROBOTS = {
    "robot_env": ("RobotEnv", "robot_env"),
    "fetch_env": ("FetchEnv", "fetch.fetch_env"),
    **{
        f"fetch.{module}": (f"Fetch{module.title().replace('_', '')}Env", f"fetch.{module}")
        for module in ("reach", "push", "slide", "pick_and_place")
    },
    "hand_env": ("HandEnv", "shadow_dexterous_hand.hand_env"),
    "hand.reach": ("HandReachEnv", "shadow_dexterous_hand.reach"),
    **{
        f"hand.{module}": (
            ",".join(f"{name}{kind}Env" for name in ("Manipulate", "HandBlock", "HandEgg", "HandPen")),
            f"shadow_dexterous_hand.{module}",
        )
        for module, kind in (("manipulate", ""), ("manipulate_touch_sensors", "TouchSensors"))
    },
}
_SPACES = ("box", "dict", "dict_space", "discrete", "multi_binary", "multi_discrete", "space", "tuple", "tuple_space")
_WRAPPERS = (
    *("clip_action", "dict", "filter_observation", "flatten_observation", "frame_skipping", "frame_stack"),
    *("gray_scale_observation", "record_episode_statistics", "rescale_action", "resize_observation", "time_limit"),
    *("transform_observation", "transform_reward"),
)
_CORE = f"{_OWN}.core:Env,GoalEnv,Wrapper,ObservationWrapper,RewardWrapper,ActionWrapper"

PATHS = {
    "gym": [
        *(_CORE, f"{_OWN}.core:__version__", f"{_OWN}.spaces:Space"),
        *(f"{_OWN}.registration:make,spec,register", f"{_OWN}.logger:undo_logger_setup"),
    ],
    **{path: [f"{_OWN}.atari_py"] for path in ("atari_py", "atari_py.ale_python_interface", "atari_py.games")},
    "gym.version": [f"{_OWN}.core:VERSION=__version__"],
    "gym.core": [_CORE, f"{_OWN}.spaces:Space"],
    "gym.configuration": [f"{_OWN}.logger:undo_logger_setup"],
    "gym.error": [f"{_OWN}.error"],
    "gym.logger": [f"{_OWN}.logger"],
    "gym.spaces": [f"{_OWN}.spaces", f"{_OWN}.prng:seed,np_random"],
    **{f"gym.spaces.{module}": [f"{_OWN}.spaces"] for module in (*_SPACES, "utils")},
    "gym.spaces.prng": [f"{_OWN}.prng"],
    "gym.utils": ["gymnasium.utils:EzPickle", "gymnasium.utils.colorize:colorize"],
    "gym.utils.colorize": ["gymnasium.utils.colorize"],
    "gym.utils.ezpickle": ["gymnasium.utils:EzPickle"],
    "gym.utils.seeding": [f"{_OWN}.seeding"],
    "gym.envs": [f"{_OWN}.registration:make,spec,register,registry"],
    "gym.envs.registration": [f"{_OWN}.registration"],
    **{f"gym.envs.{family}": [f"{_OWN}.tasks:{','.join(modules.values())}"] for family, modules in _TASKS.items()},
    **{
        f"gym.envs.{family}.{module}": [f"{_OWN}.tasks:{classes}", f"gymnasium.envs.{family}.{module}"]
        for family, modules in _TASKS.items()
        for module, classes in modules.items()
    },
    "gym.envs.toy_text.discrete": [f"{_OWN}.tasks:DiscreteEnv,categorical_sample"],
    "gym.envs.atari": [f"{_OWN}.atari"],
    "gym.envs.atari.atari_env": [f"{_OWN}.atari"],
    "gym.envs.mujoco": [f"{_OWN}.mujoco:MujocoEnv,{','.join(f'{name}Env' for name in MUJOCO_TASKS.values())}"],
    "gym.envs.mujoco.mujoco_env": [f"{_OWN}.mujoco:MujocoEnv,convert_observation_to_space,DEFAULT_SIZE"],
    **{
        f"gym.envs.mujoco.{module}{version}": [f"{_OWN}.mujoco:{name}Env"]
        for module, name in MUJOCO_TASKS.items()
        for version in ("", "_v3")
    },
    "gym.envs.robotics": [f"{_OWN}.robotics:{classes}" for classes, _ in _ROBOTS.values()],
    **{
        f"gym.envs.robotics.{module}": [f"{_OWN}.robotics:{classes}", f"gymnasium_robotics.envs.{todays}"]
        for module, (classes, todays) in _ROBOTS.items()
    },
    "gym.envs.robotics.rotations": ["gymnasium_robotics.utils.rotations"],
    "gym.envs.robotics.utils": ["gymnasium_robotics.utils.mujoco_py_utils"],
    "gym.envs.classic_control.rendering": [f"{_OWN}.rendering"],
    "gym.wrappers": [f"{_OWN}.wrappers", f"{_OWN}.monitor:Monitor"],
    **{f"gym.wrappers.{module}": [f"{_OWN}.wrappers"] for module in _WRAPPERS},
    **{f"gym.{module}": [f"{_OWN}.monitor"] for module in ("wrappers.monitor", "wrappers.monitoring", "monitoring")},
    **{f"gym.{home}.video_recorder": [f"{_OWN}.video_recorder"] for home in ("wrappers.monitoring", "monitoring")},
}

# Scripts look for the stock models in the `assets` beside these modules.
FILES = {
    **dict.fromkeys(["gym.envs.mujoco", "gym.envs.mujoco.mujoco_env"], "gymnasium/envs/mujoco/mujoco_env.py"),
    **dict.fromkeys(["gym.envs.robotics", "gym.envs.robotics.robot_env"], "gymnasium_robotics/envs/robot_env.py"),
}

_SCOREBOARD = "OpenAI's scoreboard closed in 2017. Remove the call."
LACKING = {
    **dict.fromkeys(["gym.upload", "gym.scoreboard", "gym.benchmarks", "gym.benchmark_spec"], _SCOREBOARD),
    **dict.fromkeys(["gym.envs.algorithmic", "gym.envs.board_game"], "Gymnasium dropped these tasks."),
    "gym.vector": "Use DummyVecEnv or SubprocVecEnv from baselines.common.vec_env.",
    "gym.utils.play": "Use gymnasium.utils.play.",
    "gym.wrappers.AtariPreprocessing": "Use make_atari and wrap_deepmind from baselines.common.atari_wrappers.",
}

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
_SPACES = ("box", "dict", "dict_space", "discrete", "multi_binary", "multi_discrete", "space", "tuple", "tuple_space")
_CORE = f"{_OWN}.core:Env,GoalEnv,Wrapper,ObservationWrapper,RewardWrapper,ActionWrapper"

PATHS = {
    "gym": [
        *(_CORE, f"{_OWN}.core:__version__", f"{_OWN}.spaces:Space"),
        *(f"{_OWN}.registration:make,spec,register", f"{_OWN}.logger:undo_logger_setup"),
    ],
    "gym.version": [f"{_OWN}.core:VERSION=__version__"],
    "gym.core": [_CORE, f"{_OWN}.spaces:Space"],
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
    "gym.envs.mujoco.mujoco_env": [f"{_OWN}.mujoco:MujocoEnv,convert_observation_to_space"],
    **{
        f"gym.envs.mujoco.{module}{version}": [f"{_OWN}.mujoco:{name}Env"]
        for module, name in MUJOCO_TASKS.items()
        for version in ("", "_v3")
    },
    "gym.wrappers": [f"{_OWN}.time_limit:TimeLimit"],
    "gym.wrappers.time_limit": [f"{_OWN}.time_limit:TimeLimit"],
}

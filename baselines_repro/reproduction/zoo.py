"""A job that trains one of Stable Baselines' classes, as its zoo did. It keeps no checkpoint, so it starts afresh."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from baselines_repro import logger, stable_api
from baselines_repro.commands.console import import_tensorflow
from baselines_repro.core import originals
from baselines_repro.core import settings as check
from baselines_repro.core.acting.noise import parse_noise
from baselines_repro.core.errors import UsageError
from baselines_repro.core.schedules import parse_schedule


@originals.applied()
def train(plan: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Its settings are the class's arguments, and `policy`, `n_envs` and `normalize`."""
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    import_tensorflow()
    from baselines_repro.stable_api.common.cmd_util import make_vec_env
    from baselines_repro.stable_api.common.vec_env import VecNormalize

    settings = {"policy": "MlpPolicy", "n_envs": 1, "normalize": False, **plan["settings"]}
    arguments = {name: None if value == "None" else parse_schedule(value) for name, value in settings.items()}
    algorithm = getattr(stable_api, plan["alg"])
    check.refuse_unknown(settings, [*inspect.signature(algorithm).parameters, "n_envs", "normalize"], plan["alg"])
    logger.configure(folder)
    count = check.count("n_envs", arguments.pop("n_envs"))
    env = make_vec_env(plan["env"], count, plan["seed"], monitor_dir=folder)
    if check.switch("normalize", arguments.pop("normalize")):
        env = VecNormalize(env)
    if noise := arguments.get("action_noise"):
        try:
            arguments["action_noise"] = parse_noise(str(noise), env.action_space.shape or ())
        except ValueError:
            raise UsageError(f"action_noise is written as normal_0.1 or ou_0.5, not {noise!r}.") from None
    model = algorithm(env=env, seed=plan["seed"], **arguments)
    model.learn(plan["timesteps"]).save(folder / "policy.zip")
    env.close()
    return {"settings": settings}

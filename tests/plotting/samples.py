"""Small run folders for tests."""

import json


def write_monitor(path, episodes, env_id="CartPole-v0"):
    """Write (return, length) pairs as the original's Monitor does."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{reward},{length},{index}.123456\r\n" for index, (reward, length) in enumerate(episodes))
    path.write_bytes(f"# {json.dumps({'t_start': 1798194828.16, 'env_id': env_id})} \nr,l,t\r\n{rows}".encode())


def write_run(folder, *environments, env_id="CartPole-v0", **config):
    """Write a monitor file for each list of episodes, and config.json if there is anything to put in it."""
    folder.mkdir(parents=True, exist_ok=True)
    for rank, episodes in enumerate(environments):
        write_monitor(folder / f"{rank}.0.monitor.csv", episodes, env_id)
    if config:
        (folder / "config.json").write_text(json.dumps(config))
    return folder

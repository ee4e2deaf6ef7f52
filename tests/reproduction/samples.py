"""Small suites, and records of jobs that never ran."""

from pathlib import Path

from baselines_repro.reproduction.suite_files import load_suite

DEFAULTS = """
[defaults]
env = "CartPole-v1"
alg = "ppo2"
timesteps = 256
random = 20
published = { mean = 420, source = "a table" }
"""


def suite_of(*rows, head=""):
    """Also left as mine.toml."""
    Path("mine.toml").write_text(head + DEFAULTS + "".join(f"[[rows]]\n{row}\n" for row in rows), encoding="utf-8")
    return load_suite("mine.toml")


def result(seed, score):
    times = {"seconds": 2.0, "cpu_seconds": 1.0, "finished": "2020-01-01"}
    return {"seed": seed, "score": score, "curve": [None, score], **times, "machine": "m", "versions": {"numpy": "2"}}


def records(row, scores):
    """A score that is text is a failure."""
    return [
        {"row": row.name, "seed": seed, "timesteps": row.timesteps}
        | ({"failure": score} if isinstance(score, str) else result(seed, score))
        for seed, score in enumerate(scores)
    ]

"""Tune PPO2 on CartPole, giving up early on trials that evaluate badly: `python tune_with_optuna.py [TRIALS]`."""

import sys
from typing import Any

import optuna

from baselines_repro import PPO2, Evaluation, Score

TASK, STEPS, EVALUATIONS, EPISODES = "CartPole-v1", 20_480, 5, 5


def objective(trial: optuna.Trial) -> float:
    settings: dict[str, Any] = {
        "learning_rate": trial.suggest_float("learning_rate", 1e-5, 1e-2, log=True),
        "n_steps": trial.suggest_categorical("n_steps", [64, 128, 256]),
        "gamma": trial.suggest_float("gamma", 0.9, 0.999),
    }

    def report(score: Score) -> None:
        trial.report(score.mean_return, score.steps)
        if trial.should_prune():
            raise optuna.TrialPruned

    folder = f"tuning/{trial.study.study_name}/trial{trial.number}"
    with Evaluation(TASK, STEPS // EVALUATIONS, EPISODES, folder=folder, callback=report) as evaluation:
        PPO2("MlpPolicy", TASK, seed=0, **settings).learn(STEPS)
    trial.set_user_attr("policy", str(evaluation.best_path))
    return max(score.mean_return for score in evaluation.scores)


def main(trials: int = 20) -> optuna.Study:
    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(n_startup_trials=2)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, n_trials=trials)
    print(f"{study.best_params} scored {study.best_value:.0f}. Its policy is {study.best_trial.user_attrs['policy']}")
    return study


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""What Optuna had before release 3, which tuning scripts import even when they do not tune."""

import sys
from types import ModuleType
from typing import Any, NoReturn

from baselines_repro.core.errors import UsageError


class SkoptSampler:
    """Optuna has removed it. It can be imported, so that the other samplers can be used."""

    def __new__(cls, *args: object, **kwargs: object) -> NoReturn:
        raise UsageError(
            "Today's Optuna has no SkoptSampler. Choose another sampler, or install the last release that has it: "
            'pip install "optuna==3.5.1" scikit-optimize'
        )


def _add_module(parent: ModuleType, name: str, **names: object) -> None:
    module = sys.modules[f"{parent.__name__}.{name}"] = ModuleType(f"{parent.__name__}.{name}")
    vars(module).update(names)
    setattr(parent, name, module)


def restore(optuna: Any) -> None:
    if int(optuna.__version__.partition(".")[0]) < 4:  # The user has installed one of its time.
        return
    trials = {name: getattr(optuna.trial, name) for name in ("FrozenTrial", "TrialState")}
    studies = {name: getattr(optuna.study, name) for name in ("StudyDirection", "StudySummary")}
    _add_module(optuna, "structs", TrialPruned=optuna.TrialPruned, **trials, **studies)
    _add_module(optuna.integration, "skopt", SkoptSampler=SkoptSampler)
    optuna.integration.SkoptSampler = SkoptSampler
    should_prune = optuna.Trial.should_prune
    optuna.Trial.should_prune = lambda trial, step=None: should_prune(trial)  # It was the step last reported.

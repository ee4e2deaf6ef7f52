"""List the commands: `python -m baselines_repro`."""

from collections.abc import Sequence

from baselines_repro.commands.console import run_command
from baselines_repro.core import registry
from baselines_repro.core.errors import UsageError, suggestion

_OWN = {
    "run": "Train a policy. With --alg NAME --help, list that algorithm's settings.",
    "evaluate": "Score a saved policy, or film it.",
    "plot": "Draw the learning curves of runs.",
    "compare": "Say whether one setting is better than another, over seeds.",
    "reproduce": "Rerun a published table, and say whether it holds.",
    "convert": "Write an old model in our format, or export to ONNX, Stable-Baselines3 or Minari.",
    "legacy": "Run a script for Baselines or Stable Baselines unchanged.",
    "modes": "Draw, score or refit the contact modes of a MOAC policy.",
}
COMMANDS = {f"{__package__}.{name}": text for name, text in _OWN.items()} | registry.OTHER_COMMANDS


def main(args: Sequence[str]) -> None:
    if args and args[0] not in ("-h", "--help"):
        modules = [module for module in COMMANDS if args[0] in (module, module.rpartition(".")[2])]
        hint = f"Write python -m {modules[0]}" if modules else suggestion(args[0], COMMANDS)
        raise UsageError(f"Each command is a module of its own, and this one only lists them. {hint}")
    width = max(map(len, COMMANDS))
    for module, text in COMMANDS.items():
        print(f"python -m {module:{width}}  {text}")
    print("\nEach command lists its flags with --help.")


if __name__ == "__main__":
    run_command(main)

"""usage: python -m baselines_repro.legacy [--ours] (SCRIPT | -m MODULE | -c CODE) [ARGS ...]
       python -m baselines_repro.legacy [--ours] --check (PATH [PATH ...] | -m MODULE)

Runs a program from 2017 to 2020 as `python` would, with baselines, stable_baselines, bdq, gailtf, the old gym,
mujoco_py, atari_py and TensorFlow 1 there to import. So has every Python that it starts. In a notebook, begin with
`import baselines_repro.legacy` instead. If the project has its own copy of one of those packages, the copy runs.

  SCRIPT        a file, or a folder with a __main__.py
  -m MODULE     a module, such as baselines.run or pytest
  -c CODE       a line of code
  --check PATH  run nothing, but list the modules, names and task ids that a script, notebook or folder would miss
  --ours        use our packages even where the project has its own copy
"""

import ast
import builtins
import functools
import importlib
import importlib.machinery
import os
import runpy
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any, NoReturn

from baselines_repro.core.aborting import abort_for_exit
from baselines_repro.core.launch import launched_size
from baselines_repro.legacy import advice, finder, project
from baselines_repro.legacy.callers import OUR_HOME

_OWN_FILES = ("__main__.py", "command.py", "activation.py", "libraries/old_python.py", "libraries/replacing.py")
_HIDDEN_FILES = {
    *(f"<frozen {module}>" for module in ("runpy", "importlib._bootstrap", "importlib._bootstrap_external")),
    *(runpy.__file__, ast.__file__),
    *(str(Path(__file__).parent / name) for name in _OWN_FILES),
}


def main() -> None:
    if sys.argv[1:2] == ["--ours"]:
        os.environ[finder.USE_OURS] = "1"
        del sys.argv[1]
    match sys.argv[1:]:
        case ["-h" | "--help", *_]:
            print(__doc__, end="")
        case []:
            _refuse("name a script to run.")
        case ["-m" | "-c" | "--check" as option]:
            _refuse(f"{option} needs something after it.")
        case ["--check", "-m", module]:
            sys.exit(_checker().report_on_module(module))
        case ["--check", *paths]:
            _check([Path(path) for path in paths])
        case ["-m", module, *arguments]:
            _run(["-m", *arguments], None, lambda _: runpy._run_module_as_main(module))  # type: ignore[attr-defined]
        case ["-c", code, *arguments]:
            _run(["-c", *arguments], "", lambda names: exec(code, names))
        case [option, *_] if option.startswith("-"):
            _refuse(f"there is no option {option}. Python's own go first, as in: python -u -m baselines_repro.legacy")
        case arguments:
            _run_path(Path(arguments[0]).absolute(), arguments)


def _refuse(reason: str) -> NoReturn:
    usage = str(__doc__).partition("\n\n")[0]
    print(f"{usage}\nerror: {reason}", file=sys.stderr)
    sys.exit(2)


def _check(paths: list[Path]) -> None:
    if absent := [str(path) for path in paths if not path.exists()]:
        _refuse(f"there is no {', '.join(absent)}.")
    sys.exit(_checker().report(paths))


def _checker() -> ModuleType:
    """From here on nothing of the project's can be imported, even by a library, so that none of it runs."""
    checker = importlib.import_module("baselines_repro.legacy.check")
    _set_first_folder(str(OUR_HOME))
    sys.path.sort(key=set(project.users_entries()).__contains__)  # PYTHONPATH's folders go last.
    project.set_folder(Path(Path.cwd().anchor))
    finder.Finder.uses_copies = False
    return checker


def _run_path(path: Path, argv: list[str]) -> None:
    script = path / "__main__.py" if path.is_dir() else path
    if not script.exists():
        _refuse(f"there is no file {script}. For a module, use -m.")
    if script.suffix == ".ipynb":
        _refuse("open a notebook as usual, and begin it with `import baselines_repro.legacy`.")
    try:
        source = script.read_bytes()
    except OSError as error:
        _refuse(f"cannot read {script}: {error.strerror}.")

    def execute(names: dict[str, Any]) -> None:
        loader = importlib.machinery.SourceFileLoader("__main__", str(script))
        names.update(__file__=str(script), __cached__=None, __loader__=loader)
        exec(loader.source_to_code(source, str(script)), names)

    _run(argv, str(script.resolve().parent), execute)


def _set_first_folder(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _run(argv: list[str], folder: str | None, execute: Callable[[dict[str, Any]], object]) -> None:
    """The program stays `__main__` for good, since exit handlers and threads may still pickle its classes."""
    sys.argv[:] = argv
    if folder is not None:
        _set_first_folder(folder)
    project.set_folder(Path(folder or ""))
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program).update(__builtins__=builtins, __annotations__={})
    sys.excepthook = functools.partial(_report_and_end, sys.excepthook)
    try:
        execute(vars(program))
    except SystemExit as request:
        if request.code and "mpi4py.MPI" in sys.modules and launched_size() > 1:
            abort_for_exit(request.code)
        raise


def _report_and_end(report: Any, kind: type, error: BaseException, trace: TracebackType | None) -> None:
    trace = _trimmed(trace)
    if type(error) is ModuleNotFoundError and error.name and "." not in error.name:
        error.add_note(advice.for_module(error.name))
    report(kind, error.with_traceback(trace), trace)
    # A rank that has not started MPI cannot abort, and MPICH ends the others only if it dies of a signal.
    if int(os.getenv("PMI_SIZE", "1")) > 1 and "mpi4py.MPI" not in sys.modules:
        sys.stdout.flush()
        time.sleep(0.2)  # For mpirun to pass on what was just written.
        os.kill(os.getpid(), signal.SIGKILL)


def _trimmed(trace: TracebackType | None) -> TracebackType | None:
    kept = []
    while trace:
        if trace.tb_frame.f_code.co_filename not in _HIDDEN_FILES:
            kept.append(trace)
        trace = trace.tb_next
    for step in reversed(kept):
        step.tb_next, trace = trace, step
    return trace

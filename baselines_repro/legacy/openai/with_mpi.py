"""Running a test on several ranks."""

import base64
import functools
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle

__all__ = ["with_mpi"]

_Test = Callable[..., Any]


def with_mpi(nproc: int = 2, timeout: float = 30, skip_if_no_mpi: bool = True) -> Callable[[_Test], _Test]:
    """A decorator. mpi4py comes with this package, so `skip_if_no_mpi` never has cause to skip."""

    def decorate(test: _Test) -> _Test:
        @functools.wraps(test)
        def on_ranks(*args: Any, **kwargs: Any) -> None:
            call = base64.b64encode(cloudpickle.dumps(functools.partial(test, *args, **kwargs))).decode()
            # Through mpi4py, a rank that fails ends the job. With this path, it finds the test's own modules.
            rank = [sys.executable, "-m", "mpi4py", "-m", __name__, call, *sys.path]
            subprocess.run(["mpiexec", "-n", str(nproc), *rank], check=True, timeout=timeout)

        return on_ranks

    return decorate


if __name__ == "__main__":
    sys.path[:0] = sys.argv[2:]
    cloudpickle.loads(base64.b64decode(sys.argv[1]))()

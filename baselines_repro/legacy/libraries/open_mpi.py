"""Scripts that start `mpirun` were written for Open MPI's, and the one that comes with this package is MPICH's."""

import filecmp
import functools
import os
import shutil
from pathlib import Path
from typing import Any

# MPICH refuses these options, and allows what they ask for without them.
_PERMISSIONS = frozenset({"--allow-run-as-root", "-allow-run-as-root", "--oversubscribe", "-oversubscribe"})


def _is_mpichs(program: object) -> bool:
    if not (isinstance(program, str | os.PathLike) and Path(program).name in ("mpirun", "mpiexec")):
        return False
    found = shutil.which(program)
    hydra = found and Path(found).with_name("mpiexec.hydra")
    return bool(found and hydra and hydra.exists() and filecmp.cmp(found, hydra))


def accept_options(subprocess: Any) -> None:
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_without_permissions(self: Any, args: Any, *more: Any, **options: Any) -> None:
        if isinstance(args, list | tuple) and args and _is_mpichs(args[0]):
            args = [word for word in args if word not in _PERMISSIONS]
        start(self, args, *more, **options)

    subprocess.Popen.__init__ = start_without_permissions

"""What every command does at its edges: keeping libraries quiet, and turning bad input into one message."""

import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from baselines_repro.core.errors import UsageError


def run_command(main: Callable[[Sequence[str]], object]) -> NoReturn:
    """Call `main` with the command line and exit; bad input ends in its message and status 2, with no traceback."""
    try:
        main(sys.argv[1:])
    except (UsageError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)

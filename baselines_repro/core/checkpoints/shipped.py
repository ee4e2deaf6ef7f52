"""The trained policies that come with the package, which go by names such as `trained:hopper`."""

from pathlib import Path

from baselines_repro.core.checkpoints.archive import Location
from baselines_repro.core.errors import UsageError

_PREFIX = "trained:"
_FOLDER = Path(__file__).parents[2] / "trained"


def shipped_policies() -> dict[str, Path]:
    return {_PREFIX + path.stem: path for path in sorted(_FOLDER.glob("*.zip"))}


def located(source: Location) -> Location:
    """The file of a policy that is named so, and any other source as it is."""
    name = str(source).lower()
    if not name.startswith(_PREFIX):
        return source
    if name not in (policies := shipped_policies()):
        raise UsageError(f"No policy called {source} comes with the package. Choose from {', '.join(policies)}.")
    return policies[name]

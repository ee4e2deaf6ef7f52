"""The exceptions that scripts raise and catch as `gym.error`."""

from baselines_repro.core.errors import UsageError


class Error(Exception):
    """The base of all the others."""


class Unregistered(Error, UsageError):
    """Nothing has that id."""


class UnregisteredEnv(Unregistered):
    """No task has that id."""


class DeprecatedEnv(Error):
    """Only another version of the task exists. Never raised here, where a successor stands in."""


class DependencyNotInstalled(Error):
    """A task needs a package that is missing."""


class UnsupportedMode(Error):
    """A task cannot render that way."""


class ResetNeeded(Error):
    """An episode was stepped after its end."""


class ResetNotAllowed(Error):
    """An episode was reset before its end."""


class InvalidAction(Error):
    """An action is outside the action space."""


class InvalidFrame(Error):
    """A frame does not fit its video."""


class DoubleWrapperError(Error):
    """An environment is in the same wrapper twice."""

"""The release that is offered, which scripts compare with the one that they need."""

__version__ = "2.10.2"

"""The errors that users see. A message names the cause and the remedy, and never quotes report text."""


class CaseScopeError(Exception):
    """A refusal whose message is fit to show as it is."""


class InputError(CaseScopeError):
    """Reports, texts or settings that cannot be used."""


class ModelError(CaseScopeError):
    """A model that cannot be opened, or cannot do what was asked."""


class DeviceError(CaseScopeError):
    """The GPU is missing or has failed. The same work can be done on the CPU."""


class WorkspaceError(CaseScopeError):
    """A workspace that cannot be opened or written."""


class OutputError(CaseScopeError):
    """A result that cannot be written."""

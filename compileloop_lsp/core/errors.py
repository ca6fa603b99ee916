"""Every error that we raise on purpose. Each message names the cause and the remedy."""


class CompileLoopError(Exception):
    """Base of all CompileLoop errors."""


class SettingsError(CompileLoopError):
    """A flag, an editor setting or a settings file is wrong."""


class InfrastructureError(CompileLoopError):
    """The build or one of our helpers cannot run. Never a reason to change code."""


class ModelError(CompileLoopError):
    """The model cannot be reached, or refuses the request."""


class RecordError(CompileLoopError):
    """A stored run cannot be read."""


class PatchError(CompileLoopError):
    """A patch does not fit the text that it is applied to."""


class Unrepairable(CompileLoopError):
    """A proposer found that no change to code can mend the problem, as with a flaky test."""

"""The faults that the command line reports as one line, without a traceback."""


class InputError(ValueError):
    """A file, option or request that cannot be used. The message names the cause."""


class DivergenceError(RuntimeError):
    """A loss term stopped being finite."""

"""The one error that pcabench raises on purpose."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the fix."""

"""The one error that is the user's to fix."""


class InputError(ValueError):
    """A file, value or option cannot be used. The message names it, the requirement and the fix."""

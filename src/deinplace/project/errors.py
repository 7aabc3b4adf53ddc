"""The errors that are told to the user in one line."""


class InputError(Exception):
    """Something that the user gave us cannot be used. The message names the cause."""

"""The one error that means "the input is wrong", as opposed to "the program is"."""


class InputError(ValueError):
    """Wrong input. The message names the cause and the cure; the command line exits with 2."""

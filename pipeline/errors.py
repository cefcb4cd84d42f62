"""Errors that a user can act on. Each names its cause in one line and carries its exit code."""


class GradeboxError(Exception):
    exit_code = 1


class ConfigError(GradeboxError):
    """An option or the config file is faulty."""

    exit_code = 2


class PackError(GradeboxError):
    """An exam pack is faulty."""

    exit_code = 3


class ScanError(GradeboxError):
    """A file is not a whole, readable scan within the limits."""

    exit_code = 4


class LimitError(ScanError):
    """A scan is beyond a limit, so waiting for the rest of it cannot help."""


class MissingLibraryError(GradeboxError):
    """A system library or program is not installed."""

    exit_code = 5

    def __init__(self, what: str, package: str) -> None:
        super().__init__(what, package)

    def __str__(self) -> str:
        return "{} is not installed. Install it with: sudo apt-get install {}".format(*self.args)


class DataError(GradeboxError):
    """The data folder cannot be used."""

    exit_code = 6

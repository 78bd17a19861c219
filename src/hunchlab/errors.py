"""The errors that a user can cause and fix."""


class HunchlabError(Exception):
    """An expected failure, whose message names the cause and the fix."""


class StudyError(HunchlabError):
    """A study file that cannot be used."""


class TableError(HunchlabError):
    """A table that cannot be read without guessing."""

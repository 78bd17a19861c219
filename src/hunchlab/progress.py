"""How long work reports its progress: by calling `progress(done, total)`."""

from collections.abc import Callable

Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """The default, which reports to nobody."""

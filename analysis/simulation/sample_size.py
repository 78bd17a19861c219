"""The search for the smallest sample that is enough."""

from collections.abc import Callable

FIRST_GUESS = 16
# A few hundred simulations cannot tell closer sizes apart.
RESOLUTION = 0.03


def smallest_size(is_enough: Callable[[int], bool], step: int, most: int) -> int | None:
    """A multiple of `step`, found by doubling and then halving. None if `most` is not enough."""
    top = max(most // step, 2)
    low, high = 1, min(max(FIRST_GUESS // step, 2), top)  # One person a group has no variance.
    while not is_enough(high * step):
        if high == top:
            return None
        low, high = high, min(2 * high, top)
    while high - low > max(1, RESOLUTION * high):
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle * step) else (middle, high)
    return high * step

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from queue import Empty, SimpleQueue

import pytest

from hunchlab.webapp.store.turns import AT_ONCE, Load, Turns


def hold(stack, turns, count):
    for _ in range(count):
        stack.enter_context(turns.taking())


def test_a_busy_process_lets_threads_in_one_by_one_in_order_of_arrival():
    asked, entered = threading.Semaphore(0), SimpleQueue()
    turns = Turns(lambda: asked.release() or True, wait_s=60)

    def enter(number):
        with turns.taking():
            entered.put(number)

    with ThreadPoolExecutor(10) as threads, ExitStack() as others, ExitStack() as last:
        hold(others, turns, AT_ONCE - 1)
        hold(last, turns, 1)
        for _ in range(AT_ONCE):
            asked.acquire()
        for number in range(10):
            threads.submit(enter, number)
            asked.acquire()
        with pytest.raises(Empty):
            entered.get(timeout=0.1)
        last.close()
        assert [entered.get(timeout=30) for _ in range(10)] == list(range(10))


@pytest.mark.parametrize(("is_busy", "wait_s"), [(False, 60), (True, 0.01)])
def test_nobody_is_held_back_in_an_idle_process_or_behind_stuck_threads(is_busy, wait_s):
    turns, together = Turns(lambda: is_busy, wait_s=wait_s), threading.Barrier(3 * AT_ONCE)

    def enter(_):
        with turns.taking():
            return together.wait(timeout=30)

    with ThreadPoolExecutor(together.parties) as threads:
        assert len(set(threads.map(enter, range(together.parties)))) == together.parties


def test_the_load_is_that_of_the_last_window():
    clocks = {"wall": 0.0, "processor": 0.0}
    load = Load(lambda: clocks["wall"], lambda: clocks["processor"])

    def is_busy_after(wall, processor):
        clocks["wall"] += wall
        clocks["processor"] += processor
        return load.is_busy()

    assert not is_busy_after(100, 1)
    assert is_busy_after(0.2, 0.18)
    assert is_busy_after(0.01, 0)
    assert not is_busy_after(0.2, 0.05)

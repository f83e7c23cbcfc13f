import random
import threading
import time

import pytest

from piscan.parallel import for_each


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_steps_run_in_order_with_a_bounded_number_in_hand(threads):
    first, second, ahead = [], [], []

    def items():
        for item in range(100):
            ahead.append(item - len(second))
            yield item

    def work(item, turn):
        time.sleep(random.Random(item).random() / 2000)
        with turn("first"):
            first.append(item)
        with turn("second"):
            second.append(item)

    for_each(items(), work, threads)
    assert first == second == list(range(100))
    assert max(ahead) < threads
    assert threading.active_count() == 1


def test_the_earliest_failure_is_the_one_raised():
    later_failed = threading.Event()

    def work(item, turn):
        if item == 5:
            later_failed.set()
        if item in (3, 5):
            later_failed.wait()
            raise ValueError(item)
        with turn("step"):
            pass

    with pytest.raises(ValueError, match="3"):
        for_each(range(10**9), work, 4)

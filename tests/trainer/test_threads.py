import threading

import pytest

from trainer import threads

pytestmark = pytest.mark.quick


def test_results_keep_their_order_and_the_limit_holds():
    def square(number):
        return number**2, threading.get_ident()

    with threads.limited_to(1):
        squares, workers = zip(*threads.run_all(square, [(n,) for n in range(50)]), strict=True)
    assert squares == tuple(n**2 for n in range(50))
    assert set(workers) == {threading.get_ident()}


def test_two_calls_run_at_once():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(threads.run_all(meeting.wait, [(), ()], threads=2)) == [0, 1]


def test_a_failure_on_another_thread_reaches_the_caller():
    meeting, caller = threading.Barrier(2, timeout=60), threading.get_ident()

    def fail_elsewhere():
        meeting.wait()
        if threading.get_ident() != caller:
            raise KeyError("elsewhere")

    with pytest.raises(KeyError, match="elsewhere"):
        threads.run_all(fail_elsewhere, [(), ()], threads=2)


@pytest.mark.parametrize("limit", [1, 2])
def test_running_ahead_keeps_the_order_and_reads_only_a_few_calls_ahead(limit):
    taken = []
    calls = (taken.append(number) or (number, 2) for number in range(6))
    with threads.limited_to(limit):
        results = threads.run_ahead(pow, calls, threads=3)
        assert (next(results), len(taken)) == (0, limit)
        assert list(results) == [1, 4, 9, 16, 25]

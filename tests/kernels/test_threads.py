"""Work that is spread over threads comes back whole and in order."""

import threading
from contextlib import closing

import pytest

from minitransformer.kernels.cpu.threads import Team, blas, map_in_threads, map_with_help


def test_without_a_crew_the_caller_does_it_all():
    found = map_with_help(lambda n: (n, threading.get_ident()), range(5))

    assert found == [(n, threading.get_ident()) for n in range(5)]


@pytest.mark.skipif(not blas().info(), reason="threadpoolctl cannot see this BLAS")
def test_threads_side_by_side_never_run_threaded_products():
    def blas_has(_):
        return max(library["num_threads"] for library in blas().info())

    with closing(Team(2, 8)) as team:
        assert team.each(blas_has) == [1, 1]
    assert map_in_threads(blas_has, range(2), threads=8) == [1, 1]
    assert map_in_threads(blas_has, range(1), threads=2) == [2]


def with_an_idle_thread(part):
    """Two jobs, of which one ends at once. The other maps `part` until it has had help."""

    def job(busy):
        owner = threading.get_ident()
        for _ in range(200 * busy):
            first_done = threading.Event()

            def noted(number, first_done=first_done):
                if number == 0:
                    first_done.wait(0.05)  # only a helper can end this early
                first_done.set()
                return part(number, owner != threading.get_ident())

            results = map_with_help(noted, range(6))
            if any(helped for _, helped in results):
                return results

    return map_in_threads(job, [True, False], threads=2)[0]


def test_an_idle_thread_helps_and_the_order_stays():
    results = with_an_idle_thread(lambda number, helped: (number, helped))

    assert [number for number, _ in results] == list(range(6))


def test_a_helper_s_error_reaches_the_caller():
    def part(number, helped):
        if helped:
            raise ValueError("in the helper")
        return number, helped

    with pytest.raises(ValueError, match="in the helper"):
        with_an_idle_thread(part)

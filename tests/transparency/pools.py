"""Pools of processes that start in each way, from a parent that has threads, and workers that die."""

import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor


def squares(count):
    with ThreadPoolExecutor(2) as threads:
        return sum(threads.map(lambda start: sum(n * n for n in range(start, count, 2)), [0, 1]))


def dies():
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    print(squares(10**5), flush=True)
    for method in ("fork", "forkserver", "spawn"):
        context = multiprocessing.get_context(method)
        with context.Pool(2) as pool:
            print(method, pool.map(squares, [10**4, 10**5, 10**6]), flush=True)
        worker = context.Process(target=dies)
        worker.start()
        worker.join()
        print(worker.exitcode, flush=True)

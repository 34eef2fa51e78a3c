"""Usage: workers.py METHOD [session]. Three workers end by themselves, and one is terminated at work."""

import contextlib
import multiprocessing
import sys
import time

import omnitrace


def square(n):
    with omnitrace.region("marked"):
        return n * n


def stuck(ready):
    square(1)
    ready.send(None)
    time.sleep(600)


def main(context):
    pool = context.Pool(3)
    print(sum(pool.map(square, range(30))))
    pool.close()
    pool.join()
    ours, theirs = context.Pipe()
    worker = context.Process(target=stuck, args=(theirs,))
    worker.start()
    ours.recv()
    worker.terminate()
    worker.join()
    print(worker.exitcode)


if __name__ == "__main__":
    with contextlib.ExitStack() as stack:
        if sys.argv[2:]:
            stack.enter_context(omnitrace.Session(output_path="own", time_output=False))
            stack.enter_context(omnitrace.profile())
        main(multiprocessing.get_context(sys.argv[1]))

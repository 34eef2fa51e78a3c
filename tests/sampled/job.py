"""Spends its time in known places. Arguments: what to do, and the library of `relay.c`."""

import ctypes
import os
import signal
import sys
import threading
import time

relay = ctypes.CDLL(sys.argv[2])


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))  # the hot line


class Model:
    def forward(self):
        spin(0.1)  # the short call
        spin(0.3)  # the long call


def größe():
    relay.burn_in_c(100)


def called_back():
    größe()


def batches():
    yield spin(0.05)


async def serve():
    spin(0.05)


def mixed():
    Model().forward()
    relay.call_back(ctypes.CFUNCTYPE(None)(called_back))
    thread = threading.Thread(target=größe)
    thread.start()
    thread.join()
    list(batches())
    next(serve().__await__(), None)


def train():
    Model().forward()


def marked():
    omnitrace = ctypes.CDLL(sys.argv[3])
    omnitrace.omnitrace_user_push_region(b"epoch")
    relay.burn_in_c(100)
    omnitrace.omnitrace_user_pop_region(b"epoch")


def nap():
    time.sleep(0.3)  # the wait


def waits():
    thread = threading.Thread(target=nap)
    thread.start()
    thread.join()


def in_child():
    spin(0.2)


def killed():
    if os.fork() == 0:
        in_child()
        os._exit(0)
    os.wait()
    spin(0.2)
    time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGKILL)


def churn():
    """Each function is freed, and the next takes its memory. Its name tells its file and its callee."""
    end, count = time.thread_time() + float(sys.argv[3]), 0
    while time.thread_time() < end:
        count, n, names = count + 1, count % 50, {}
        source = "\n" * n + f"def inner{n}(): yield 1\n"
        source += f"def outer{n}(): return [*map(lambda _: sum(inner{n}()), range(300))]\n"
        exec(compile(source, f"made{n}.py", "exec"), names)
        assert sum(names[f"outer{n}"]()) == 300
        names.clear()


def descend(depth):
    return descend(depth - 1) if depth else spin(0.2)


def deep():
    descend(600)


globals()[sys.argv[1]]()

"""Usage: pipeline.py PASSES. Two stages and a queue. `fetch` is the slower, and computes."""

import queue
import sys
import threading
import time

import omnitrace


def fetch():
    return sum(at * at for at in range(60_000))


def store(items):
    while items.get():
        with omnitrace.region("write"):
            time.sleep(0.0003)
        omnitrace.mark("stored")


items = queue.Queue(2)
writer = threading.Thread(target=store, args=[items])
writer.start()
for _ in range(int(sys.argv[1])):
    items.put(fetch())
items.put(None)
writer.join()

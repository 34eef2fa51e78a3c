"""Usage: train.py [TRACE.json]. Trains a small transformer, under torch.profiler if a file is named.

Prints its pid when it is ready, and then for each line of input the seconds for 20 steps. At the end it
prints how many kernels torch.profiler saw, and their milliseconds.
"""

import contextlib
import json
import os
import sys
import time

import torch

layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 4).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(16, 128, 512, device="cuda")


def train(steps):
    for _ in range(steps):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    torch.cuda.synchronize()


train(20)
profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) if sys.argv[1:] else None
with profiler or contextlib.nullcontext(), torch.cuda.nvtx.range("steps"):
    print(os.getpid(), flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        train(20)
        print(time.perf_counter() - start, flush=True)
if profiler:
    profiler.export_chrome_trace(sys.argv[1])
    with open(sys.argv[1]) as file:
        times = [event["dur"] for event in json.load(file)["traceEvents"] if event.get("cat") == "kernel"]
    print(len(times), sum(times) / 1000)

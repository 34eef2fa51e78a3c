"""Usage: train.py [TRACE.json]. Trains a small transformer, under torch.profiler if a file is named.

Prints the seconds for the steps, and then the kernels that torch.profiler saw.
"""

import contextlib
import json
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
    start = time.perf_counter()
    train(200)
    print(time.perf_counter() - start)
if profiler:
    profiler.export_chrome_trace(sys.argv[1])
    with open(sys.argv[1]) as file:
        print(sum(event.get("cat") == "kernel" for event in json.load(file)["traceEvents"]))

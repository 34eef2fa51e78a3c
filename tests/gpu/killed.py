"""Launches 1,000 kernels, waits three seconds and is killed. The report must have all of them."""

import os
import time

import torch

x = torch.ones(1024, device="cuda")
for _ in range(1000):
    x.tanh_()
torch.cuda.synchronize()
torch.cuda._sleep(int(2e10))
time.sleep(3)
os.kill(os.getpid(), 9)

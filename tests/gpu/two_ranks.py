"""Usage: torchrun --nproc-per-node=2 two_ranks.py FAULT.

Data-parallel training, in which rank 1 is `late`, or will `hang`.
Prints the seconds for its steps; or, where it hangs, each rank's pid.
"""

import os
import sys
import time

import torch

rank, fault = int(os.environ["RANK"]), sys.argv[1]
os.environ["NCCL_HOSTID"] = f"host{rank}"
torch.distributed.init_process_group("nccl", device_id=torch.device("cuda", 0))
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 512).cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(256, 512, device="cuda")
for step in range(105):
    if step == 5:
        start = time.perf_counter()
    if step == 10 and fault == "hang":
        os.write(1, b"%d\n" % os.getpid())
        time.sleep(100 * rank)
    with torch.cuda.nvtx.range("load"):
        time.sleep(0.035 if rank == 1 and fault == "late" and step >= 5 else 0.005)
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    loss.item()
if rank == 0:
    print(time.perf_counter() - start)
torch.distributed.destroy_process_group()

"""Replays a captured training step, and a function that is compiled into graphs. Prints their results."""

import torch

torch.manual_seed(1)
model, batch = torch.nn.Linear(256, 256).cuda(), torch.randn(64, 256, device="cuda")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def step():
    optimizer.zero_grad()
    loss = model(batch).tanh().square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()


with torch.cuda.stream(torch.cuda.Stream()):
    step()
torch.cuda.synchronize()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    loss = step()
for _ in range(200):
    graph.replay()

compiled = torch.compile(lambda x: (x.sin() + x.cos()).sum(0).softmax(0), mode="reduce-overhead")
print(loss.item(), [compiled(batch).max().item() for _ in range(10)][-1], flush=True)

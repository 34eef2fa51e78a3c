"""Usage: slow_training.py FAULT [fixed].

Trains with one planted fault, or with its fix. Prints the seconds for its steps.
The faults are `loader`, `item`, `tiny` and `pageable`.
"""

import sys
import time

import torch

fault, is_fixed = sys.argv[1], sys.argv[2:] == ["fixed"]
STEPS = 40


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 32 * (STEPS + 5)

    def __getitem__(self, number):
        return torch.full((4096,), decode(number))


def decode(number):
    pixel = number
    for at in range(10_000):
        pixel = (pixel * 31 + at) % 251
    return pixel / 251


def pinned_ahead(batch):
    """Copies each batch while the one before is worked on."""
    batch, stream, places = batch.pin_memory(), torch.cuda.Stream(), [batch.cuda(), batch.cuda()]
    used = [torch.cuda.Event(), torch.cuda.Event()]
    for step in range(STEPS + 5):
        with torch.cuda.stream(stream):
            used[step % 2].wait()
            places[step % 2].copy_(batch, non_blocking=True)
        torch.cuda.current_stream().wait_stream(stream)
        yield places[step % 2]
        used[step % 2].record()


def batches():
    if fault == "loader":
        loader = torch.utils.data.DataLoader(Images(), 32, num_workers=14 * is_fixed, pin_memory=True)
        return (it.cuda(non_blocking=True).repeat(64, 1) for it in loader)
    batch = torch.randn(4096, 4096)
    if fault == "pageable":
        return pinned_ahead(batch) if is_fixed else (batch.cuda() for _ in range(STEPS + 5))
    return [batch.cuda()] * (STEPS + 5)


model = torch.nn.Linear(4096, 4096).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
total = torch.zeros((), device="cuda")
for step, batch in enumerate(batches()):
    if step == 5:
        torch.cuda.synchronize()
        start = time.perf_counter()
    optimizer.zero_grad()
    if fault == "item":
        for part in batch.view(-1, 2048, 4096):
            scale = torch.ones(4096, device="cuda")
            for _ in range(30):
                scale = (scale + 1) / 2
            loss = model(part * scale).square().mean()
            loss.backward()
            total += loss.detach() if is_fixed else loss.item()
    elif fault == "tiny":
        parts = [batch] if is_fixed else batch.view(-1, 64, 4096)
        model(torch.cat([it.tanh().abs().sqrt() * 2 + 1 for it in parts])[:1024]).square().mean().backward()
    else:
        model(batch).square().mean().backward()
    optimizer.step()
torch.cuda.synchronize()
print(time.perf_counter() - start)

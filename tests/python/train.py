"""A training loop that knows nothing of omnitrace. Its arguments are `workers`, `compiled` and `profiled`."""

import contextlib
import sys

import torch


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 20

    def __getitem__(self, index):
        return torch.full((4,), index / 20), torch.ones(1)


def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for inputs, targets in loader:
        optimizer.zero_grad()
        with torch.profiler.record_function("forward"):
            loss = torch.nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
    return loss.item()


if __name__ == "__main__":
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
    if "compiled" in sys.argv:
        model = torch.compile(model, backend="aot_eager", fullgraph=True)
    loader = torch.utils.data.DataLoader(Samples(), batch_size=4, num_workers=2 * ("workers" in sys.argv))
    with torch.profiler.profile() if "profiled" in sys.argv else contextlib.nullcontext() as profiler:
        print(train(model, loader))
    if profiler:
        print({it.key: it.count for it in profiler.key_averages() if it.key in ("forward", "aten::addmm")})

"""Add sample skipping to a PyTorch training loop, reusing the losses of its forward pass."""

import time

import torch
from sklearn.datasets import make_blobs

from speedmlp import SampleSelector

X, y = make_blobs(40_000, 50, centers=5, center_box=(-1, 1), random_state=0)
X, y = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
X, y, X_test, y_test = X[:30_000], y[:30_000], X[30_000:], y[30_000:]

for rule in ("standard", "set"):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(50, 64), torch.nn.ReLU(), torch.nn.Linear(64, 5))
    optimizer = torch.optim.Adam(network.parameters())
    selector = SampleSelector(len(X), rule, random_state=0)
    start_time, presented_count = time.perf_counter(), 0
    for _ in range(10):
        indices, weights = map(torch.from_numpy, selector.select())
        for batch, batch_weights in zip(indices.split(128), weights.split(128), strict=True):
            losses = torch.nn.functional.cross_entropy(
                network(X[batch]), y[batch], reduction="none"
            )
            optimizer.zero_grad()
            (batch_weights * losses).mean().backward()
            optimizer.step()
            errors = 1 - (-losses).detach().exp()  # 1 - p(true class)
            selector.update(batch.numpy(), errors.numpy())
        presented_count += len(indices)
    seconds = time.perf_counter() - start_time
    accuracy = (network(X_test).argmax(dim=1) == y_test).float().mean()
    print(f"{rule}: accuracy {accuracy:.4f}, presented {presented_count}, seconds {seconds:.2f}")

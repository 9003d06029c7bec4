"""Measure peak memory, disk reads, Ctrl-C latency and the slowdown of late epochs. Linux only.

This benchmark writes a 4 GB temporary file, and allocates all but 2 GB of the available memory.
"""

import _thread
import contextlib
import mmap
import os
import signal
import tempfile
import threading
import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import print_table, start_benchmark
from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor

FEATURE_COUNT, CLASS_COUNT, EPOCH_COUNT = 1024, 10, 3


def make_features(y: Any, seed: int) -> Any:
    """Return uint8 rows of uniform noise plus a small offset vector for each class in `y`."""
    offsets = np.random.default_rng(0).integers(0, 15, (CLASS_COUNT, FEATURE_COUNT), np.uint8)
    noise = np.random.default_rng([1, seed]).integers(0, 128, (len(y), FEATURE_COUNT), np.uint8)
    return noise + offsets[y] // 2


def get_disk_read_bytes() -> int:
    fields = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(fields["read_bytes"])


def get_available_memory_bytes() -> int:
    fields = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * int(fields["MemAvailable"].split()[0])


def drop_cached_pages(X: np.memmap) -> None:
    X.base.madvise(mmap.MADV_DONTNEED)
    with open(X.filename, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure_memory_map_fit(directory: str, row_count: int, is_sorted: bool) -> dict[str, Any]:
    """Fit on a memory-mapped file in `directory`, which is sorted by class if `is_sorted`."""
    y = np.random.default_rng(0).integers(CLASS_COUNT, size=row_count, dtype=np.uint8)
    y = np.sort(y) if is_sorted else y
    path = Path(directory, "X")
    with path.open("wb") as file:
        for start_index in range(0, row_count, 50_000):
            file.write(make_features(y[start_index : start_index + 50_000], start_index + 1))
        os.fsync(file.fileno())
    X = np.memmap(path, np.uint8, "r", shape=(row_count, FEATURE_COUNT))
    cumulative_read_bytes = []

    def handle_epoch_end(model: Any) -> None:
        cumulative_read_bytes.append(get_disk_read_bytes())
        drop_cached_pages(X)

    model = SpeedMLPClassifier(
        32,
        presentation="standard",
        max_iter=EPOCH_COUNT,
        callbacks=[handle_epoch_end],
        random_state=0,
    )
    tracemalloc.start()
    model.fit(X, y)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    y_test = np.arange(50_000) % CLASS_COUNT
    return {
        "File": f"{X.nbytes / 1e9:.1f} GB, {'sorted' if is_sorted else 'shuffled'}",
        "Test error": 1 - model.score(make_features(y_test, 0), y_test),
        "Peak MB allocated": peak_bytes / 1e6,
        "Seconds per epoch": model.history_["seconds"][1:].mean(),
        "Bytes read per epoch / file size": np.diff(cumulative_read_bytes).mean() / X.nbytes,
    }


def measure_interrupt_latency() -> float:
    """Return the seconds from a simulated Ctrl-C until `fit` raises."""
    X = np.random.default_rng(0).normal(size=(1_000_000, 20))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore SIGINT
    delay_seconds = 2
    threading.Timer(delay_seconds, _thread.interrupt_main).start()
    start_time = time.perf_counter()
    with contextlib.suppress(KeyboardInterrupt):
        SpeedMLPRegressor((1000, 1000)).fit(X, X[:, 0])
    return time.perf_counter() - start_time - delay_seconds


def measure_late_epoch_slowdown() -> float:
    """Return the median time of the last ten epochs relative to the first ten.

    The fit takes 20,000 steps with all-zero columns, at a learning rate that produces dead units.
    """
    X = np.random.default_rng(0).normal(size=(20_000, 100)) * (np.arange(100) < 50)
    model = SpeedMLPRegressor(
        scale=False, learning_rate="constant", learning_rate_init=0.1, n_iter_no_change=np.inf
    )
    epoch_seconds = model.fit(X, X[:, 0]).history_["seconds"]
    return float(np.median(epoch_seconds[-10:]) / np.median(epoch_seconds[:10]))


def main() -> None:
    start_benchmark()
    # This allocation limits the page cache to 2 GB.
    reserved_memory = np.ones(max(0, get_available_memory_bytes() - 2 * 2**30), np.uint8)
    with tempfile.TemporaryDirectory() as directory:
        cases = (400_000, True), (4_000_000, True), (4_000_000, False)
        print_table(
            "uint8 memory maps, with 2 GB of free memory and a cold page cache in every epoch",
            [measure_memory_map_fit(directory, *case) for case in cases],
        )
    del reserved_memory
    row = {
        "Ctrl-C latency (s)": measure_interrupt_latency(),
        "Epoch time, late / early": measure_late_epoch_slowdown(),
    }
    print_table("Latency", [row])


if __name__ == "__main__":
    main()

"""Compare SpeedMLPClassifier with scikit-learn's MLPClassifier on the digits dataset."""

import time

import numpy as np
from scipy.ndimage import shift
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from speedmlp import SpeedMLPClassifier

digits = load_digits()
images, test_images, y, y_test = train_test_split(digits.images, digits.target, random_state=0)

# Augmentation with one-pixel shifts gives 12,000 rows, enough to benefit from sample skipping.
offsets = [(0, down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
X = np.concatenate([shift(images, offset, order=0) for offset in offsets]).reshape(-1, 64)
y, X_test = np.tile(y, len(offsets)), test_images.reshape(-1, 64)

print(f"Training on {len(X):,} images. scikit-learn runs second and takes much longer.")
print(f"{'':20}{'accuracy':>10}{'seconds':>10}{'skipped':>10}")
for model in (SpeedMLPClassifier(random_state=0), MLPClassifier(random_state=0)):
    print(f"{type(model).__name__:20}", end="", flush=True)
    with threadpool_limits(1, "blas"):  # BLAS threads slow down small matrix products
        start_time = time.perf_counter()
        model.fit(np.float32(X / 16), y)  # only scikit-learn needs the scaling
        seconds = time.perf_counter() - start_time
    skipped_fraction = 1 - model.t_ / (model.n_iter_ * len(X))
    accuracy = model.score(X_test / 16, y_test)
    print(f"{accuracy:10.1%}{seconds:10.2f}{skipped_fraction:10.0%}")

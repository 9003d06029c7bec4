"""Round trips through each supported serializer."""

import io
import pickle

import joblib
import pytest


def round_trip_pickle(model):
    return pickle.loads(pickle.dumps(model))


def round_trip_joblib(model):
    file = io.BytesIO()
    joblib.dump(model, file)
    return joblib.load(io.BytesIO(file.getvalue()))


def round_trip_skops(model):
    skops = pytest.importorskip("skops.io")
    return skops.loads(skops.dumps(model), trusted=[type(model)])

"""The estimators inside scikit-learn's meta-estimators."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from speedmlp import SpeedMLPClassifier
from tests.support.data import make_task


def test_calibrated_classifier_reaches_low_log_loss():
    _, X, y = make_task("binary", 3000)
    calibrated = CalibratedClassifierCV(SpeedMLPClassifier(random_state=0), cv=2).fit(
        X[:2000], y[:2000]
    )
    assert log_loss(y[2000:], calibrated.predict_proba(X[2000:])) < 0.05

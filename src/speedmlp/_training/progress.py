"""The progress bars of `verbose`."""

import math
from threading import RLock

from tqdm import tqdm

from speedmlp._training.history import EpochRecord


class ProgressBar(tqdm):
    """A tqdm bar without side effects on the process."""

    monitor_interval = 0  # tqdm's monitor thread would outlive the fit


ProgressBar.set_lock(RLock())  # creating tqdm's own lock fixes multiprocessing's start method


class EpochProgressBar(ProgressBar):
    def __init__(self, max_epochs: int) -> None:
        super().__init__(total=max_epochs, unit="epoch")
        self.displayed_values: dict[str, object] = {}

    def advance(self, epoch: EpochRecord) -> None:
        self.displayed_values.update(loss=epoch.loss, presented=str(epoch.presented))
        if not math.isnan(epoch.validation_loss):  # otherwise the latest one stays
            self.displayed_values["validation_loss"] = epoch.validation_loss
        self.set_postfix(self.displayed_values, refresh=False)
        self.update()

    def finish(self) -> None:
        """Close the bar at 100%, even if training stopped early."""
        self.total = self.n
        self.close()

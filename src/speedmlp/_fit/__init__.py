"""An import path that pickles of version 0.2.0 refer to. It contains no logic."""

"""The saved form of a SampleSelector."""

from typing import Any

from speedmlp._training.selection import SelectionState, SkippingConfig


def serialize_selection(state: SelectionState) -> dict[str, Any]:
    return {
        "rule": state.rule,
        "floor": state.min_probability,
        "shuffle": state.shuffle,
        "epoch": state.epoch,
        "due": state.next_epoch,
        "history": state.history,  # its field names are public, through `Rule`
        "random_state": state.random_state,
    }


def deserialize_selection(saved: dict[str, Any]) -> SelectionState:
    config = SkippingConfig(saved["rule"], saved["floor"])
    seed = int(saved["random_state"][0])
    state = SelectionState(len(saved["due"]), config, saved["shuffle"], seed)
    state.epoch = saved["epoch"]
    state.next_epoch[:], state.history[:] = saved["due"], saved["history"]
    return state

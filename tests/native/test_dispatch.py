"""Selection of the instruction set."""

import pytest

from speedmlp._native import core


def test_unknown_instruction_set_is_rejected():
    with pytest.raises(ValueError, match="SPEEDMLP_ISA"):
        core.set_isa("mmx")

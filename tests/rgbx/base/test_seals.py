from hypothesis import given
from hypothesis import strategies as st

from rgbx.base.seals import LONGEST_ENDING, has_seal, seal_for


@given(st.binary(), st.binary(max_size=LONGEST_ENDING), st.integers(0), st.integers(1, 255))
def test_any_changed_byte_breaks_the_seal(body, ending, place, change):
    sealed = bytearray(body + seal_for(body))
    assert has_seal(bytes(sealed) + ending)
    assert not has_seal(body)
    sealed[place % len(sealed)] ^= change
    assert not has_seal(bytes(sealed) + ending)

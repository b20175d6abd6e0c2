import hashlib

import torch

from rgbx.base.tensor_files import as_bytes, from_bytes, tensors_digest


def test_tensors_of_any_layout_come_back_and_pass_their_checksum():
    tensors = {
        "empty": torch.zeros(1, 0, 4),
        "count": torch.tensor(3),
        "half": torch.rand(2, 3, 2, 1).bfloat16().to(memory_format=torch.channels_last),
        "strided": torch.ones(4, 4)[0, ::4],
        "mask": torch.tensor([True, False]),
    }
    torch.testing.assert_close(from_bytes(as_bytes(tensors)), tensors, rtol=0, atol=0)


def test_the_checksum_is_of_names_and_bytes_in_order():
    tensors = {"b": torch.tensor([1], dtype=torch.int16), "a": torch.tensor([[2, 3]]).byte()}
    assert tensors_digest(tensors) == hashlib.sha256(b"a\2\3b\1\0").hexdigest()

"""Programs and samples as the bit patterns of the core's ports."""

from collections.abc import Sequence

import numpy as np
from amaranth.hdl import ShapeLike
from amaranth.lib import data

from potentia.golden.types import Array
from potentia.hw.assembler import Image
from potentia.hw.isa import Load, sample


def _packed(shape: ShapeLike, **fields: Array | int) -> Array:
    layout = data.Layout.cast(shape)
    parts = (
        np.asarray(value, np.int64) % 2 ** layout[name].width << layout[name].offset
        for name, value in fields.items()
    )
    return np.asarray(sum(parts))


def load_words(image: Image) -> Array:
    """A `Load` for each word of `image`."""
    banks = [
        _packed(Load, valid=1, bank=bank, index=np.arange(len(words)), word=words)
        for bank, words in image.items()
    ]
    return np.concatenate(banks)


def sample_words(sequences: Sequence[Array]) -> Array:
    """A word for each channel of each step."""
    codes = np.concatenate([samples.ravel() for samples in sequences])
    last = np.zeros(len(codes), int)
    last[np.cumsum([samples.size for samples in sequences]) - 1] = 1
    return _packed(sample(8 * codes.itemsize), code=codes, last=last)

"""One generator of awkward memory layouts.

On POSIX, every array of a `Layout` ends at a page that faults when touched. So a kernel that reads
past its last element crashes the test, where it would otherwise go unnoticed.
"""

import ctypes
import mmap
import os
import tempfile
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from validation.samples import BF16, FULL, HALF, normal

_PROT_NONE = 0


def guarded(size, on_disk=False):
    """A buffer whose last page is the guard, and the offset at which that page starts."""
    end = (size // mmap.PAGESIZE + 1) * mmap.PAGESIZE
    if on_disk:
        with tempfile.TemporaryFile() as file:
            file.truncate(end + mmap.PAGESIZE)
            buffer = mmap.mmap(file.fileno(), 0)
    else:
        buffer = mmap.mmap(-1, end + mmap.PAGESIZE)
    buffer[:end] = b"\x5a" * end
    if os.name == "posix":
        guard = ctypes.c_void_p(np.frombuffer(buffer, np.uint8).ctypes.data + end)
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), _PROT_NONE):
            raise OSError(ctypes.get_errno(), "mprotect failed")
    return buffer, end


@dataclass(frozen=True)
class Layout:
    """Where the elements of an array of one shape lie in memory."""

    shape: tuple
    order: tuple  # the axes, from the outermost in memory to the innermost
    steps: tuple  # as in a slice; 0 repeats an element
    margin: int = 0  # unused elements after each row, as in a column slice
    unaligned: str = ""  # "start" or "strides"
    swapped: bool = False
    on_disk: bool = False

    def _extent(self, itemsize):
        """The strides, the offset of the first element, and the span in bytes."""
        strides, block = [0] * len(self.shape), itemsize
        for axis in reversed(self.order):
            strides[axis] = block * self.steps[axis]
            block = max(block, abs(strides[axis]) * self.shape[axis])
            block += self.margin * itemsize + (self.unaligned == "strides")
        reach = [max(n - 1, 0) * stride for n, stride in zip(self.shape, strides, strict=True)]
        span = 0 if 0 in self.shape else sum(map(abs, reach)) + itemsize
        return strides, -sum(r for r in reach if r < 0) if span else 0, span

    def size(self, dtype):
        return self._extent(dtype.itemsize)[2] + (self.unaligned == "start")

    def view(self, buffer, end, dtype):
        """An array in this layout, whose bytes stop at `end`."""
        strides, first, _ = self._extent(dtype.itemsize)
        kind = np.memmap if self.on_disk else np.ndarray
        stored = dtype.newbyteorder() if self.swapped and dtype != BF16 else dtype
        offset = end - self.size(dtype) + first
        return np.ndarray.__new__(kind, self.shape, stored, buffer, offset, strides)

    def holding(self, values):
        array = self.view(*guarded(self.size(values.dtype), self.on_disk), values.dtype)
        array[...] = values
        return array


def contiguous(values):
    """A C-ordered copy that ends at a guard page."""
    return Layout(values.shape, tuple(range(values.ndim)), (1,) * values.ndim).holding(values)


def clean(array):
    """An ordinary copy: aligned, C-ordered and in native byte order."""
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    return np.array(array, native, order="C")


REARRANGEMENTS = {
    "Fortran": np.asfortranarray,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "strided": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
}


def rearranged(array):
    """The same numbers, in other layouts."""
    return [arrange(array) for arrange in REARRANGEMENTS.values()]


def surroundings(array):
    """The bytes of an array's buffer that are not its own."""
    buffer = array.base
    start = np.frombuffer(buffer, np.uint8).ctypes.data
    copy = bytearray(buffer[: len(buffer) - mmap.PAGESIZE])
    if array.size:
        offset = array.ctypes.data - start
        np.ndarray(array.shape, f"u{array.itemsize}", copy, offset, array.strides)[...] = 0
    return bytes(copy)


dtypes = st.sampled_from(FULL + HALF)


@st.composite
def shapes(draw, min_dims=0, empty=True):
    """Up to four axes, one of which may be a row longer than a vector, or than any buffer."""
    short = st.sampled_from([2, 3, 1, 4, 5, 2, 3, 0 if empty else 1])
    shape = draw(st.lists(short, min_size=min_dims, max_size=4))
    if shape and draw(st.sampled_from([True, True, False])):
        long = st.integers(6, 70) | st.sampled_from([127, 128, 257, 1025, 4099])
        shape[draw(st.integers(0, len(shape) - 1))] = length = draw(long)
        if length > 1000:
            shape = [n if n == length else min(n, 2) for n in shape]
    return tuple(shape)


@st.composite
def layouts(draw, shape, writable=False):
    axes = tuple(range(len(shape)))
    step = st.sampled_from([1, 1, 1, -1, 2, -3, 1 if writable else 0])
    rarely = st.sampled_from([False] * 5 + [True])
    return Layout(
        shape,
        order=draw(st.just(axes) | st.permutations(axes).map(tuple)),
        steps=draw(st.just((1,) * len(shape)) | st.tuples(*[step] * len(shape))),
        margin=draw(st.sampled_from([0, 0, 1, 5])),
        unaligned=draw(st.sampled_from(["", "", "", "", "start", "strides"])),
        swapped=draw(rarely),
        on_disk=draw(rarely),
    )


@st.composite
def arrays(draw, shape, dtype, writable=False):
    """Normally distributed values in an awkward layout."""
    values = normal(shape, dtype, seed=draw(st.integers(0, 999)))
    return draw(layouts(shape, writable)).holding(values)


@st.composite
def broadcasting_to(draw, shape):
    """A shape that broadcasts to the given one."""
    tail = shape[draw(st.integers(0, len(shape))) :]
    return tuple(draw(st.sampled_from([n, 1])) for n in tail)


@st.composite
def overlapping(draw, shape, dtype, count):
    """Writable arrays in one buffer: identical, shifted, interleaved or crossing."""
    first = draw(layouts(shape, writable=True))
    chosen = [draw(st.just(first) | layouts(shape, writable=True)) for _ in range(count)]
    shifts = [draw(st.sampled_from([0, 0, 1, 2, 9, 40])) * dtype.itemsize for _ in chosen]
    buffer, end = guarded(max(each.size(dtype) for each in chosen) + max(shifts))
    views = [
        each.view(buffer, end - shift + min(shifts), dtype)
        for each, shift in zip(chosen, shifts, strict=True)
    ]
    for seed, view in enumerate(views):
        view[...] = normal(shape, dtype, seed=seed)
    return views

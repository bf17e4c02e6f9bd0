"""The shapes and places of a run's tensors."""

from __future__ import annotations

import weakref
from pathlib import Path
from typing import Any

import numpy as np

ndarray = np.ndarray
MOST_HASHED_ELEMENTS = 4096


def layout_of(value: Any) -> tuple[Any, str]:
    """The shape and the device. A list, a map or a sparse tensor has no shape here."""
    if isinstance(value, ndarray):
        return value.shape, "cpu"
    if hasattr(value, "is_tensor") and value.is_tensor():
        return tuple(value.shape()), value.device_name()
    return None, "cpu"


def outline_of(feeds: dict[str, Any]) -> Any:
    """Equal for feeds of the same names and shapes. None unless all are NumPy arrays."""
    shapes = [value.shape for value in feeds.values() if type(value) is ndarray]
    return (list(feeds), shapes) if len(shapes) == len(feeds) else None


def address_of(array: Any) -> int:
    return array.__array_interface__["data"][0]


def fingerprint_of(array: Any) -> int:
    """Of evenly spaced elements, so that a large cache costs no more than a small one."""
    step = (array.size // MOST_HASHED_ELEMENTS) | 1
    return hash(array.flat[::step].tobytes())


class RecentOutputs:
    """Finds an input that is the very memory of an earlier output, unchanged. It keeps no array alive."""

    def __init__(self) -> None:
        self.by_setup: dict[int, dict[int, tuple[str, weakref.ref[Any], int]]] = {}

    def remember(self, setup: int, names: list[str], outputs: list[Any]) -> None:
        self.by_setup[setup] = {
            address_of(array): (name, weakref.ref(array), fingerprint_of(array))
            for name, array in zip(names, outputs)
            if isinstance(array, ndarray) and array.size
        }

    def source_of(self, value: Any) -> tuple[int, str] | None:
        """The setup and the output."""
        if not isinstance(value, ndarray):
            return None
        address = address_of(value)
        for setup, outputs in self.by_setup.items():
            if address not in outputs:
                continue
            name, reference, fingerprint = outputs[address]
            array = reference()
            is_whole = array is not None and array.nbytes == value.nbytes
            if is_whole and fingerprint_of(value) == fingerprint:
                return setup, name
        return None


def save_arrays(file: Path, feeds: dict[str, Any]) -> bool:
    """As a .npz file, unless some input is no array of numbers."""
    import zipfile

    arrays = {name: to_array(value) for name, value in feeds.items()}
    if not all(
        isinstance(array, ndarray) and array.dtype.kind in "biuf" for array in arrays.values()
    ):
        return False
    # np.savez would take an input named "file" for its own argument.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)
    return True


def to_array(value: Any) -> Any:
    return value.numpy() if hasattr(value, "is_tensor") and value.is_tensor() else value

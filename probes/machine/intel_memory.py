"""The memory of an Intel card on Linux, which its drivers give only through an ioctl."""

import ctypes
import struct
from pathlib import Path

# From Linux's include/uapi/drm/xe_drm.h and i915_drm.h.
XE_DEVICE_QUERY, XE_MEMORY_REGIONS = 0xC0286440, 1
I915_QUERY, I915_MEMORY_REGIONS = 0xC0106479, 4
REGION = struct.Struct("<H6xQ72x")  # its class and size; the two drivers agree on these
ON_THE_CARD = 1


def memory_bytes(node: Path, driver: str | None) -> int | None:
    """None without the right to open the device, which the `render` group gives."""
    try:
        with node.open("rb", buffering=0) as device:
            regions = (_xe_regions if driver == "xe" else _i915_regions)(device.fileno())
        return sum(size for place, size in REGION.iter_unpack(regions) if place == ON_THE_CARD) or None
    except (OSError, struct.error):
        return None


def _ioctl(descriptor: int, number: int, request: bytearray) -> None:
    import fcntl  # Windows has none

    fcntl.ioctl(descriptor, number, request)


def _xe_regions(descriptor: int) -> bytes:
    def query(size: int, address: int) -> int:
        request = bytearray(struct.pack("<QIIQ16x", 0, XE_MEMORY_REGIONS, size, address))
        _ioctl(descriptor, XE_DEVICE_QUERY, request)
        return int(struct.unpack_from("<12xI", request)[0])

    # Asked with no room, a driver says how much it needs.
    answer = ctypes.create_string_buffer(query(0, 0))
    query(len(answer), ctypes.addressof(answer))
    return answer.raw[8:][: REGION.size * int.from_bytes(answer.raw[:4], "little")]


def _i915_regions(descriptor: int) -> bytes:
    def query(size: int, address: int) -> int:
        item = ctypes.create_string_buffer(struct.pack("<QiIQ", I915_MEMORY_REGIONS, size, 0, address))
        _ioctl(descriptor, I915_QUERY, bytearray(struct.pack("<IIQ", 1, 0, ctypes.addressof(item))))
        return max(int(struct.unpack_from("<8xi", item.raw)[0]), 0)  # a negative size is an error

    answer = ctypes.create_string_buffer(query(0, 0))
    query(len(answer), ctypes.addressof(answer))
    return answer.raw[16:][: REGION.size * int.from_bytes(answer.raw[:4], "little")]

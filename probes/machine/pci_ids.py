"""What a PCI vendor and device number say about an accelerator, on any system."""

from typing import Literal

NVIDIA, AMD_GPU, AMD, INTEL, HABANA = 0x10DE, 0x1002, 0x1022, 0x8086, 0x1DA3
VENDORS = {NVIDIA: "NVIDIA", AMD_GPU: "AMD", AMD: "AMD", INTEL: "Intel", HABANA: "Intel"}
# From Linux's include/drm/intel/pciids.h: DG1, Alchemist, Ponte Vecchio, Battlemage and Crescent Island.
INTEL_CARDS = ((0x4905, 0x4909), (0x5690, 0x56C2), (0x0B69, 0x0BE5), (0xE202, 0xE2FF), (0x674C, 0x6750))
# From libdrm's amdgpu.ids. Older numbers are display chips, such as the ES1000 of servers.
AMD_CARDS = ((0x6600, 0x7FFF),)
AMD_INTEGRATED = ((0x1100, 0x1FFF), (0x9830, 0x98FF))
# For systems without a list of names, as most containers are. A third number is the revision.
NAMES: dict[tuple[int, ...], str] = {
    (AMD_GPU, 0x744C, 0xC8): "AMD Radeon RX 7900 XTX",
    (AMD_GPU, 0x74A1): "AMD Instinct MI300X",
    (AMD_GPU, 0x74B5): "AMD Instinct MI300X VF",
    (AMD_GPU, 0x74A5): "AMD Instinct MI325X",
    (AMD_GPU, 0x75A3): "AMD Instinct MI355X",
    (AMD_GPU, 0x75B3): "AMD Instinct MI355X VF",
    (INTEL, 0x5690): "Intel Arc A770M",
    (INTEL, 0x56A0): "Intel Arc A770",
    (INTEL, 0xE20B): "Intel Arc B580",
    (INTEL, 0xE211): "Intel Arc Pro B60",
    (INTEL, 0xE223): "Intel Arc Pro B70",
    (HABANA, 0x1020): "Intel Gaudi2",
    (HABANA, 0x1060): "Intel Gaudi3",
}


def gpu_kind(vendor_id: int, device_id: int) -> Literal["gpu", "igpu"] | None:
    """None for an adapter that only drives a display, as a server's or a virtual machine's does."""

    def is_among(spans: tuple[tuple[int, int], ...]) -> bool:
        return any(first <= device_id <= last for first, last in spans)

    if vendor_id == INTEL:
        return "gpu" if is_among(INTEL_CARDS) else "igpu"
    if vendor_id == AMD_GPU:
        return "gpu" if is_among(AMD_CARDS) else "igpu" if is_among(AMD_INTEGRATED) else None
    return "gpu" if vendor_id in (NVIDIA, HABANA) else None

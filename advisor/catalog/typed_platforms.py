"""The platform of a device that a user types in, from its instruction sets or its vendor and figures."""

from advisor.domain.base import InputError, unknown_name
from advisor.domain.hardware import CustomDevice, Platform

# The best instruction set that a CPU lists decides its platform.
ISA_PLATFORMS = {
    "amx": "cpu-amx",
    "avx512_bf16": "cpu-avx512-bf16",
    "avx512": "cpu-avx512",
    "avx2": "cpu-avx2",
    "asimd": "cpu-arm",
    "neon": "cpu-arm",
    "sve": "cpu-arm",
}
# Assumptions.
HOPPER_MIN_TFLOPS, BLACKWELL_MIN_TFLOPS, CDNA3_MIN_TFLOPS = 700, 1800, 1000
XMX_MIN_GB_S = 125


def platform_of(spec: CustomDevice, platforms: dict[str, Platform]) -> Platform:
    # AMD's and Apple's integrated GPUs run the software of discrete ones.
    kinds = ("igpu", "gpu") if spec.kind == "igpu" else (spec.kind,)
    of_kind = {key: platform for key, platform in platforms.items() if platform.kind in kinds}
    platform_id = spec.platform or (_cpu_platform(spec) if spec.kind == "cpu" else _vendor_platform(spec))
    if platform_id not in of_kind:
        raise unknown_name(f"{spec.kind} platform", platform_id, of_kind)
    return of_kind[platform_id]


def _cpu_platform(spec: CustomDevice) -> str:
    listed = [name.lower().replace("-", "").replace("_", "") for name in spec.isa or ()]
    for prefix, platform_id in ISA_PLATFORMS.items():
        if any(name.startswith(prefix.replace("_", "")) for name in listed):
            return platform_id
    raise InputError(f"isa lists none of {', '.join(ISA_PLATFORMS)}, and no estimate covers such a CPU")


def _vendor_platform(spec: CustomDevice) -> str:
    """The generation is not given, so take the oldest that has the stated features."""
    tflops = spec.bf16_tflops or 0
    nvidia = "nvidia-ada" if spec.fp8_tflops else "nvidia-ampere"
    if tflops >= HOPPER_MIN_TFLOPS:
        nvidia = "nvidia-blackwell" if tflops >= BLACKWELL_MIN_TFLOPS else "nvidia-hopper"
    is_cdna3 = spec.memory_gib > 64 and (spec.fp8_tflops or tflops >= CDNA3_MIN_TFLOPS)
    by_vendor = {
        ("gpu", "nvidia"): nvidia,
        ("gpu", "amd"): "amd-cdna3" if is_cdna3 else "amd-radeon",
        ("gpu", "intel"): "intel-arc-a",
        ("gpu", "apple"): "apple",
        ("gpu", "google"): "google-tpu",
        ("igpu", "intel"): "intel-igpu-xmx"
        if (spec.peak_bandwidth_gb_s or 0) > XMX_MIN_GB_S
        else "intel-igpu",
        ("igpu", "amd"): "amd-radeon",
        ("igpu", "apple"): "apple",
        ("npu", "intel"): "intel-npu",
    }
    vendor = (spec.vendor or "").strip().lower()
    if (spec.kind, vendor) not in by_vendor:
        known = [name for kind, name in by_vendor if kind == spec.kind]
        raise unknown_name(f"{spec.kind} vendor", spec.vendor or "", known)
    return by_vendor[spec.kind, vendor]

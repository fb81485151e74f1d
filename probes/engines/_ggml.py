"""What llama.cpp and Ollama share: kernels that are chosen when they are built."""

import re

from probes.machine import Machine


def cpu_features(log: str) -> tuple[str, ...]:
    """From llama.cpp's `CPU : AVX2 = 1 | FMA = 1`, or Ollama's `CPU.0.AVX2=1`."""
    listed = re.search(r"\bCPU : ((?:\w+ = \d+ \| ?)+)", log)
    found = re.findall(r"(\w+) = 1\b", listed[1]) if listed else re.findall(r"\bCPU\.\d+\.(\w+)=1\b", log)
    return tuple(dict.fromkeys(found))


def build_faults(features: tuple[str, ...], machine: Machine) -> tuple[str, ...]:
    if features and "avx2" in (machine.cpu.isa or ()) and "AVX2" not in features:
        return (
            "this build lacks AVX2, which the CPU has, so it measures the packaging and not the "
            "engine; use one of the project's releases, or build it on this machine",
        )
    return ()

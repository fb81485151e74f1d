"""The likely cause of an engine's failure, from its log and exit status."""

import re

# The first that matches is taken, so the narrow ones come first.
CAUSES = {
    r"Failed to infer device type|No module named 'vllm\._C'|init_cpu_memory_env": (
        "this vLLM build has no kernels for this machine. The official wheel needs an NVIDIA GPU; "
        "install the build for your device, and name it with --program"
    ),
    r"pass the argument `trust_remote_code|contains custom code|consider setting `trust_remote_code": (
        "the model needs its own Python code. If you trust its authors, add --trust-remote-code"
    ),
    r"greater than the derived max_model_len": "the lengths exceed the model's context; ask for fewer tokens",
    r"(?i)less than desired \w+ memory utilization": (
        "other programs hold part of the memory; stop them, or add --engine-arg=--gpu-memory-utilization=0.5"
    ),
    r"(?i)out of memory|bad_alloc|failed to allocate|cannot allocate memory"
    r"|larger than the available KV cache|No available memory for the cache|requires more system memory": (
        "the model and its cache do not fit; try a lower precision, shorter lengths or fewer requests at once"
    ),
    r"gguf_tensor_to_f16 failed": (
        "OpenVINO cannot read one of this GGUF file's tensor types; try Q4_0 or Q8_0"
    ),
    r"torchvision::nms does not exist": (
        "torchvision does not match torch; uninstall it from that environment"
    ),
    r"(?i)unknown model architecture|architectures? .* (is|are) not supported"
    r"|unsupported (model )?architecture": (
        "this version of the engine does not know the model's architecture; upgrade it"
    ),
    r"(?i)invalid magic|failed to read magic|not within the file bounds|invalid GGUF|HeaderTooLarge": (
        "the model file is damaged or incomplete; download it again"
    ),
    r"(?i)address already in use|couldn't bind": "another program took the port; run the probe again",
    r"(?i)unrecognized arguments|invalid argument: -|unknown (argument|flag)": (
        "this version of the engine does not know one of its arguments"
    ),
    r"OpenVINO has no device|no NVIDIA driver|driver version is insufficient": (
        "the engine cannot see that device; check its driver"
    ),
    r"ModuleNotFoundError|ImportError|error while loading shared libraries": (
        "the engine's installation lacks a library; install it again"
    ),
    r"No space left on device": "the disk is full",
}
SIGNAL_CAUSES = {
    4: "the build uses instructions that this CPU lacks",
    9: "it was killed, most often by the system for want of memory",
    11: "a fault in the engine or its driver (segmentation fault)",
}


def likely_cause(log: str, exit_status: int | None) -> str:
    by_signal = SIGNAL_CAUSES.get(-(exit_status or 0))
    cause = by_signal or next((cause for pattern, cause in CAUSES.items() if re.search(pattern, log)), None)
    return f"Likely cause: {cause}." if cause else "The cause is not one that the probe knows."

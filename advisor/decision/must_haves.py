"""Must-haves. Only a sourced "no" rules an option out; a gap in the facts leaves it unverified."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.needs import FEATURE_LABELS, OS_NAMES, MustHaves, OperatingSystem

OPEN_LICENCE = re.compile(r"Apache|MIT|BSD")
REFUSALS = ("no", "not found")  # "not found": its code and documents were searched
# A framework that lists Windows need not mean these accelerators.
LINUX_CLASSES = ("amd-gpu", "gaudi", "tpu")


class Check(NamedTuple):
    is_met: bool | None  # None: not sourced
    reason: str  # a sentence, for when it is not met or not known
    attribute: str = ""  # the framework's fact that shows it


def _os_check(framework: Framework, device: Device, os: OperatingSystem) -> Check:
    name, hardware_class = OS_NAMES[os], device.platform.hardware_class
    if hardware_class == "apple" and os != "macos":
        return Check(False, f"{name} is a must-have, but Apple's GPUs are driven through macOS.")
    may_be_a_mac = hardware_class == "apple" or (hardware_class == "cpu" and device.market == "desktop")
    if os == "macos" and not may_be_a_mac:
        return Check(False, "macOS is a must-have, but this is not Apple's hardware.")
    if framework.fact(f"os.{os}") in REFUSALS:
        return Check(
            False, f"{name} is a must-have, and its documents say that it does not run there.", f"os.{os}"
        )
    if (os == "windows" and hardware_class in LINUX_CLASSES) or (os == "macos" and hardware_class == "cpu"):
        return Check(None, f"{name} is a must-have, and nothing shows that this hardware runs under it.")
    # The official images are all Linux ones.
    has_image = os == "linux" and framework.fact("official_container") not in (None, *REFUSALS)
    is_listed = has_image or name in (framework.fact("os") or "")
    return Check(is_listed or None, f"{name} is a must-have, and nothing shows that it runs there.", "os")


def _feature_check(framework: Framework, key: str) -> Check:
    attribute = "licence" if key == "open_source" else key
    value = framework.fact(attribute)
    if value is None:
        return Check(None, f"{FEATURE_LABELS[key]} is a must-have, and is not sourced for it.")
    reason = f'{FEATURE_LABELS[key]} is a must-have, and what is on record for it is "{value}".'
    if key == "open_source":
        return Check(bool(OPEN_LICENCE.match(value)), reason, attribute)
    return Check(False if value in REFUSALS else value.startswith("yes") or None, reason, attribute)


def _checks(framework: Framework, device: Device, must_have: MustHaves) -> Iterator[Check]:
    if must_have.os:
        yield _os_check(framework, device, must_have.os)
    for key in must_have.features:
        yield _feature_check(framework, key)


def unmet_must_have(framework: Framework, device: Device, must_have: MustHaves) -> Check | None:
    return next((check for check in _checks(framework, device, must_have) if check.is_met is False), None)


def unverified_must_haves(framework: Framework, device: Device, must_have: MustHaves) -> list[str]:
    return [check.reason for check in _checks(framework, device, must_have) if check.is_met is None]

"""A fit: coefficients for any deployment, and how far to trust them."""

import math
import re
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from advisor.catalog.files import DATA_DIR
from advisor.domain.base import Record
from advisor.domain.measurement import Nearness
from advisor.performance.deployment import Deployment
from advisor.performance.pools import format_family, own_pools, pools_of
from advisor.performance.step_time import Coefficients

NEARNESS: tuple[Nearness, ...] = get_args(Nearness)
Phase = Literal["decode", "prefill", "batch"]

# Assumed errors that no held-out run measures; they add to the measured one in quadrature.
ASSUMED_SHAPE_FACTOR = 1.3
MULTI_SERVER_FACTOR = 1.3


class Trust(NamedTuple):
    nearness: Nearness
    tpot_factor: float
    ttft_factor: float
    decode_step_factor: float
    prefill_step_factor: float
    sources: tuple[str, ...]


class EvidenceKeys(NamedTuple):
    """Under which a run vouches for a deployment, from the nearest to the farthest."""

    device: str
    engine_class: str
    hardware_class: str
    kind: str
    weight_format: str


def evidence_keys(deployment: Deployment) -> EvidenceKeys:
    pools, width = pools_of(deployment), format_family(deployment).partition("-")[0]
    # A CPU vouches for others with its chip, and an old release only for other old ones.
    device = next(
        pools[level] for level in ("chip", "engine_device", "engine_server", "host") if level in pools
    )
    return EvidenceKeys(
        device + " dated" * deployment.is_dated,
        pools["engine_class"],
        pools["class"],
        pools["kind"],
        f"format {width} {pools['engine_class']}",
    )


def probe_key(deployment: Deployment) -> str:
    """Also the pool that tells packagings of one engine apart, where the user has probed several."""
    return f"{own_pools(deployment)['own_model']} {deployment.framework.id}"


def measured_factor(factors: dict[str, float], key: str, stratum: str) -> float:
    """The stratum's own interval factor where it has one, else its segment's."""
    return factors.get(f"{key} {stratum}") or factors[key]


def stratum_of(deployment: Deployment) -> str:
    """Deployments whose intervals come from the same held-out errors."""
    name = deployment.device.platform.hardware_class
    return f"{name} {deployment.framework.engine}" if deployment.segment == "cpu" else name


def release_number(version: str) -> tuple[int, ...]:
    """Of 0.6.1, v0.5.3.post1 or b2843, without the patch; empty for a commit's hash or a name."""
    found = re.match(r"v?(\d+\.\d+)|b?(\d{3,5})(?![\w.])", version.strip().lower())
    return tuple(map(int, (found[1] or found[2]).split("."))) if found else ()


class Calibration(Record):
    offsets: dict[str, dict[str, float]]  # by pool and coefficient, in natural logarithms
    evidence: dict[str, tuple[str, ...]]  # source ids, by "<phase> <evidence key>"
    # 80% of held-out runs lie within this factor, by "<segment> <metric> <nearness>", and with " <stratum>".
    # By "<own pool> <metric>": how far the user's own probes stay from the fit.
    factors: dict[str, float]
    inputs: dict[str, float]  # sums over what was fitted, which show when the fit is stale
    dated_versions: dict[str, tuple[str, ...]]  # by framework: those seen only in runs before CURRENT_SINCE
    probed_threads: dict[str, int] = Field(default_factory=dict, exclude=True)  # by the pool of own_device

    def __hash__(self) -> int:
        return len(self.offsets)  # few are alive at once, and equality tells them apart

    def as_probed(self, deployment: Deployment) -> Deployment:
        """A probe chose its thread count as the best, so more threads must not be taken for more speed."""
        threads = self.probed_threads and self.probed_threads.get(own_pools(deployment)["own_device"])
        return replace(deployment, threads=threads) if threads and not deployment.threads else deployment

    def coefficients(self, deployment: Deployment) -> Coefficients:
        pools = (*pools_of(deployment).values(), *own_pools(deployment).values(), probe_key(deployment))
        logarithms = dict.fromkeys(Coefficients._fields, 0.0)
        for pool in pools:
            for name, offset in self.offsets.get(pool, {}).items():
                logarithms[name] += offset
        return Coefficients(
            *(
                start * math.exp(offset)
                for start, offset in zip(Coefficients(), logarithms.values(), strict=True)
            )
        ).paced()

    def is_dated(self, framework_id: str, version: str | None) -> bool:
        """A release no later than one that only old runs used."""
        dated = self.dated_versions.get(framework_id, ())
        return version in dated or () < release_number(version or "") <= max(
            map(release_number, dated), default=()
        )

    def nearness(self, deployment: Deployment, is_batched: bool) -> tuple[Nearness, Nearness]:
        """Of decoding and of prompts."""
        return self._nearness(deployment, evidence_keys(deployment), is_batched)

    def _nearness(
        self, deployment: Deployment, keys: EvidenceKeys, is_batched: bool
    ) -> tuple[Nearness, Nearness]:
        own = probe_key(deployment)

        def of(phase: Phase) -> Nearness:
            if f"{phase} {own}" in self.evidence:
                return "own"
            if deployment.is_outdated_server or not deployment.framework.shares_engine_runs:
                return "none"
            on_device = f"{phase} {keys.device}" in self.evidence
            on_class = f"{phase} {keys.engine_class}" in self.evidence
            # Another weight format means other kernels, which is one step farther from the evidence.
            in_format = f"decode {keys.weight_format}" in self.evidence
            return NEARNESS[min(1 + (not on_device) + (not on_class) + (not in_format), len(NEARNESS) - 1)]

        decoding = of("batch" if is_batched else "decode")
        return decoding, max(decoding, of("prefill"), key=NEARNESS.index)

    def trust(self, deployment: Deployment, is_batched: bool) -> Trust:
        keys = evidence_keys(deployment)
        decoding, prompts = self._nearness(deployment, keys, is_batched)
        assumed_factors = [
            ASSUMED_SHAPE_FACTOR if deployment.model.shape_is_assumed and decoding != "own" else 1,
            MULTI_SERVER_FACTOR if deployment.devices > deployment.device.devices_per_link else 1,
        ]
        own_model = own_pools(deployment)["own_model"]

        def factor(metric: str, level: Nearness) -> float:
            key = f"{deployment.segment} {metric} {level}"
            measured = measured_factor(self.factors, key, stratum_of(deployment))
            usual = math.exp(math.hypot(*map(math.log, [measured, *assumed_factors])))
            return max(usual, self.factors.get(f"{own_model} {metric}", 1))

        own, on_device, *wider = (
            self.evidence.get(f"decode {key}", ())
            for key in (own_pools(deployment)["own_device"], *keys[:-1])
        )
        # An unmeasured pair borrows from its class of hardware, or its kind.
        sources = (*own, *on_device, *next(filter(None, wider), ()))
        tpot, ttft = factor("tpot", decoding), factor("ttft", prompts)
        # A server's TTFT and TPOT each mix both kinds of step; the whole reply shows how fast steps are.
        steps = (factor("reply", decoding),) * 2 if deployment.is_gpu_serving else (tpot, ttft)
        return Trust(decoding, tpot, ttft, steps[0], steps[1], tuple(dict.fromkeys(sources)))


@cache
def shipped_calibration(independent_only: bool = False) -> Calibration:
    return Calibration.model_validate_json((DATA_DIR / calibration_name(independent_only)).read_bytes())


def calibration_name(independent_only: bool) -> str:
    return "calibration-independent.json" if independent_only else "calibration.json"

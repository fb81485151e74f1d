"""A device that runs a model: one GPU, accelerator, CPU socket or system on a chip."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from advisor.domain.base import Record
from advisor.domain.figure import Figure

DeviceKind = Literal["gpu", "cpu", "igpu", "npu"]
Market = Literal["datacentre", "desktop"]
# How it is bought: a card for a host, a baseboard of eight, a CPU socket, or a whole computer.
SoldAs = Literal["card", "baseboard", "socket", "system", "cloud_only"]
MemoryGib = Annotated[float, Field(ge=0.5, le=100_000)]
BandwidthGbS = Annotated[float, Field(ge=1, le=1_000_000)]
Tflops = Annotated[float, Field(ge=0.01, le=1_000_000)]
PriceUsd = Annotated[float, Field(gt=0, le=1e9)]


class Platform(Record):
    """Devices that run the same software and kernels."""

    id: str
    name: str
    vendor: str
    kind: DeviceKind
    hardware_class: str
    has_fp8_units: bool = False
    usual_fp8_cache: bool = False  # its maker's recipes for 8 and 4 bits come with one
    lacks_bf16: bool = False  # engines are then started in FP16
    # Where a device has no matrix peak, these set the scale that the fit starts from. None is a ceiling.
    matrix_over_vector: float = 4
    assumed_tflops: float | None = None
    assumed_tflops_per_core: float | None = None


class Device(Record):
    id: str
    name: str
    vendor: str
    platform: Platform
    market: Market
    sold_as: SoldAs
    host: str | None = None  # the chip whose memory an integrated GPU or NPU shares
    aliases: tuple[str, ...] = ()
    measured_as: str | None = None  # the id of a typed-in device in the evidence
    linked_devices: int | None = None  # on one fast link, where that spans servers
    family: str | None = None  # of a rented machine in the evidence
    isa: tuple[str, ...] = ()
    memory_gib: Figure
    peak_bandwidth_gb_s: Figure | None = None
    measured_bandwidth_gb_s: Figure | None = None
    bf16_tflops: Figure | None = None
    fp16_tflops: Figure | None = None
    fp8_tflops: Figure | None = None
    int8_tops: Figure | None = None
    fp4_tflops: Figure | None = None
    vector_tflops: Figure | None = None
    interconnect_gb_s: Figure | None = None  # one direction
    cores: Figure | None = None
    max_memory_gib: Figure | None = None
    tdp_w: Figure | None = None
    price_usd: Figure | None = None

    @property
    def evidence_id(self) -> str:
        return self.measured_as or self.id

    @property
    def bandwidth_gb_s(self) -> Figure:
        bandwidth = self.peak_bandwidth_gb_s or self.measured_bandwidth_gb_s
        if bandwidth is None:
            raise ValueError(f"{self.id} has no memory bandwidth")
        return bandwidth

    @property
    def shares_system_memory(self) -> bool:
        return self.sold_as in ("socket", "system")

    @property
    def devices_per_server(self) -> int:
        if self.market == "desktop":
            return 4 if self.sold_as == "card" else 1
        return 2 if self.sold_as == "socket" else 8

    def servers_for(self, devices: int) -> int:
        return math.ceil(devices / self.devices_per_server)

    @property
    def is_lone_chip(self) -> bool:
        """It is not joined to others of its kind, as cards, sockets and pairs of DGX Sparks are."""
        return self.devices_per_server == 1 and self.vendor != "NVIDIA"

    @property
    def devices_per_link(self) -> int:
        return self.linked_devices or self.devices_per_server


class CustomDevice(Record):
    """Hardware outside the catalogue, as a user types it."""

    kind: DeviceKind
    name: str = Field(min_length=1, max_length=200)
    memory_gib: MemoryGib
    peak_bandwidth_gb_s: BandwidthGbS | None = None
    measured_bandwidth_gb_s: BandwidthGbS | None = None
    cores: int | None = Field(default=None, ge=1, le=4096)
    isa: tuple[str, ...] | None = None
    vendor: str | None = None
    bf16_tflops: Tflops | None = None
    fp8_tflops: Tflops | None = None
    interconnect_gb_s: BandwidthGbS | None = None
    platform: str | None = None
    market: Market | None = None
    tdp_w: float | None = Field(default=None, gt=0, le=100_000)
    price_usd: PriceUsd | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.peak_bandwidth_gb_s is None and self.measured_bandwidth_gb_s is None:
            raise ValueError("give peak_bandwidth_gb_s or measured_bandwidth_gb_s")
        needed = {"cpu": ("cores", "isa"), "gpu": ("vendor", "bf16_tflops")}.get(self.kind, ("vendor",))
        if missing := [key for key in needed if getattr(self, key) is None]:
            raise ValueError(f"a device of kind {self.kind!r} needs {' and '.join(missing)}")
        return self


class CloudOffer(Record):
    """An on-demand list price for a whole instance."""

    provider: str
    region: str | None = None
    instance_type: str
    hardware: str | None = None  # None: not a device of the catalogue, or the variant is not stated
    accelerator: str | None = None
    devices: float | None = None
    vcpus: int | None = None
    usd_per_hour: float
    source: str

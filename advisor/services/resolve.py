"""Looks up every name in a scenario."""

from dataclasses import dataclass
from pathlib import Path

from advisor.catalog.assumptions import assumptions_of, daily_shares, length_spread
from advisor.catalog.frameworks import find_framework, frameworks
from advisor.catalog.hardware import FROM_HOST, find_device, with_overrides
from advisor.catalog.models.lookup import find_model
from advisor.catalog.prices import offers_by_provider
from advisor.catalog.rubrics import resolve_needs
from advisor.decision.demand import Demand
from advisor.decision.question import Site, site_of
from advisor.decision.remedies import catalogue_sites
from advisor.decision.rent import usual_provider
from advisor.decision.terms import Baseline
from advisor.domain.base import InputError, faults_in, unknown_name
from advisor.domain.framework import Framework
from advisor.domain.hardware import Device
from advisor.domain.model import Model
from advisor.domain.needs import Needs
from advisor.domain.scenario import CatalogueHardware, Scenario, Workload
from advisor.domain.terms import Current, TypedLine
from advisor.domain.trace import Trace
from advisor.services.traces import find_trace

MOST_GROWTH = 1000


@dataclass(frozen=True)
class ResolvedWorkload:
    model: Model
    frameworks: tuple[Framework, ...]
    trace: Trace | None
    demand: Demand
    baseline: Baseline | None


@dataclass(frozen=True)
class Resolved:
    sites: tuple[Site, ...]  # empty where the catalogue is to be searched
    searched: tuple[Site, ...]  # those, or else the catalogue's
    workloads: tuple[ResolvedWorkload, ...]
    needs: Needs
    provider: str
    typed_lines: tuple[TypedLine, ...]


def resolve(scenario: Scenario, base_dir: Path | None) -> Resolved:
    listed = _sites(scenario)
    sites = listed or catalogue_sites(scenario.deployment)
    with faults_in("frameworks"):
        allowed = _frameworks(scenario.frameworks) or tuple(frameworks().values())
    with faults_in("current"):
        today = _baseline(scenario, scenario.current, sites)
    workloads = []
    for number, workload in enumerate(scenario.workloads, start=1):
        place = f"workloads[{number}]"
        with faults_in(f"{place}.model"):
            model = find_model(workload.model, base_dir)
        with faults_in(f"{place}.current"):
            baseline = _baseline(scenario, workload.current, sites) or today
        with faults_in(f"{place}.frameworks"):
            considered = _frameworks(workload.frameworks) or allowed
        with faults_in(f"{place}.length_spread"):
            length_spread(workload.length_spread)
        with faults_in(f"{place}.trace"):
            trace = find_trace(workload, base_dir)
        if any(other.name == workload.name for other in scenario.workloads[: number - 1]):
            raise InputError(f"{place}.name: {workload.name!r} is used twice")
        considered += (baseline.framework,) if baseline and baseline.framework not in considered else ()
        workloads.append(
            ResolvedWorkload(model, considered, trace, _demand(scenario, workload, place), baseline)
        )
    run_today = [each.baseline.framework.id for each in workloads if each.baseline]
    team = scenario.team.model_copy(update={"knows": (*scenario.team.knows, *run_today)})
    needs = resolve_needs(scenario.must_have, team, scenario.planned_hardware)
    return Resolved(
        listed, sites, tuple(workloads), needs, _provider(scenario, sites), _typed_lines(scenario, sites)
    )


def _demand(scenario: Scenario, workload: Workload, place: str) -> Demand:
    with faults_in(f"{place}.daily_shape"):
        shares = daily_shares(workload.daily_shape)
    demand = Demand(shares, workload.growth_per_year, assumptions_of(scenario)["horizon_years"].known)
    if demand.growth > MOST_GROWTH:
        raise InputError(
            f"{place}.growth_per_year: {workload.growth_per_year:g} "
            f"multiplies the load by {demand.growth:,.0f} "
            f"over the horizon, and at most {MOST_GROWTH:,} is sized for; 0.3 means 30% a year"
        )
    return demand


def _site_named(name: str, sites: tuple[Site, ...]) -> Site:
    by_id = {site.device.id: site for site in sites}
    if name not in by_id:
        raise unknown_name("hardware in this scenario", name, by_id)
    return by_id[name]


def _baseline(scenario: Scenario, current: Current, sites: tuple[Site, ...]) -> Baseline | None:
    if current.framework is None:
        return None
    framework = find_framework(current.framework)
    likely = [site for site in sites if site.owned] or list(sites)
    if current.hardware is None and len(likely) > 1:
        raise InputError("give the hardware that it runs on")
    site = _site_named(current.hardware, sites) if current.hardware else likely[0]
    if not site.owned and scenario.costs.basis == "own":
        raise InputError(
            f"its {site.device.name} would be bought again; list it under hardware with the number owned, "
            'or set costs.basis = "rent"'
        )
    return Baseline(framework, site.device)


def _provider(scenario: Scenario, sites: tuple[Site, ...]) -> str:
    name = scenario.costs.provider
    if name and name not in offers_by_provider():
        raise InputError(f"costs.provider: {unknown_name('provider', name, offers_by_provider())}")
    return name or usual_provider(site.device.id for site in sites)


def _typed_lines(scenario: Scenario, sites: tuple[Site, ...]) -> tuple[TypedLine, ...]:
    lines, workloads = [], [each.name for each in scenario.workloads]
    for number, line in enumerate(scenario.costs.lines, start=1):
        with faults_in(f"costs.lines[{number}]"):
            if line.workload and line.workload not in workloads:
                raise unknown_name("workload", line.workload, workloads)
            if line.hardware:
                _site_named(line.hardware, sites)
            lines.append(
                line.model_copy(update={"framework": line.framework and find_framework(line.framework).id})
            )
    return tuple(lines)


def _frameworks(ids: tuple[str, ...]) -> tuple[Framework, ...]:
    return tuple({framework.id: framework for framework in map(find_framework, ids)}.values())


def _sites(scenario: Scenario) -> tuple[Site, ...]:
    listed: dict[str, Device] = {}
    for number, entry in enumerate(scenario.hardware, start=1):
        is_catalogued = isinstance(entry, CatalogueHardware)
        with faults_in(f"hardware[{number}]{'.id' if is_catalogued else ''}"):
            device = find_device(entry.id if isinstance(entry, CatalogueHardware) else entry)
            if device.id in listed:
                raise InputError(f"{device.id!r} is listed twice")
        with faults_in(f"hardware[{number}].memory_gib"):
            listed[device.id] = (
                with_overrides(device, entry) if isinstance(entry, CatalogueHardware) else device
            )
    sites = []
    for number, (entry, device) in enumerate(zip(scenario.hardware, listed.values(), strict=True), start=1):
        if device.host in listed and isinstance(entry, CatalogueHardware):
            # An integrated GPU or NPU has its host's memory, unless it is given less.
            shared = device.model_copy(update={key: getattr(listed[device.host], key) for key in FROM_HOST})
            device = with_overrides(shared, entry)
        if entry.owned == 0 and not entry.can_add:
            raise InputError(
                f"hardware[{number}].owned: 0 allows no device; leave it out, or set can_add = true"
            )
        if (entry.devices_per_server or 0) > device.devices_per_server:
            raise InputError(
                f"hardware[{number}].devices_per_server: must be at most {device.devices_per_server}"
            )
        if entry.devices_per_server and device.sold_as == "baseboard" and entry.device_limit is None:
            raise InputError(
                f"hardware[{number}].devices_per_server: {device.name} is sold eight to a server"
            )
        sites.append(site_of(device, entry))
    return tuple(sites)

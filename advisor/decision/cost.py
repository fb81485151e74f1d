"""What a fleet costs over the horizon, line by line."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, get_args

from advisor.decision.lines import Doubt, Line
from advisor.decision.placement import Placement, place, to_buy
from advisor.decision.porting import first_stack_weeks
from advisor.decision.question import Site
from advisor.decision.rent import rent
from advisor.decision.sizer import Sized
from advisor.decision.terms import Terms
from advisor.domain.figure import Figure, Provenance
from advisor.domain.hardware import Device
from advisor.domain.terms import LineName
from advisor.domain.units import HOURS_PER_YEAR

STAFF, PORTING = "Staff", "Porting"
PURCHASE = ("Devices", "Hosts")
RUNNING = ("Rent", "Power", "Space", "Licences", STAFF)
LINE_ORDER: tuple[str, ...] = get_args(LineName)
WEEKS_PER_YEAR = 52
SUNK = Line(0, "already at hand, so sunk")


class Holding(NamedTuple):
    """The hardware of one period."""

    placement: Placement
    bought: int  # so far, as are the hosts
    hosts: int
    rented: int
    housed: int  # devices whose space and idling this workload pays for


@dataclass(frozen=True)
class Bill:
    holdings: tuple[Holding, ...]  # by period
    lines: dict[str, Line]
    unscored_usd: dict[str, float]  # by line: work that every option takes
    peak_kw: float

    def sum_of(self, names: Sequence[str]) -> float | None:
        amounts = [line.usd for name, line in self.lines.items() if name in names]
        return None if None in amounts else sum(filter(None, amounts))

    @cached_property
    def total_usd(self) -> float | None:
        return self.sum_of(LINE_ORDER)

    @property
    def work_usd(self) -> float:
        return self.sum_of((STAFF, PORTING)) or 0

    @property
    def cited(self) -> list[str]:
        return [source for line in self.lines.values() for source in line.cited]

    @property
    def scored_usd(self) -> float | None:
        return None if self.total_usd is None else self.total_usd - sum(self.unscored_usd.values())

    @property
    def further_staff_usd(self) -> float:
        """Beyond the easiest stack's, by our assumption."""
        staff = self.lines[STAFF]
        is_ours = STAFF in self.unscored_usd and not staff.is_typed
        return (staff.usd or 0) - self.unscored_usd[STAFF] if is_ours else 0

    @property
    def missing_price(self) -> str:
        return next(line.figure().reason or "" for line in self.lines.values() if line.usd is None)


def holdings_of(terms: Terms, site: Site, sized: Sized, serving: int) -> tuple[Holding, ...] | None:
    """`serving` replicas carry the last period's peak. None where the devices at hand cannot hold them."""
    stock, holdings = site.stock, list[Holding]()
    for period in reversed(terms.demand.periods):
        needed = sized.serving_for(period.last_load * serving / sized.serving) if holdings else serving
        placement = place(min(needed, serving), sized.deployment.devices, stock, sized.question.reliability)
        if placement is None:
            return None
        bought, hosts = (0, 0) if terms.rents else (to_buy(stock, placement), placement.new_servers)
        if holdings:
            bought, hosts = min(bought, holdings[0].bought), min(hosts, holdings[0].hosts)
        is_by_server = terms.rents or stock.comes_filled
        at_hand = placement.devices - (placement.devices_on_new if is_by_server else bought)
        housed = max(at_hand - stock.powered, 0) + bought
        holdings.insert(0, Holding(placement, bought, hosts, placement.devices_on_new * terms.rents, housed))
    return tuple(holdings)


def bill_for(
    terms: Terms,
    site: Site,
    sized: Sized,
    holdings: tuple[Holding, ...],
    ops_points: float,
    load_scale: float = 1,
) -> Bill:
    device, framework, last = site.device, sized.deployment.framework, holdings[-1]
    typed = {
        each.line: Line(-each.usd if each.line == "Value left" else each.usd, "", is_typed=True)
        for each in terms.typed_lines
        if each.framework in (None, framework.id) and each.hardware in (None, device.id)
    }
    lines: dict[str, Line]
    if last.rented:
        lines = {"Rent": rent(terms, site, [each.placement for each in holdings])}
    else:
        lines = {"Devices": _devices(terms, site, last.bought), "Hosts": _hosts(terms, device, last)}
        paid = [typed.get(name, lines[name]) for name in ("Devices", "Hosts")]
        lines |= _depreciation(terms, holdings, *paid)
    if last.rented < last.placement.devices:
        lines["Power"] = _power(terms, device, sized, holdings, load_scale)
        lines |= {"Space": _space(terms, device, holdings)} if device.market == "datacentre" else {}
    if framework.licence_per_gpu or "Licences" in typed:
        lines["Licences"] = _licences(terms, holdings)
    lines |= {PORTING: _porting(terms, device, sized), STAFF: _staff(terms, device, sized, ops_points)}
    lines |= {name: line for name, line in typed.items() if name in lines}
    if "Value left" in typed and "Value left" in lines:
        most_usd = sum(lines[name].usd or 0 for name in PURCHASE)
        if -(lines["Value left"].usd or 0) > most_usd:
            lines["Value left"] = Line(-most_usd, "the whole purchase, since your figure exceeds it")
    return Bill(holdings, lines, _least_work_usd(terms, device), last.housed * _rated_kw(terms, device))


def _least_work_usd(terms: Terms, device: Device) -> dict[str, float]:
    """What even the easiest first stack takes. No choice changes it, so it would only dilute the rest."""
    if terms.running:
        return {}
    weeks = 0 if terms.baseline else first_stack_weeks(device.market)
    years = {
        STAFF: terms.assume(f"{device.market}_engineers") * terms.demand.horizon_years,
        PORTING: weeks / WEEKS_PER_YEAR,
    }
    least = {name: each * _engineer_usd_per_year(terms) for name, each in years.items()}
    for typed in (each for each in terms.typed_lines if each.line in least):
        least[typed.line] = min(least[typed.line], typed.usd)
    return least


def _listed(terms: Terms, name: str) -> Doubt:
    return Doubt(name, 1 + terms.assume("price_spread"))


def _over_years(terms: Terms, amounts: Sequence[float]) -> float:
    return sum(amount * period.years for amount, period in zip(amounts, terms.demand.periods, strict=True))


def _devices(terms: Terms, site: Site, bought: int) -> Line:
    device = site.device
    if bought == 0:
        return SUNK
    if (price := device.price_usd) is None:
        if device.sold_as == "cloud_only":
            return Line(None, '{} cannot be bought; compare with costs.basis = "rent"', (device.name,))
        return Line(None, "no price is on record for {}; type in its price (price_usd)", (device.name,))
    if price.provenance is Provenance.ASSUMPTION:  # the user's own quote
        return Line(bought * price.known * site.price_scale, "{:,} x {}", (bought, price))
    discount = terms.assume("purchase_discount")
    return Line(
        bought * price.known * site.price_scale * (1 - discount),
        "{:,} x {}{}",
        (bought, price, f", less {100 * discount:g}%" if discount else ""),
        _listed(terms, f"price of {device.id}"),
    )


def _hosts(terms: Terms, device: Device, holding: Holding) -> Line:
    bought, hosts, doubt = holding.bought, holding.hosts, _listed(terms, "hosts")
    if not (bought or hosts):
        return SUNK
    if device.sold_as == "baseboard":
        server = terms.assumptions["baseboard_server_usd"]
        return Line(hosts * server.known, "{:,} x {}", (hosts, server), doubt)
    if device.sold_as == "system" and not device.host and device.platform.kind == "gpu":
        return Line(0, "the device's price is for the whole computer")
    host = terms.assumptions["desktop_usd" if device.market == "desktop" else "server_usd"]
    if device.shares_system_memory:
        memory_usd = bought * device.memory_gib.known * terms.assume("memory_usd_per_gib")
        return Line(hosts * host.known + memory_usd, "{:,} x {}, plus memory", (hosts, host), doubt)
    if device.market == "desktop":
        return Line(hosts * host.known, "{:,} x {}", (hosts, host), doubt)
    usd = hosts * host.known + bought * terms.assume("server_usd_per_card")
    return Line(usd, "{:,} x {}, plus CPU and memory per card", (hosts, host), doubt)


def _depreciation(terms: Terms, holdings: Sequence[Holding], devices: Line, hosts: Line) -> dict[str, Line]:
    """Hardware is bought in the year that needs it, and loses its value evenly over its life."""
    if devices.usd is None or not (devices.usd or hosts.usd):
        return {}
    life, usd = terms.assumptions["depreciation_years"], 0.0
    for line, counts in ((devices, [h.bought for h in holdings]), (hosts, [h.hosts for h in holdings])):
        years_held = _over_years(terms, [count / counts[-1] if counts[-1] else 1 for count in counts])
        usd += (line.usd or 0) * (years_held / life.known - 1)
    if usd > 0:
        return {
            "Renewal": Line(usd, "the purchase x years in use beyond its life of {}", (life,), devices.doubt)
        }
    formula = "what straight-line depreciation over {} leaves of the purchase at the horizon"
    return {"Value left": Line(usd, formula, (life,), devices.doubt)} if usd else {}


def _tdp(terms: Terms, device: Device) -> Figure:
    return device.tdp_w or terms.assumptions["unlisted_tdp_w"]


def _host_share(terms: Terms, device: Device) -> float:
    return terms.assume("host_power_share") if device.market == "datacentre" else 0


def _rated_kw(terms: Terms, device: Device) -> float:
    """Of one device and its share of a server, flat out."""
    return _tdp(terms, device).known * (1 + _host_share(terms, device)) / 1000


def _power(
    terms: Terms, device: Device, sized: Sized, holdings: Sequence[Holding], load_scale: float
) -> Line:
    busy = terms.assume("power_share_of_tdp")
    idle, tdps, at_work = min(terms.assume("idle_share_of_tdp"), busy), [], 0.0
    for period, (placement, _, _, rented, housed) in zip(terms.demand.periods, holdings, strict=True):
        in_flight = sized.in_flight * sized.serving / placement.serving * period.mean_load * load_scale
        serving_devices = (placement.devices - rented) * placement.serving / placement.replicas
        at_work = serving_devices * terms.demand.busy_share(in_flight)
        tdps.append(housed * (idle + busy * _host_share(terms, device)) + at_work * (busy - idle))
    tdp = _tdp(terms, device)
    tariff, pue = terms.assumptions["electricity_usd_per_kwh"], terms.assumptions["pue"]
    usd = _over_years(terms, tdps) * tdp.known / 1000 * HOURS_PER_YEAR * tariff.known
    formula = "{:,} x {} switched on, of which {:,.1f} are at work on average; at {}"
    parts, doubt = (holdings[-1].housed, tdp, at_work, tariff), _listed(terms, "power")
    if holdings[-1].housed < holdings[-1].placement.devices - holdings[-1].rented:
        formula = "{:,} x {} switched on beyond another workload's, and {:,.1f} at work on average; at {}"
    if device.market == "desktop":
        return Line(usd, formula, parts, doubt)
    return Line(usd * pue.known, formula + ", with the hosts' power and a PUE of {}", (*parts, pue), doubt)


def _space(terms: Terms, device: Device, holdings: Sequence[Holding]) -> Line:
    price = terms.assumptions["space_usd_per_kw_month"]
    rated_kw = [each.housed * _rated_kw(terms, device) for each in holdings]
    usd = 12 * price.known * _over_years(terms, rated_kw)
    return Line(usd, "{:,.1f} kW rated x {} a month", (rated_kw[-1], price), _listed(terms, "space"))


def _licences(terms: Terms, holdings: Sequence[Holding]) -> Line:
    fee, devices = terms.assumptions["licence_usd_per_gpu_year"], [h.placement.devices for h in holdings]
    usd = fee.known * _over_years(terms, devices)
    return Line(usd, "{:,} x {} a year", (devices[-1], fee), _listed(terms, "licences"))


def _engineer_usd_per_year(terms: Terms) -> float:
    return terms.assume("wage_usd_per_year") * terms.assume("employer_overhead")


def _porting(terms: Terms, device: Device, sized: Sized) -> Line:
    weeks = terms.porting_weeks(sized.deployment.framework, device)
    if not weeks.known:
        return Line(0, "this stack already runs")
    usd = weeks.known * _engineer_usd_per_year(terms) / WEEKS_PER_YEAR
    wage = terms.assumptions["wage_usd_per_year"]
    formula = "{} at {} a year, with overhead ({})"
    return Line(usd, formula, (weeks, wage, weeks.formula), Doubt("porting", round(weeks.factor, 1)))


def _staff(terms: Terms, device: Device, sized: Sized, ops_points: float) -> Line:
    if terms.is_staffed(sized.deployment.framework.id):
        return Line(0, "another workload already pays for running this framework")
    engineers, wage = terms.assumptions[f"{device.market}_engineers"], terms.assumptions["wage_usd_per_year"]
    usd = (
        engineers.known * (2 - ops_points / 100) * _engineer_usd_per_year(terms) * terms.demand.horizon_years
    )
    formula = "{} x (2 - operations score / 100) at {} a year, with overhead"
    return Line(usd, formula, (engineers, wage), Doubt("staff", 1 + terms.assume("staff_spread")))

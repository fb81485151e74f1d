"""When nothing is feasible: the limit that binds, and the smallest changes that were found to work."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from advisor.catalog.hardware import devices
from advisor.decision.misses import overshoot
from advisor.decision.options import services_of
from advisor.decision.question import Site, scaled_load, site_of
from advisor.decision.relaxation import least_relaxations
from advisor.decision.search import rounded
from advisor.decision.sizer import sizer_for
from advisor.decision.standings import LIMITS, Case, Standing, best_on_each_device, contest
from advisor.decision.terms import Spent
from advisor.decision.unverified import unverified
from advisor.domain.figure import estimated
from advisor.domain.figure_text import counted, number_text, to_digits
from advisor.domain.hardware import Market
from advisor.domain.needs import FEATURE_LABELS
from advisor.domain.precision import SIXTEEN_BIT, WEIGHT_FORMATS
from advisor.domain.recommendation import Rejection
from advisor.domain.scenario import Ownership, Slo
from advisor.domain.sentence import Sentence
from advisor.domain.terms import LIMIT_LABELS, MustHave

EIGHT_BIT = ("fp8", "int8", "q8_0")
FOUR_BIT = ("int4", "fp4", "q4_k_m")
CAP_OVER_MEAN = 1.25
ALTERNATIVES_SHOWN = 3
NO_CAUTION = 0.5


def binding_limit(rejections: Sequence[Rejection], slo: Slo) -> Rejection:
    def distance(rejection: Rejection) -> tuple[int, float, bool]:
        ttft, tpot = rejection.best_ttft_ms, rejection.best_tpot_ms
        miss = overshoot(ttft.known, tpot.known, slo) if ttft and tpot else rejection.needs
        is_packaging = rejection.framework != rejection.engine
        return rejection.distance, miss or math.inf, is_packaging

    return min(rejections, key=distance)


def catalogue_sites(market: Market) -> tuple[Site, ...]:
    return tuple(site_of(device, Ownership()) for device in devices().values() if device.market == market)


def what_would_work(case: Case, rejected: Sequence[Rejection]) -> Iterator[str]:
    limit = binding_limit(rejected, case.question.workload.slo)
    if limit.limit == "context":
        yield "Shorten the requests, or choose a model with a longer context."
        return
    if limit.limit in ("precision", "support", "status"):
        yield "Allow other frameworks or precisions; the reasons below say what each one offers."
    if limit.limit in ("budget", "power", "devices"):
        yield from _without_growth(case)
    if limit.limit in ("budget", "power"):
        yield from _higher_limits(case)
        yield from _without_margin(case)
    if limit.limit == "devices":
        sites = tuple(replace(site, stock=replace(site.stock, can_add=True)) for site in case.sites)
        for found, summary in _cheapest(replace(case, sites=sites)):
            last = found.bill.holdings[-1]
            yield Sentence(
                f"Add {counted(last.bought + last.rented, 'device')} (can_add = true): ", summary, "."
            )
    if any(each.limit == "must_have" for each in rejected):
        yield from _fewer_must_haves(case)
    if limit.limit in ("devices", "speed"):
        yield from _relaxed_slo(case, limit)
    if limit.limit in ("budget", "power", "devices") and case.question.workload.slo.availability:
        slo = case.question.workload.slo.model_copy(update={"availability": None})
        for _, summary in _cheapest(case.with_workload(slo=slo)):
            yield Sentence("Drop the availability target, and with it the spares: ", summary, ".")
    if limit.limit in ("devices", "memory"):
        yield from _smaller_cache(case)
    yield from _fewer_bits(case)
    yield from _other_hardware(case)


def _by_cost(case: Case) -> list[Standing]:
    """Priced options first, and among them those that can be trusted most."""

    def key(each: Standing) -> tuple[bool, bool, float]:
        deployment, question = each.sized.deployment, each.sized.question
        is_unmeasured = question.simulator(deployment).trust.nearness == "none"
        is_doubtful = not each.sized.margin.slowness or is_unmeasured or deployment.pp > 1
        return each.bill.total_usd is None, is_doubtful, each.bill.total_usd or each.placement.devices

    return sorted(contest(case)[0], key=key)


def _cheapest(case: Case) -> list[tuple[Standing, str]]:
    """One, or none."""
    return [(each, _summary(case, each)) for each in _by_cost(case)[:1]]


def _summary(case: Case, found: Standing) -> str:
    figures, usd = services_of(case.sizer, [found])[0].fields, found.bill.total_usd
    tco = estimated(float(usd or 0), "USD", "the sum of this option's cost lines", found.bill.cited)
    gaps = unverified(found.sized.deployment, case.terms.needs.must_have, case.terms.seen_running)
    return Sentence(
        f"{found.framework.name}{' (unverified)' * bool(gaps)} at {found.sized.deployment.precision} on ",
        f"{found.placement.devices:,} x {found.site.device.name}, ",
        *("with a TTFT of ", figures["ttft_ms"], ", a TPOT of ", figures["tpot_ms"]),
        *(", a chance of ", figures["slo_chance"], " of meeting the SLO, and "),
        "an unknown TCO" if usd is None else Sentence("a TCO of ", tco),
    )


def _without_growth(case: Case) -> Iterator[str]:
    question, demand = case.question, case.terms.demand
    if demand.growth <= 1:
        return
    today = case.with_workload(**scaled_load(question.workload, 1 / demand.growth))
    terms = replace(case.terms, demand=replace(demand, growth_per_year=0))
    grown = estimated(
        to_digits(question.load, 3), question.load_unit, "the stated load, grown to the horizon's end"
    )
    for _, summary in _cheapest(replace(today, terms=terms)):
        yield Sentence(
            "Size for today's load, and not for the ", grown, " that growth leads to: ", summary, "."
        )


def _without_margin(case: Case) -> Iterator[str]:
    question = replace(case.question, assumptions=case.question.assumptions | {"confidence": NO_CAUTION})
    for _, summary in _cheapest(replace(case, sizer=sizer_for(question))):
        yield Sentence(
            f"Size with no margin for a slower engine (sizing.confidence = {NO_CAUTION}): ", summary, "."
        )


def _limit_text(key: str, need: float) -> str:
    label, unit = LIMIT_LABELS[key]
    return f"the {label[0].lower()}{label[1:]} ({key}) to {number_text(rounded(need, math.ceil), 9)} {unit}"


def _higher_limits(case: Case) -> Iterator[str]:
    terms = case.terms
    unlimited = replace(case, terms=replace(terms, must_have=MustHave()))

    def raised(each: Standing) -> dict[str, tuple[float, float]]:
        needs = dict(zip(Spent._fields, map(sum, zip(each.spent, terms.spent, strict=True)), strict=True))
        limits = {key: (getattr(terms.must_have, key), needs[field]) for field, (key, *_) in LIMITS.items()}
        return {key: (most, need) for key, (most, need) in limits.items() if most is not None and need > most}

    def distance(each: Standing) -> tuple[bool, float]:
        return each.bill.total_usd is None, math.prod(
            need / max(most, 1e-9) for most, need in raised(each).values()
        )

    found = min(contest(unlimited)[0], key=distance)
    changes = [_limit_text(key, need) for key, (_, need) in raised(found).items()]
    yield Sentence(f"Raise {' and '.join(changes)}: ", _summary(unlimited, found), ".")


def _fewer_must_haves(case: Case) -> Iterator[str]:
    needs = case.terms.needs
    asked = {"os": "operating system"} if needs.must_have.os else {}
    for key, label in (asked | {key: FEATURE_LABELS[key] for key in needs.must_have.features}).items():
        must_have = needs.must_have.model_copy(update={key: None if key == "os" else False})
        for _, summary in _cheapest(
            replace(case, terms=replace(case.terms, needs=replace(needs, must_have=must_have)))
        ):
            yield Sentence(f"Drop a must-have ({label}): ", summary, ".")


def _relaxed_slo(case: Case, limit: Rejection) -> Iterator[str]:
    case = replace(case, sites=tuple(site for site in case.sites if site.device.id == limit.hardware))
    for keys, slo in least_relaxations(case):
        changes = [f"{key[:4].upper()} to {number_text(getattr(slo, key), 6)} ms" for key in keys]
        for _, summary in _cheapest(case.with_workload(slo=slo)):
            yield Sentence(f"Relax {' and '.join(changes)}: ", summary, ".")


def _smaller_cache(case: Case) -> Iterator[str]:
    workload, traffic = case.question.workload, case.question.traffic
    cap_tokens = math.ceil(CAP_OVER_MEAN * (traffic.mean_input_tokens + traffic.mean_output_tokens))
    # A cap would not shorten a trace's requests, but turn them away.
    if not (workload.fixed_lengths or workload.trace) and cap_tokens < traffic.context_tokens:
        for _, summary in _cheapest(case.with_workload(max_context_tokens=cap_tokens)):
            yield Sentence(f"Keep requests short (max_context_tokens = {cap_tokens}): ", summary, ".")
    if workload.kv_precision in SIXTEEN_BIT:
        for _, summary in _cheapest(case.with_workload(kv_precision="fp8")):
            yield Sentence('Halve the cache (kv_precision = "fp8"), and check the quality: ', summary, ".")


def _fewer_bits(case: Case) -> Iterator[str]:
    """The widest that works."""
    allowed = case.question.workload.precisions
    least_bits = min(WEIGHT_FORMATS[name].body_bits for name in allowed or (case.question.model.precision,))
    for bits, precisions in ((8, EIGHT_BIT), (4, FOUR_BIT)):
        is_new = least_bits >= 2 * bits and (bits < 8 or bool(allowed))
        if is_new and (found := _cheapest(case.with_workload(precisions=precisions))):
            yield Sentence(f"Allow {bits}-bit weights, and check their quality: ", found[0][1], ".")
            return


def _other_hardware(case: Case) -> Iterator[str]:
    tried = {site.device.id for site in case.sites}
    for market in dict.fromkeys((case.sites[0].device.market, "datacentre")):
        other = replace(
            case, sites=tuple(site for site in catalogue_sites(market) if site.device.id not in tried)
        )
        has_budget = case.terms.must_have.has_budget
        allowed = [each for each in _by_cost(other) if each.bill.total_usd is not None or not has_budget]
        for each in best_on_each_device(allowed)[:ALTERNATIVES_SHOWN]:
            yield Sentence("Use other hardware: ", _summary(other, each), ".")
        if allowed:
            return

"""Several workloads: what each leaves for the next, and one framework for all against the best for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from advisor.decision.placement import Stock, left_after
from advisor.decision.porting import Stack
from advisor.decision.question import Site
from advisor.decision.scores import points_against, score, weighted, yardstick_usd
from advisor.decision.standings import LIMITS, Case, Standing, contest
from advisor.decision.terms import Spent
from advisor.domain.figure import Figure, estimated, unknown
from advisor.domain.outlook import Plan, Tier, Tiers

SINGLE_FRAMEWORK_PLANS = 3
Choices = list[Standing | None]  # by workload, in the order of deciding


def deciding_order(cases: Sequence[Case]) -> list[Case]:
    """The largest first, so that a small model finds the room that it leaves, unless that starves one."""
    order = sorted(cases, key=lambda case: -yardstick_usd(case.question))
    limits = (getattr(order[0].terms.must_have, key) for key, *_ in LIMITS.values())
    is_unlimited = all(site.stock.can_add for site in order[0].sites) and set(limits) == {None}
    if len(order) == 1 or is_unlimited or all(choices := _walk(order, _first, [])):
        return order
    starved_first = [order[place] for place in sorted(range(len(order)), key=lambda at: bool(choices[at]))]
    serves_more = _walk(starved_first, _first, []).count(None) < choices.count(None)
    return starved_first if serves_more else order


def _first(case: Case) -> Standing | None:
    return next(iter(contest(case)[0]), None)


def _stocks_after(sites: Sequence[Site], taken: Sequence[Standing]) -> dict[str, Stock]:
    """A chip's CPU, GPU and NPU share memory and bandwidth, so a model on one takes them all."""
    stocks = {site.device.id: site.stock for site in sites}
    for each in taken:
        used = each.site.device
        for device in (site.device for site in sites):
            if device.id == used.id:
                stocks[used.id] = left_after(each.site.stock, each.placement, each.terms.rents)
            elif (device.host or device.id) == (used.host or used.id):
                stock = stocks[device.id]
                stocks[device.id] = stock.owning(max(stock.devices - each.placement.devices, 0))
    return stocks


def after(case: Case, earlier: Sequence[Standing | None]) -> Case:
    """With the hardware, stacks and budget that earlier choices leave."""
    taken = [each for each in earlier if each]
    left = _stocks_after(case.sites, taken)
    sites = tuple(replace(site, stock=left[site.device.id]) for site in case.sites)
    running = tuple(Stack(each.framework, each.site.device.platform) for each in taken)
    spent = Spent(*map(sum, zip(*(each.spent for each in taken), strict=True)))
    return replace(case, sites=sites, terms=replace(case.terms, running=running, spent=spent))


def _walk(cases: Sequence[Case], choose: Callable[[Case], Standing | None], begun: Choices) -> Choices:
    choices = list(begun)
    for case in cases[len(begun) :]:
        choices.append(choose(after(case, choices)))
    return choices


def _best_for_itself(case: Case) -> Standing | None:
    """Chosen as if no other stack ran, and then charged for running beside them."""
    standings = {each.pair: each for each in contest(case)[0]}
    alone = contest(replace(case, terms=replace(case.terms, running=(), spent=Spent())))[0]
    return next((standings[each.pair] for each in alone if each.pair in standings), None)


def _only(framework_id: str) -> Callable[[Case], Standing | None]:
    def choose(case: Case) -> Standing | None:
        allowed = tuple(each for each in case.frameworks if each.id == framework_id)
        return _first(replace(case, frameworks=allowed))

    return choose


def compare_plans(cases: Sequence[Case], ranked: Sequence[Sequence[Standing]]) -> Tiers | None:
    """`ranked` holds each workload's standings, after the first options of those before it."""
    as_ranked: Choices = [next(iter(each), None) for each in ranked]
    if not any(as_ranked):
        return None
    largest = {each.framework.id: each for each in reversed(ranked[0])}
    single = {
        f"{each.framework.name} for all": _walk(cases, _only(key), [each]) for key, each in largest.items()
    }
    whole = sorted(
        (label for label in single if all(single[label])), key=lambda label: -_total(single[label])
    )
    labelled = {"The best for each": _walk(cases, _best_for_itself, as_ranked[:1])}
    labelled |= {label: single[label] for label in whole[:SINGLE_FRAMEWORK_PLANS]}
    alike: dict[tuple[object, ...], tuple[Choices, list[str]]] = {_key(as_ranked): (as_ranked, [])}
    for label, choices in labelled.items():
        if any(choices):
            alike.setdefault(_key(choices), (choices, []))[1].append(label)
    plans = [_plan(cases, choices, labels, choices is as_ranked) for choices, labels in alike.values()]
    further = [each.bill.work_usd for standings in ranked for each in standings if _is_further_stack(each)]
    return Tiers(
        plans=tuple(sorted(plans, key=lambda plan: (len(plan.unserved), -plan.total_score.known))),
        second_stack_usd=_work_figure(min(further)) if further else None,
    )


def _key(choices: Choices) -> tuple[object, ...]:
    return tuple(each and each.pair for each in choices)


def _is_further_stack(standing: Standing) -> bool:
    return bool(standing.terms.running) and not standing.terms.is_staffed(standing.framework.id)


def _work_figure(usd: float) -> Figure:
    return estimated(float(usd), "USD", "staff and porting for frameworks beyond the first")


def _total(choices: Choices) -> float:
    """TCO is scored on the sum. On the other criteria, a workload counts by its size."""
    chosen = [each for each in choices if each]
    whole_usd = sum(each.yardstick_usd for each in chosen)
    shares = chosen[0].terms.shares
    points = {name: sum(e.points[name] * e.yardstick_usd for e in chosen) / whole_usd for name in shares}
    costs = [each.bill.scored_usd for each in chosen]
    points["tco"] = 0 if None in costs else points_against(sum(filter(None, costs)), whole_usd)
    return weighted(points, shares)


def _plan(cases: Sequence[Case], choices: Choices, labels: list[str], is_as_ranked: bool) -> Plan:
    chosen = [each for each in choices if each]
    sources = [source for each in chosen for source in each.bill.cited]
    tco = estimated(
        float(sum(e.bill.total_usd or 0 for e in chosen)), "USD", "the sum of the workloads' TCO", sources
    )
    if unpriced := [each for each in chosen if each.bill.total_usd is None]:
        tco = unknown("USD", unpriced[0].bill.missing_price)
    tiers = [
        Tier(
            workload=each.sized.question.workload.name,
            framework=each.framework.id,
            hardware=each.site.device.id,
            name=each.name,
            devices=each.placement.devices,
            devices_to_buy=each.bill.holdings[-1].bought,
        )
        for each in chosen
    ]
    return Plan(
        labels=tuple(labels) or ("Each workload's first option",),
        tiers=tuple(tiers),
        unserved=tuple(
            case.question.workload.name for case, each in zip(cases, choices, strict=True) if not each
        ),
        tco_usd=tco,
        further_stacks_usd=_work_figure(
            sum(each.bill.work_usd for each in chosen if _is_further_stack(each))
        ),
        total_score=score(_total(choices), "the weighted score of all workloads together", sources, []),
        is_as_ranked=is_as_ranked,
    )

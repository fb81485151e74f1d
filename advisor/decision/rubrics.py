"""The lock-in and operations scores. Their scales are fixed, so no option can move another's score."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from advisor.catalog.frameworks import frameworks
from advisor.catalog.hardware import platforms
from advisor.catalog.rubrics import Rule, score_rules
from advisor.decision.porting import Stack, leaving_weeks
from advisor.domain.figure import Figure, Provenance, estimated
from advisor.domain.figure_text import counted, number_text
from advisor.domain.framework import Fact, Framework
from advisor.domain.hardware import Device, Market, Platform
from advisor.domain.needs import Destination, Needs, TeamProfile
from advisor.domain.rubric import Rubric, RubricLine

UNSOURCED_POINTS = 50
EXPERIENCE_TEXTS = {
    "none": "has served no models",
    "some": "some, with other frameworks",
    "expert": "expert, with other frameworks",
}


class Finding(NamedTuple):
    text: str
    provenance: Provenance
    amount: float | None = None  # for a rule with a scale
    fact: Fact | None = None


def assess(framework: Framework, device: Device, devices: int, replica_devices: int, needs: Needs) -> Rubric:
    """`devices` are all those in use, spares included."""
    nodes, replica_nodes = device.servers_for(devices), device.servers_for(replica_devices)
    lock_in, lock_in_lines, leaving = _lock_in(framework.id, device.platform, device.market, needs.planned)
    ops_cost, ops_lines = _operations(framework.id, device.market, nodes, replica_nodes, needs.team)
    return Rubric(lines=lock_in_lines + ops_lines, lock_in=lock_in, ops_cost=ops_cost, leaving_weeks=leaving)


@lru_cache(maxsize=1024)
def _lock_in(
    framework_id: str, platform: Platform, market: Market, planned: tuple[Destination, ...]
) -> tuple[Figure, tuple[RubricLine, ...], Figure]:
    framework = frameworks()[framework_id]
    leaving = leaving_weeks(Stack(framework, platform), planned, market)
    vendors = sorted({platforms()[name].vendor for entry in framework.support for name in entry.platforms})
    counted_from = framework.facts["hardware"].model_copy(update={"value": str(len(vendors))})
    found = {
        "hardware_vendors": Finding(", ".join(vendors), Provenance.VENDOR_CLAIM, len(vendors), counted_from)
    }
    if leaving.value is not None:
        text = f"{number_text(leaving.value)} {leaving.unit}"
        found["leaving_weeks"] = Finding(text, Provenance.ESTIMATE, leaving.value)
    return *_scored("lock_in", framework, market, found), leaving


@lru_cache(maxsize=4096)
def _operations(
    framework_id: str, market: Market, nodes: int, replica_nodes: int, team: TeamProfile
) -> tuple[Figure, tuple[RubricLine, ...]]:
    framework, engineers = frameworks()[framework_id], team.size or score_rules().team.size
    staffing = f"{engineers:g} for {counted(nodes, 'node')}"
    found = {
        "nodes": Finding(f"{nodes:,}", Provenance.ESTIMATE, nodes),
        "nodes_per_replica": Finding(f"{replica_nodes:,}", Provenance.ESTIMATE, replica_nodes),
        "nodes_per_engineer": Finding(staffing, Provenance.ASSUMPTION, nodes / engineers),
        "experience": Finding(_experience(framework, team), Provenance.ASSUMPTION),
    }
    return _scored("ops_cost", framework, market, found)


def _experience(framework: Framework, team: TeamProfile) -> str:
    if framework.id in team.knows:
        return "has run it"
    if any(frameworks()[known].engine == framework.engine for known in team.knows):
        return "has run its engine"
    return EXPERIENCE_TEXTS[team.experience or score_rules().team.experience]


def _scored(
    criterion: str, framework: Framework, market: Market, worked_out: dict[str, Finding]
) -> tuple[Figure, tuple[RubricLine, ...]]:
    rules: list[Rule] = [rule for rule in getattr(score_rules(), criterion) if rule.market in (None, market)]
    total_weight = sum(rule.weight for rule in rules)
    lines = []
    for rule in rules:
        fact = framework.facts.get(rule.attribute)
        found = (
            Finding(fact.value, Provenance.VENDOR_CLAIM, fact=fact)
            if fact
            else worked_out.get(rule.attribute)
        )
        lines.append(
            RubricLine(
                criterion=criterion,
                label=rule.label,
                weight_share=rule.weight / total_weight,
                fact=found.fact if found else None,
                finding=found.text if found else "not sourced",
                provenance=found.provenance if found else None,
                points=_points(rule, found) if found else None,
            )
        )
    return _score(lines), tuple(lines)


def _points(rule: Rule, found: Finding) -> float:
    if found.amount is None:
        return next(points for pattern, points in rule.points if re.search(pattern, found.text))
    amounts, points = zip(*rule.scale, strict=True)
    return round(float(np.interp(found.amount, amounts, points)), 1)


def _score(lines: list[RubricLine]) -> Figure:
    def total(unsourced: float) -> float:
        shares = (line.weight_share * (unsourced if line.points is None else line.points) for line in lines)
        return round(sum(shares), 1)

    formula = "rubric points by assumed weights; the range takes facts that are not sourced at 0 and at 100"
    sources = [line.fact.source for line in lines if line.fact]
    return estimated(total(UNSOURCED_POINTS), "points", formula, sources, [total(0), total(100)])

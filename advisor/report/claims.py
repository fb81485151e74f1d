"""Audits in words, tables and a chart."""

from advisor.catalog.frameworks import framework_name
from advisor.catalog.hardware import hardware_name
from advisor.catalog.sources import source_of
from advisor.domain.claim import (
    CAUGHT,
    CLAIMED_LABELS,
    EFFICIENCIES,
    Audit,
    Check,
    Claim,
    Conditions,
    Spread,
    VendorStanding,
    Verdict,
)
from advisor.domain.figure import Figure, estimated, sources_of
from advisor.domain.figure_text import PROVENANCE_LABELS, capitalised, counted, listed
from advisor.domain.measurement import METRIC_UNITS
from advisor.domain.sentence import sourced
from advisor.domain.units import size_text
from advisor.report.document import Block, Bullets, Cell, IntervalChart, Panel, Section, Table, Text

CEILING_DRAWN_WITHIN = 4
VERDICT_MEANINGS: dict[Verdict, str] = {
    "impossible": "beyond the hardware's memory, bandwidth or compute",
    "unverifiable": "conditions, or anything to hold it against, are missing",
    "contradicted": "independent like-for-like runs disagree",
    "doubtful": "far better than the estimate",
    "plausible": "in line with the estimate, or worse",
    "supported": "independent like-for-like runs agree",
}


def claim_text(claim: Claim) -> str:
    """The claimant's words, or failing those, its figures and conditions."""
    if claim.statement:
        return claim.statement
    figures = listed(_figure_text(claim, *entry) for entry in claim.claimed.figures.items())
    against = f" Baseline: {_conditions_text(claim.baseline)}." if claim.baseline else ""
    return f"{capitalised(figures)}: {_conditions_text(claim)}.{against}"


def _figure_text(claim: Claim, metric: str, value: float) -> str:
    if claim.baseline and metric not in EFFICIENCIES:
        amount = f"{value:g} times the baseline's"
    elif metric == "kv_cache_bytes":
        amount = size_text(value)
    elif metric in ("availability", *EFFICIENCIES):
        amount = f"{100 * value:g}%"
    else:
        amount = f"{value:,.10g} {METRIC_UNITS.get(metric, '')}".strip()
    return f"{CLAIMED_LABELS[metric]} {amount}"


def _conditions_text(stated: Conditions) -> str:
    hardware = hardware_name(stated.hardware) if isinstance(stated.hardware, str) else stated.hardware
    parts = (
        ("{}", framework_name(stated.framework or "")),
        ("version {}", stated.framework_version),
        ("{}", getattr(stated.model, "name", stated.model)),
        ("{}", stated.precision),
        (f"{stated.tp} x {{}}" if stated.tp else "{}", getattr(hardware, "name", hardware)),
        ("{:,} at once", stated.concurrency),
        ("{:,} in", stated.input_tokens),
        ("{:,} out", stated.output_tokens),
    )
    return ", ".join(text.format(value) for text, value in parts if value) or "no conditions"


def audit_section(audit: Audit) -> Section:
    claim = audit.claim
    said = f"{claim_text(claim)} [vendor claim]{f' ({claim.claimant})' if claim.claimant else ''}"
    blocks: list[Block] = [
        Text(f"{audit.verdict.capitalize()}: {VERDICT_MEANINGS[audit.verdict]}.", "lead"),
        Text(sourced(said, [claim.source]), label="Claim"),
        Text(sourced(audit.reason, held_against(audit)), label="Why"),
    ]
    blocks += [Text(finding, label="Also") for finding in audit.findings if finding not in audit.reason]
    if claim.source:
        source = source_of(claim.source)
        blocks.append(
            Text(" ".join([f"{source.title} ({source.standing}).", *claim.source_notes]), label="Source")
        )
    for number, check in enumerate(audit.checks):
        blocks += _check_blocks(audit, check, f"{claim.id} {number}")
    blocks += [Text("Questions to put to the vendor", "subheading"), Bullets(list(audit.questions))]
    return Section("A claim put to you" if claim.is_saved or not claim.id else f"Claim {claim.id}", blocks)


def _check_blocks(audit: Audit, check: Check, key: str) -> list[Block]:
    label = capitalised(CLAIMED_LABELS[check.metric])
    blocks: list[Block] = []
    if check.verdict != audit.verdict:
        blocks.append(Text(sourced(f"{check.verdict.capitalize()}. {check.reason}", held_against(audit))))
    if arithmetic := [line for line in check.arithmetic if line not in audit.reason]:
        blocks.append(Bullets([sourced(line, held_against(audit)) for line in arithmetic]))
    if workings := check.workings:
        rows = [list(row) for row in workings.rows]
        blocks += [
            Table(list(workings.header), rows, [1] * len(workings.header)),
            Text(workings.note, "note"),
        ]
    elif check.nearest or check.estimate:
        blocks += _evidence_blocks(check, label, key)
    return [Text(label, "subheading"), *blocks] if blocks else []


def _evidence_blocks(check: Check, label: str, key: str) -> list[Block]:
    marks = [("The claim", check.claimed, "")]
    marks += [("Estimate", check.estimate, "under the claim's conditions")] if check.estimate else []
    marks += [
        (f"{place}. {each.label}", each.figure, each.conditions)
        for place, each in enumerate(check.nearest, 1)
    ]
    rows: list[list[Cell]] = [[name, figure, conditions] for name, figure, conditions in marks]
    figures = [figure for _, figure, _ in marks]
    limit = None
    if ceiling := check.ceiling:
        rows.append(["Ceiling", ceiling, ceiling.formula or ""])
        limit = (
            ceiling.known
            if ceiling.known < CEILING_DRAWN_WITHIN * max(each.known for each in figures)
            else None
        )
    caption = "A bar is an estimate's 80% interval, or the range of pairs of runs."
    caption += " The dashed line is the ceiling." if limit else ""
    unit = "ratio" if check.claimed.unit == "x" else check.claimed.unit
    names = [f"{name} [{PROVENANCE_LABELS[figure.provenance]}]" for name, figure, _ in marks]
    return [
        IntervalChart(key, names, [Panel(f"{label}, {unit}", figures, limit)], caption),
        Table(["", label, "Conditions"], rows, [1.2, 0, 2]),
    ]


def summary_section(title: str, audits: list[Audit]) -> Section:
    rows: list[list[Cell]] = [
        [
            audit.claim.id or "",
            claim_cell(audit.claim),
            audit.verdict,
            sourced(
                "\n".join(filter(None, (audit.reason, " ".join(audit.claim.source_notes)))),
                held_against(audit),
            ),
        ]
        for audit in audits
    ]
    sources = (
        *filter(None, (audit.claim.source for audit in audits)),
        *(key for audit in audits for key in held_against(audit)),
    )
    note = (
        "The claims are vendor claims. Figures in the reasons are estimates, "
        "unless they are credited or tagged."
    )
    return Section(
        title, [Table(["", "Claim", "Verdict", "Why"], rows, [0, 1, 0, 2], sources), Text(note, "note")]
    )


def claim_cell(claim: Claim) -> str:
    said = f"{claim_text(claim)} [vendor claim]\n{claim.claimant or 'claimant not stated'}"
    return sourced(said, [claim.source])


def held_against(audit: Audit) -> tuple[str, ...]:
    nearest = [each.figure for check in audit.checks for each in check.nearest[:1]]
    return sources_of(*nearest, *(each for check in audit.checks for each in (check.ceiling, check.estimate)))


def vendors_section(standings: list[VendorStanding]) -> Section:
    leads = {
        "Against like runs": [each.lead_over_measured for each in standings],
        "Against the independent estimate": [each.lead_over_estimate for each in standings],
        "Against the ceiling": [each.lead_over_ceiling for each in standings],
    }
    shown = {title: spreads for title, spreads in leads.items() if any(spreads)}
    rows: list[list[Cell]] = [
        [
            f"{each.publisher}\n{', '.join(each.sources)}",
            ", ".join(
                f"{each.verdicts[name]:,} {name}" for name in VERDICT_MEANINGS if name in each.verdicts
            ),
            *(cell for spreads in shown.values() for cell in _lead_cells(spreads[place], each.sources)),
        ]
        for place, each in enumerate(standings)
    ]
    header = ["Publisher", "Runs, by verdict", *(name for title in shown for name in (title, ""))]
    note = (
        "Each unflagged run is audited as a claim, with estimates fitted to independent runs alone. A ratio "
        "above 1 means that the vendor's figure is the better one; it is the median, with the 10th and 90th "
        "percentiles. A run is unverifiable where its conditions are missing, its model or device has no "
        "known shape, or its load is a request rate. "
        "Doubtful may mean good tuning, or thin independent evidence."
    )
    if not any(leads["Against like runs"]):
        note += " No independent source has repeated any of these runs under the same conditions."
    blocks: list[Block] = [Text(note, "note"), Table(header, rows, [2, 2, *[0] * (len(header) - 2)])]
    for each in standings:
        if caught := sum(each.verdicts.get(name, 0) for name in CAUGHT):
            title = f"{each.publisher}: examples of {counted(caught, 'questioned run')}"
            blocks += [
                Text(title, "subheading"),
                Bullets([f"{key}: {text}" for key, text in each.worst.items()]),
            ]
    return Section("Vendors' published tables", blocks)


def _lead_cells(spread: Spread | None, sources: tuple[str, ...]) -> list[Figure | str]:
    if spread is None:
        return ["none", ""]
    lead = estimated(
        spread.median, "x", "the vendor's speed over the other", sources, (spread.low, spread.high)
    )
    return [lead, counted(spread.count, "run").replace(" ", "\N{NO-BREAK SPACE}")]

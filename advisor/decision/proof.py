"""What to do next: a proof of concept, and when to decide again."""

import math
from collections.abc import Iterator, Sequence

from advisor.decision.question import Question
from advisor.decision.standings import Standing
from advisor.domain.figure import assumed, estimated
from advisor.domain.figure_text import capitalised, listed, number_text, to_digits
from advisor.domain.outlook import Flip, Gate
from advisor.domain.precision import SIXTEEN_BIT, WEIGHT_FORMATS
from advisor.domain.recommendation import Option
from advisor.domain.sentence import Sentence

# Assumptions.
QUALITY_PROMPTS = 300
QUALITY_LOSS = assumed(2, "%")
HIT_SHARE_SLACK = 0.05
TRIAL_MINUTES = 30
FLIPS_WATCHED = 2


def gates(standing: Standing, option: Option, hit_share: float | None) -> Iterator[Gate]:
    question = standing.sized.question
    if option.unverified:
        yield Gate(
            name="Support",
            test=f"Start it with this model. {' '.join(option.unverified)}",
            passes="It loads, answers sensibly and has every must-have",
            fails="Any does not: take the next option",
        )
    yield _speed_gate(question, standing.sized.serving)
    if change := _change_of_weights(standing, option):
        yield Gate(
            name="Quality",
            test=(
                f"{change} Score {QUALITY_PROMPTS} or more of your own tasks against the model as published."
            ),
            passes=Sentence("The score falls by at most ", QUALITY_LOSS),
            fails="It falls more: allow only the model's own precision, and rank again",
        )
    if hit_share is not None:
        least = estimated(
            max(round(100 * (hit_share - HIT_SHARE_SLACK)), 0),
            "%",
            "a little under the share that the sizing counts on",
        )
        what = "prompt tokens" if question.traffic.has_blocks else "histories"
        yield Gate(
            name="Sticky routing",
            test=(
                "The sizing relies on cached history. Route each user to one replica, "
                "and read the engine's cache hits."
            ),
            passes=Sentence("At least ", least, f" of {what} are found"),
            fails="Fewer: mend the routing, or rank again without caching",
        )
    if option.spares:
        stopped = f"one of the {option.servers:,} servers" if _outlasts_a_server(standing) else "a replica"
        yield Gate(
            name="Failover",
            test=f"At the peak load, stop {stopped}.",
            passes="The SLO holds again within a minute",
            fails="It does not: mend the health checks, or add a spare",
        )
    yield from _quote_gate(option)


def _speed_gate(question: Question, serving: int) -> Gate:
    slo, share = question.workload.slo, question.load / serving
    load = estimated(
        math.ceil(share) if question.workload.clients else to_digits(share, 2),
        question.load_unit,
        "the peak / the serving replicas",
    )
    limits = [
        f"{name} {{}} {number_text(ms, 6)} ms" for name, ms in (("TTFT", slo.ttft_ms), ("TPOT", slo.tpot_ms))
    ]
    return Gate(
        name="Speed",
        test=Sentence(
            f"Run one replica for {TRIAL_MINUTES} minutes on your own prompts, at ",
            load,
            ", its share of the peak.",
        ),
        passes=(
            f"P{slo.percentile:g} {' and '.join(each.format('at most') for each in limits)}, "
            "with no failed request"
        ),
        fails=f"{' or '.join(each.format('over') for each in limits)}: import the run, and rank again",
    )


def _outlasts_a_server(standing: Standing) -> bool:
    return max(group.replicas for group in standing.placement.groups) <= standing.placement.spares


def _change_of_weights(standing: Standing, option: Option) -> str | None:
    own, weights = standing.sized.question.model.precision, standing.framework.weights
    changes = []
    if WEIGHT_FORMATS[option.precision].body_bits < WEIGHT_FORMATS[own].body_bits:
        changes.append(f"its weights are quantised to {option.precision}")
    elif option.precision != own:
        changes.append(f"its weights are converted from {own} to {option.precision}")
    elif option.preparation and "Hugging Face" not in weights:
        changes.append(f"its weights are converted to {weights}")
    if option.kv_precision not in SIXTEEN_BIT:
        changes.append(f"its cache is quantised to {option.kv_precision}")
    return f"{capitalised(listed(changes))}." if changes else None


def _quote_gate(option: Option) -> Iterator[Gate]:
    if not (option.devices_to_buy or option.devices_rented):
        return
    listed_usd = option.cost_lines["Rent"] if option.devices_rented else option.purchase_usd
    what = "the rent over the horizon" if option.devices_rented else "the devices and their hosts"
    passes, fails = "With it typed in, it still ranks first", "It does not"
    if listed_usd.value is not None:
        passes, fails = Sentence("At most ", listed_usd), "More: type it in, and rank again"
    yield Gate(name="Price", test=f"Get a quote for {what}.", passes=passes, fails=fails)


def reopen_when(standing: Standing, option: Option, flips: Sequence[Flip]) -> Iterator[str]:
    question = standing.sized.question
    traffic, sized_for = question.traffic, question.load * standing.sized.sized_headroom
    most = estimated(
        question.shown_limit(sized_for),
        question.load_unit,
        "the most load within the SLO, with the margin that the fleet was sized for",
        option.max_load.sources,
    )
    yield Sentence("The peak load passes ", most, ", which uses up the fleet's margin.")
    yield (
        "The model or the SLO changes, or mean lengths move by a quarter "
        f"from {traffic.mean_input_tokens:,} tokens in "
        f"and {traffic.mean_output_tokens:,} out."
    )
    for flip in [each for each in flips if each.kind == "price"][:FLIPS_WATCHED]:
        yield Sentence(f"{flip.input} moves from ", flip.now, " to ", flip.at, ".")
    yield (
        f"{option.framework_name} changes its licence or stops releasing, "
        "or a rival's release measures faster on your model."
    )
    if planned := standing.terms.needs.planned:
        yield f"The planned hardware is ordered: {listed(each.name for each in planned)}."

"""What the first option asks of the budget, in words."""

from advisor.domain.figure import Figure, estimated
from advisor.domain.figure_text import counted, value_text
from advisor.domain.recommendation import Option, Recommendation, WorkloadResult
from advisor.domain.scenario import Workload
from advisor.domain.sentence import Sentence
from advisor.report.naming import option_name


def uses_room_left(option: Option) -> bool:
    is_paid_for = (
        option.devices_rented or option.devices_to_buy or option.purchase_usd.value or option.sunk_usd
    )
    return option.tco_usd.value is not None and not is_paid_for


def api_standing(api_usd: Figure, own_usd: Figure) -> str:
    """Reads on from "would cost". Two costs that print alike are not told apart."""
    if value_text(api_usd) == value_text(own_usd):
        return "about the same"
    return "less" if api_usd.known < own_usd.known else "more"


def spend_text(workload: Workload, result: WorkloadResult) -> str:
    option = result.options[0]
    if option.tco_usd.value is None:
        return f"Unknown: {option.tco_usd.reason}."
    text: str
    if option.devices_rented:
        text = Sentence(
            f"Rent {option.devices_rented:,} x {option.hardware_name} for ", option.cost_lines["Rent"], "."
        )
    elif option.purchase_usd.value or option.devices_to_buy:
        whole = ", as it comes eight to a server," if option.devices_to_buy > option.devices else ""
        bought = (
            f"{option.devices_to_buy:,} x {option.hardware_name}{whole}" if option.devices_to_buy else "hosts"
        )
        text = Sentence(f"Buy {bought} for ", option.purchase_usd, ".")
        if (left := option.cost_lines.get("Value left")) and left.value:
            worth = estimated(-left.value, left.unit, left.formula or "", left.sources)
            text += Sentence(" The TCO deducts the ", worth, " that is left of its value at the end.")
    elif uses_room_left(option):
        text = "It goes into room left on the servers that another workload buys."
    else:
        text = "The hardware is already owned, so its price is sunk."
    if len(set(option.devices_by_year)) > 1:
        text += (
            " That is over the horizon: the first year runs on "
            f"{counted(option.devices_by_year[0], 'device')}."
        )
    if option.spares:
        text += f" The fleet spans {counted(option.servers, 'server')} for its availability target."
    api = result.sourcing.ways[-1] if result.sourcing else None
    if api and api.tco_usd.value is not None:
        standing = api_standing(api.tco_usd, option.tco_usd)
        is_listed = workload.api.output_usd_per_million is None
        which = "The median hosted API" if is_listed else "Your hosted API"
        text += Sentence(f" {which} would cost {standing}: ", api.tco_usd, ".")
        cheapest = api.tco_usd.model_copy(update={"value": api.tco_usd.bounds[0]})
        if is_listed and standing != "less" and api_standing(cheapest, option.tco_usd) == "less":
            text += " The cheapest host would cost less."
    return text


def unpriced_text(answer: Recommendation, result: WorkloadResult) -> str | None:
    """Only for hardware that the user listed: a search of the catalogue always meets some."""
    option = next((each for each in result.options if each.winning_price), None)
    if not (answer.scenario.hardware and answer.scenario.weights.tco and option and option.winning_price):
        return None
    text = f"{option_name(option)} also meets the SLO, but ranks low for want of a price. "
    if option.winning_price.value is None:
        return text + "Type in its price to place it."
    return Sentence(text, "It would come first at up to ", option.winning_price, " a device, so get a quote.")

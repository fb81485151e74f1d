"""What hosted APIs charge for an open model, as genai-prices bundles it. Nothing is fetched."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

SOURCE = "genai-prices"
# Some prices change with the date or the hour, and a memo must come out the same again.
PRICES_AS_OF = datetime(2027, 1, 2, 12, tzinfo=UTC)
ROUTER_PREFIX = "huggingface_"
# What hosts put around a model's name. Free and batch tiers keep their suffix, and so do not match.
_PREFIXES = re.compile(r"^(databricks-|openai\.|meta\.|qwen\.|meta-)+")
_SUFFIXES = re.compile(r"(-(instruct|it|hf|turbo|versatile|instant|fp8|fast|maas|v?1:0))+$")


class HostedPrice(NamedTuple):
    provider: str
    model: str
    usd_per_request: float


def _bare(name: str) -> str:
    last_part = name.lower().rpartition("/")[2]
    return re.sub(r"[^a-z0-9]", "", _SUFFIXES.sub("", _PREFIXES.sub("", last_part)))


@lru_cache(maxsize=64)
def hosted_prices(
    model_name: str, input_tokens: int, cached_tokens: int, output_tokens: int, context_tokens: int
) -> tuple[HostedPrice, ...]:
    """Each provider's cheapest that holds the context, cheapest first."""
    from genai_prices import Usage  # a tenth of a second
    from genai_prices.data import providers

    usage = Usage(input_tokens=input_tokens, cache_read_tokens=cached_tokens, output_tokens=output_tokens)
    wanted, found = _bare(model_name), []
    for provider in providers:
        for model in provider.models:
            is_too_short = (model.context_window or context_tokens) < context_tokens
            if not wanted or model.deprecated or is_too_short or _bare(model.id) != wanted:
                continue
            price = model.calc_price(usage, provider, genai_request_timestamp=PRICES_AS_OF)
            if price.output_price:  # an entry without prices computes to zero
                name = provider.id.removeprefix(ROUTER_PREFIX).removesuffix("-ai")
                found.append(HostedPrice(name, model.id, float(price.total_price)))
    cheapest: dict[str, HostedPrice] = {}
    for each in sorted(found, key=lambda each: each.usd_per_request):
        cheapest.setdefault(each.provider, each)
    return tuple(cheapest.values())

"""Price a request at API prices: those in the config file, or else those of genai-prices."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated, NamedTuple

from msgspec import Meta

from cly.store.config.settings import Table, read_table
from cly.store.system.times import now, stored_time

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]
_LISTED_KEYS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# Listed prices change on the hour or the half hour, so times that agree this far share them.
_TEN_MINUTES = len("2026-10-07T10:3")


class Price(Table, frozen=True):
    """A price is in dollars for a million tokens, as in a [prices.MODEL] table."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None  # by default as input
    cache_write: _Dollars | None = None  # by default as input
    cache_write_1h: _Dollars | None = None  # by default as cache_write


class _Tier(NamedTuple):
    above: int  # It holds for all tokens of a request that sends more than this many.
    rates: tuple[float, ...]  # in the order of _LISTED_KEYS


class Prices:
    """This holds the prices of every model. Nothing is fetched: the list comes with the library."""

    def __init__(self) -> None:
        self.own = read_table("prices", dict[str, Price])
        self._listed: dict[int, tuple[ModelPrice, list[_Tier]]] = {}  # Prices have no hash.
        self._tiers = cache(self._find_tiers)

    def cost(self, model: str | None, time: str | None, sent: int, *tokens: int) -> float | None:
        """Return the dollars for one request, or None if its model has no price.

        The tokens are input, output, cache reads, and cache writes for minutes and for an hour.
        """
        for above, rates in self._tiers(model or "", (time or "")[:_TEN_MINUTES]):
            if sent > above:
                return sum(map(float.__mul__, rates, tokens)) / 1e6
        return None

    def _find_tiers(self, model: str, time: str) -> list[_Tier]:
        """Return a model's tiers at one time, the highest first."""
        if own := self._own_price(model):
            return [_Tier(-1, _rates(own))]
        if not (listed := _listed_model(model)):
            return []
        price = listed.get_prices(datetime.fromisoformat(stored_time(f"{time}0Z") or now()))
        if id(price) not in self._listed:
            self._listed[id(price)] = (price, _listed_tiers(price))
        return self._listed[id(price)][1]

    def _own_price(self, model: str) -> Price | None:
        """Return the price under the model's own name, or else under the longest pattern."""
        for name in sorted(self.own, key=lambda name: ("*" in name, -len(name))):
            if model and re.fullmatch(re.escape(name).replace(r"\*", ".*"), model, re.IGNORECASE):
                return self.own[name]
        return None


def dollars(cost: float) -> str:
    """Return an amount in cents, but never round one down to nothing."""
    return "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def _rates(price: Price) -> tuple[float, ...]:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    hour = write if price.cache_write_1h is None else price.cache_write_1h
    return (price.input, price.output, read, write, hour)


@cache
def _listed_model(name: str) -> "ModelInfo | None":
    """Find a model under the name that its maker, Amazon Bedrock or OpenRouter gives it."""
    if not name:
        return None
    from genai_prices.data_snapshot import get_snapshot

    bare = name.rpartition("/")[2]
    places: list[tuple[str | None, str]] = [("openrouter", name)] if "/" in name else []
    # The list tells a maker by the model's name, but gives GLM its prices within China in place of
    # Z.ai's, and has Qwen's only through resellers.
    places += [("zai", bare), (None, bare), ("aws", bare), ("openrouter", f"qwen/{bare}")]
    for provider, model in places:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(model, None, provider, None)[1]
    return None


def _listed_tiers(listed: "ModelPrice") -> list[_Tier]:
    prices = [getattr(listed, f"{key}_mtok") for key in _LISTED_KEYS]
    if None in prices[:2]:
        return []
    # Each kind of token has a base price, which tiers with higher starts replace.
    steps = [
        {-1: getattr(price, "base", price)}
        | {tier.start: tier.price for tier in getattr(price, "tiers", ())}
        for price in prices
    ]
    tiers = []
    for above in sorted({start for step in steps for start in step}, reverse=True):
        fresh, output, *cached = (step[max(s for s in step if s <= above)] for step in steps)
        others = (None if rate is None else float(rate) for rate in cached)
        tiers.append(_Tier(above, _rates(Price(float(fresh), float(output), *others))))
    return tiers

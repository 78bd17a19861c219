"""Amounts of money. `cents` are hundredths in every currency, even in one that has none."""

import re
from decimal import Decimal
from functools import lru_cache

from babel import Locale
from babel.numbers import format_currency, format_decimal, get_currency_precision

_AMOUNT = "{amount}"


def unit_cents(currency: str) -> int:
    """The least that can be paid: 100 for yen, and 1 for most currencies."""
    return int(10 ** max(0, 2 - get_currency_precision(currency)))


def payable_cents(cents: int, currency: str) -> int:
    """The amount, rounded up to what can be paid."""
    return cents + -cents % unit_cents(currency)


@lru_cache(maxsize=256)
def money_pattern(currency: str, locale: Locale) -> str:
    """Where the currency's sign goes, as in `{amount} €`."""
    pattern = re.sub(r"1(\D0+)?", _AMOUNT, format_currency(1, currency, locale=locale))
    # CLDR puts a space between a code and its amount, and Babel leaves it out.
    return re.sub(r"(?<=[A-Za-z])\{", " {", pattern)


def write_money(cents: int, currency: str, locale: Locale) -> str:
    """A currency without decimals gets them only for a fraction, which must not be hidden."""
    unit = unit_cents(currency)
    digits = "#,##0" if unit == 100 and cents % unit == 0 else "#,##0.00"
    amount = format_decimal(Decimal(abs(int(cents))) / 100, digits, locale)
    return "-" * (cents < 0) + money_pattern(currency, locale).replace(_AMOUNT, amount)

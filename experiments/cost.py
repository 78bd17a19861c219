"""What a study offers on a recruiter's site, and whether that is enough."""

import math

from hunchlab.experiments.languages.money import unit_cents
from hunchlab.experiments.scoring import max_bonus_cents
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.experiments.study import Study
from hunchlab.experiments.wording import format_count, format_money


def hourly_cents(cents: int, minutes: float) -> int:
    """The hourly rate of `cents` for `minutes`, rounded down."""
    return math.floor(cents * 60 / minutes)


def advertised_minutes(study: Study) -> int:
    """Recruiters take whole minutes. The consent page rounds in the same way."""
    return max(1, round(study.minutes))


def describe_study(study: Study) -> str:
    """What people read before they accept the study."""
    if study.recruitment.description:
        return study.recruitment.description.strip()
    lexicon, bonus = study.lexicon, max_bonus_cents(study.timeline)
    duration = lexicon.duration(advertised_minutes(study), "minute")
    text = lexicon.word("listing", count=study.timeline.n_trials, duration=duration)
    amount = lexicon.money(bonus, study.pay.currency)
    return lexicon.word("listing_bonus", listing=text, amount=amount) if bonus else text


def underpayment(
    study: Study, service: str, *, minimum_cents: int | None = None, minutes: int | None = None
) -> str | None:
    """Why the base pay is too low for `service`, with the pay that would do; or else None.

    `minimum_cents` is the hourly minimum that the recruiter states today, and `minutes` the length
    on its listing, if they are known.
    """
    pay, name = study.pay, SERVICES[service].label
    minimum = minimum_cents or SERVICES[service].minimum_hourly_cents.get(pay.currency, 0)
    minutes = minutes or advertised_minutes(study)
    enough = -(-minimum * minutes // 60)
    if pay.base_cents >= enough:
        return None
    base, rate, least, needed = (
        format_money(cents, pay.currency)
        for cents in (pay.base_cents, hourly_cents(pay.base_cents, minutes), minimum, enough)
    )
    return (
        f"Base pay of {base} for {format_count(minutes, 'minute')} is {rate} an hour, below "
        f"{name}'s minimum of {least}; bonuses do not count. {needed} would meet it: set "
        f"pay.base_cents to {enough} or more."
    )


def pay_advice(study: Study) -> list[str]:
    """What would stop a recruiter from taking this study."""
    service, currency = study.recruitment.service, study.pay.currency
    label, currencies = SERVICES[service].label, SERVICES[service].minimum_hourly_cents
    if currencies and currency not in currencies:
        return [f"{label} pays in {' or '.join(currencies)}, not {currency}. Set pay.currency."]
    if (cents := study.pay.base_cents) % unit_cents(currency):
        return [
            f"Base pay of {format_money(cents, currency)} cannot be paid. Amounts are hundredths "
            f"in every currency: for {format_money(100 * cents, currency)}, set pay.base_cents "
            f"to {100 * cents}."
        ]
    # A paid study with no recruiter yet is held to the one that it will most likely use.
    if service == "link" and study.pay.base_cents:
        service = "prolific"
    return list(filter(None, [underpayment(study, service)]))


def spending_cap_cents(study: Study, places: int) -> int:
    """The most that may be paid in all, before fees, once `places` have been ordered.

    By default that is the best possible pay for every place, and for a quarter as many again,
    because people who finish after timing out are paid on top.
    """
    if study.recruitment.spending_cap_cents is not None:
        return study.recruitment.spending_cap_cents
    people = max(places, study.recruitment.participants)
    return (people + -(-people // 4)) * (study.pay.base_cents + max_bonus_cents(study.timeline))

"""Consent, instructions and debrief, with amounts and times drawn from the settings.

Pages are plain text: a blank line ends a paragraph, and "- " starts a list item.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hunchlab.experiments.costs import duration_minutes
from hunchlab.experiments.scoring import max_bonus_cents
from hunchlab.experiments.wording import fill, format_count, format_money

if TYPE_CHECKING:
    from hunchlab.experiments.study import Study


@dataclass(frozen=True)
class Pages:
    consent: str
    instructions: str
    debrief: str


def placeholders(study: "Study") -> dict[str, str]:
    """What a page may quote. Without a deadline or digits, no page can promise them."""
    pay = study.pay
    amounts = {
        "base_pay": pay.base_cents,
        "in_time_bonus": pay.in_time_cents,
        "speed_bonus": pay.speed_cents,
        "probe_bonus": pay.probe_cents,
        "max_bonus": max_bonus_cents(study),
    }
    values = {name: format_money(cents, pay.currency) for name, cents in amounts.items()}
    values["contact"] = study.text.contact
    values["trials"] = str(study.n_trials)
    values["duration"] = format_count(max(1, round(duration_minutes(study))), "minute")
    values["low_label"] = study.scale.low_label
    values["high_label"] = study.scale.high_label
    if study.trial.deadline_ms:
        values["deadline"] = format_count(study.trial.deadline_ms / 1000, "second")
    if study.digit_load:
        values["digits"] = format_count(study.digit_load.length, "digit")
    return values


def fill_pages(study: "Study") -> Pages:
    values = placeholders(study)
    return Pages(
        *(
            fill(getattr(study.text, page), values, key=f"text.{page}", source="this study")
            for page in ("consent", "instructions", "debrief")
        )
    )

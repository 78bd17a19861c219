"""A made-up panel, which names its members in `?member=` and pays those who come back to it."""

from hunchlab.experiments.services.service import Service


class Panel(Service):
    label = full_name = "Example Panel"
    id_parameter = "member"
    link_query = "?member=[MEMBER]"
    minimum_hourly_cents = {"USD": 900}
    approves = True

    survey: int

    def completion_link(self, code: str) -> str:
        return f"https://panel.example/surveys/{self.survey}/done?code={code}"

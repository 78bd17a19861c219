"""The services that `recruitment.service` can name. A name is stored with each participant."""

from pkgutil import resolve_name

from hunchlab.experiments.services.service import Service

SERVICES: dict[str, type[Service]] = {
    "link": resolve_name("hunchlab.experiments.services.link:Link"),
    "prolific": resolve_name("hunchlab.experiments.services.prolific:Prolific"),
    "mturk": resolve_name("hunchlab.experiments.services.mturk:MTurk"),
    "connect": resolve_name("hunchlab.experiments.services.connect:Connect"),
    "sona": resolve_name("hunchlab.experiments.services.sona:Sona"),
}

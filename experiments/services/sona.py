"""One study on one university's Sona site. Its IDs are numbered in sequence."""

from pydantic import Field

from hunchlab.experiments.services.addresses import Origin
from hunchlab.experiments.services.service import Service


class Sona(Service):
    label = full_name = "Sona"
    way_out = "way_out_sona"
    id_parameter = "survey_code"
    link_query = "?survey_code=%SURVEY_CODE%"
    grants_credit = True
    recruiter = "hunchlab.webapp.recruiters.sona:SonaRecruiter"

    site: Origin
    experiment_id: int = Field(ge=1)

"""A plain link, for a class or a lab: `/s/STUDY`, or `/s/STUDY?id=ID` to know who took part."""

from hunchlab.experiments.services.service import Service


class Link(Service):
    label = "a plain link"
    full_name = "A link from the researcher"
    way_out = "way_out_link"
    id_parameter = "id"
    needs_id = False
    recruiter = "hunchlab.webapp.recruiters.link:LinkRecruiter"

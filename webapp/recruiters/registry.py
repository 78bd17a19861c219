"""The recruiter, the account and the entry link of each service."""

from pkgutil import resolve_name

from hunchlab.errors import HunchlabError
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.experiments.study import Study
from hunchlab.webapp.recruiters.account import Account
from hunchlab.webapp.recruiters.interface import Recruiter
from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.database import Store


def make_recruiter(name: str, signatures: Signatures, store: Store) -> Recruiter:
    kind: type[Recruiter] = resolve_name(SERVICES[name].recruiter)
    return kind(SERVICES[name], signatures, store)


def open_account(study: Study, name: str, signatures: Signatures) -> Account:
    if (kind := SERVICES[name].account) is None:
        raise HunchlabError(
            f"{study.name} recruits through {SERVICES[name].label}, where Hunchlab manages no "
            "listing. `hunchlab recruit show` gives its link. Or set recruitment.service to "
            '"prolific".'
        )
    account: Account = resolve_name(kind)(study, signatures)
    return account


def entry_link(study: Study, base_url: str) -> str:
    """The link to give the recruiter. `recruitment.public_url`, if set, replaces `base_url`."""
    site = (study.recruitment.public_url or base_url).rstrip("/")
    return f"{site}/s/{study.name}{study.recruitment.rules.link_query}"

"""What every request works with."""

from collections.abc import Callable

from flask import current_app

from hunchlab.webapp.participant.clock import Clock, system_clock
from hunchlab.webapp.participant.rate_limits import RUN_REQUESTS_PER_MINUTE, RateLimit
from hunchlab.webapp.participant.recruiters import make_recruiters
from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.database import Store
from hunchlab.webapp.studies.catalog import Catalog
from hunchlab.webapp.workspace import Workspace


class Context:
    """One workspace in one server process. It holds caches, and no participant's state."""

    def __init__(
        self, workspace: Workspace, store: Store, clock: Callable[[], float] | None = None
    ) -> None:
        """`clock` stands in for the machine's clocks, and gives seconds since 1970."""
        self.clock = Clock(clock, clock, boot="given") if clock else system_clock()
        self.workspace = workspace
        self.store = store
        self.catalog = Catalog(workspace, store)
        self.signatures = Signatures(workspace.secrets)
        self.recruiters = make_recruiters(self.signatures, store, self.now)
        self.entry_limit = RateLimit(workspace.settings.entries_per_minute, self.clock.steady)
        self.run_limit = RateLimit(RUN_REQUESTS_PER_MINUTE, self.clock.steady)

    def now(self) -> int:
        """UTC milliseconds since 1970."""
        return self.clock.now()


def current_context() -> Context:
    context: Context = current_app.extensions["hunchlab"]
    return context

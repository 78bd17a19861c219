"""Any order of saves, retries, reloads, withdrawals and finishes, against a plain model."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from sqlalchemy import select

from harness.participants import begin, stored_value
from hunchlab.client import Refused
from hunchlab.webapp.protocol import Response
from hunchlab.webapp.store.schema import participants, slots, trials

people = st.integers(0, 1)
tabs = st.integers(0, 3)
judgments = st.fixed_dictionaries(
    {"value": st.none() | st.integers(0, 100), "rt_ms": st.sampled_from([300.0, 2e4, 20_000.5])}
)
responses = st.builds(
    Response, trial=st.integers(1, 3), answers=st.fixed_dictionaries({"judgment": judgments})
)


@dataclass
class Person:
    name: str
    tabs: list
    stage: str = "trials"
    answers: dict = field(default_factory=dict)
    bonus_cents: int = 0
    code: str | None = None
    owner: object = None  # The tab that consented, and then the one that ended the run.
    sent: list = field(default_factory=list)

    def tab(self, age):
        return self.tabs[max(0, len(self.tabs) - 1 - age)]


def outcome(step, *args):
    with suppress(Refused):
        return step(*args)


def test_the_store_keeps_its_invariants(lab):
    names = count()
    lab.revise("exp2", questionnaire=[])

    class Runs(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.people = [self.arrive(), self.arrive()]

        def arrive(self):
            name = f"person-{next(names)}"
            tab = lab.open("exp2", id=name)
            begin(tab)
            return Person(name, [tab], owner=tab)

        def send(self, person, tab, outbox):
            saved = outcome(tab.save, outbox)
            assert (saved is None) == (person.stage == "withdrawn")
            for response in outbox if person.stage == "trials" else ():
                if response.trial not in person.answers:
                    given = response.answers["judgment"]
                    judgment = given.value if given.rt_ms <= 20_000 else None
                    person.answers[response.trial] = judgment
                    person.bonus_cents += 0 if judgment is None else 10
            if person.stage == "trials":
                assert saved.stale == (tab is not person.tabs[-1])
            assert saved is None or saved.bonus_cents == person.bonus_cents

        @rule(who=people, age=tabs, outbox=st.lists(responses, max_size=6))
        def save(self, who, age, outbox):
            person = self.people[who]
            person.sent.append((person.tab(age), outbox))
            self.send(person, *person.sent[-1])

        @rule(who=people, outbox=st.tuples(responses, responses, responses), age=tabs)
        def answer_everything_and_finish(self, who, outbox, age):
            self.save(
                who, age, [r.model_copy(update={"trial": n}) for n, r in enumerate(outbox, 1)]
            )
            self.finish(who, age)

        @rule(who=people, which=st.integers(0, 20))
        def retry(self, who, which):
            person = self.people[who]
            if person.sent:
                self.send(person, *person.sent[which % len(person.sent)])

        @rule(who=people, consents_again=st.booleans())
        def open_elsewhere(self, who, consents_again):
            person = self.people[who]
            tab = lab.open("exp2", id=person.name)
            run = outcome(tab.consent if consents_again else tab.resume)
            assert (run is not None) == (person.stage == "trials")
            if run:
                person.tabs.append(tab)
                assert (run.stored, run.exit) == (sorted(person.answers), None)

        @rule(who=people, age=tabs)
        def finish(self, who, age):
            person = self.people[who]
            tab = person.tab(age)
            run = outcome(tab.finish)
            if person.stage == "trials" and len(person.answers) == 3 and tab is person.tabs[-1]:
                person.stage, person.code, person.owner = "finished", run.exit.code, tab
            assert (run is not None) == (person.stage == "finished" and tab is person.owner)
            if run:
                assert run.exit.code == person.code
                assert run.receipt.total_cents == 50 + person.bonus_cents

        @rule(who=people, age=tabs)
        def withdraw(self, who, age):
            person = self.people[who]
            tab = person.tab(age)
            assert (outcome(tab.withdraw) is not None) == (tab is person.owner)
            if tab is person.owner:
                person.stage, person.answers = "withdrawn", {}

        @rule(who=people)
        def someone_else_arrives(self, who):
            self.people[who] = self.arrive()

        @invariant()
        def the_store_matches_the_model(self):
            with lab.store.reading() as db:
                for person in self.people:
                    named = participants.c.recruiter_id == person.name
                    row = db.execute(select(participants).where(named)).one()
                    stored = db.execute(select(trials).filter_by(participant_id=row.id)).all()
                    held = db.scalars(select(slots.c.slot).filter_by(participant_id=row.id)).all()
                    assert {t.trial: stored_value(t) for t in stored} == person.answers
                    assert (row.stage, row.completion_code) == (person.stage, person.code)
                    assert row.bonus_cents == person.bonus_cents
                    assert row.base_cents == (50 if person.code else 0)
                    assert held == ([] if person.stage == "withdrawn" else [row.slot])

    run_state_machine_as_test(Runs, settings=settings(max_examples=30, stateful_step_count=25))
    assert {"finished", "withdrawn"} <= {row.stage for row in lab.rows(participants)}

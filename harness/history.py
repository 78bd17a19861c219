"""Fill a database with a study's simulated past, far faster than its server could."""

from random import Random

from sqlalchemy import func, insert, select

from hunchlab.webapp.signing import Signatures
from hunchlab.webapp.store.schema import debts, participants, payments, trials
from hunchlab.webapp.studies.catalog import Catalog

STAGES = {"finished": 80, "trials": 8, "check": 4, "failed": 6, "withdrawn": 2}
COMMENTS = ["", "", "", "", "The time limit felt short.", "No problems, thank you."]
AT_ONCE = 2000


def add_history(workspace, store, name, count, *, until, spread_ms):
    """Add `count` people who consented in the `spread_ms` before `until`.

    Most finish, and the rest drop out, fail the check or withdraw. The earlier half are paid.
    """
    served, rng = Catalog(workspace, store).current(name), Random(count)
    signatures = Signatures(workspace.secrets)
    timelines = [served.draw_timeline(slot, rng) for slot in range(min(count, 1009))]
    times = sorted(until - round(spread_ms * (1 - rng.betavariate(1.3, 2))) for _ in range(count))
    with store.reading() as db:
        first = 1 + (db.scalar(select(func.max(participants.c.id))) or 0)
    for start in range(0, count, AT_ONCE):
        rows = {participants: [], trials: [], debts: [], payments: []}
        for n in range(start, min(start + AT_ONCE, count)):
            person = _person(served, rng, first + n, timelines[n % len(timelines)], times[n])
            person["identity"] = signatures.identity(person["recruiter"], person["recruiter_id"])
            answers = list(_answers(rng, person))
            person["bonus_cents"] = sum(answer["bonus_cents"] for answer in answers)
            rows[participants].append(person)
            rows[trials] += answers
            if person["finished_at"]:
                rows[debts].append(_debt(person))
                rows[payments] += _payments(person) if n < count // 2 else []
        with store.writing() as db:
            for table, batch in rows.items():
                if batch:
                    db.execute(insert(table), batch)
    if not store.is_sqlite:
        with store.writing() as db:
            db.execute(select(func.setval("participants_id_seq", first + count - 1)))


def _person(served, rng, number, timeline, consented_at):
    (stage,) = rng.choices(list(STAGES), STAGES.values())
    finished = stage == "finished"
    last_seen_at = consented_at + round(1000 * rng.lognormvariate(5.4, 0.35))
    return {
        "id": number,
        "participant": "p-" + "".join(rng.choices("bcdfghjkmnpqrstvwxz", k=6)) + f"{number:06d}",
        "study": served.name,
        "version": served.version,
        "kind": "person",
        "recruiter": "link",
        "recruiter_id": f"simulated-{number}",
        "recruiter_details": {},
        "slot": number,
        "timeline": timeline,
        "stage": stage,
        "check_attempts": 1,
        "tab": "simulated",
        "resumes": 0,
        "currency": served.study.pay.currency,
        "base_cents": served.study.pay.base_cents if finished else 0,
        "flags": "constant_judgments" if finished and rng.random() < 0.02 else "",
        "consented_at": consented_at,
        "last_seen_at": last_seen_at,
        "finished_at": last_seen_at if finished else None,
    }


def _answers(rng, person):
    timeline = person["timeline"]
    count = {"finished": len(timeline), "trials": rng.randrange(len(timeline))}
    for number, trial in enumerate(timeline[: count.get(person["stage"], 0)], 1):
        answers = _judgment(rng) if trial.item else _questionnaire(rng)
        is_flagged = trial.item and rng.random() < 0.02
        yield trial._asdict() | {
            "participant_id": person["id"],
            "trial": number,
            "answers": answers,
            "bonus_cents": sum(answer.get("cents", 0) for answer in answers.values()),
            "flags": rng.choice(["hidden", "hidden", "reloaded"]) if is_flagged else "",
            "received_at": person["last_seen_at"],
        }


def _judgment(rng):
    if rng.random() < 0.06:
        return {"judgment": {"timed_out": True}}
    return {"judgment": {"value": rng.randrange(101), "rt_ms": rng.uniform(900, 4900), "cents": 10}}


def _questionnaire(rng):
    comment = rng.choice(COMMENTS)
    return {"comments": {"value": comment, "rt_ms": 9000.0}} if comment else {}


def _debt(person):
    shared = ["study", "identity", "recruiter", "currency", "base_cents", "bonus_cents"]
    return {name: person[name] for name in shared} | {"owed_at": person["finished_at"]}


def _payments(person):
    shared = {"study": person["study"], "identity": person["identity"], "attempt": 1}
    shared |= {"route": "outside", "state": "paid", "lookalikes": 0}
    shared |= dict.fromkeys(["started_at", "changed_at"], person["finished_at"])
    return [shared | {"part": part, "cents": person[f"{part}_cents"]} for part in ("base", "bonus")]

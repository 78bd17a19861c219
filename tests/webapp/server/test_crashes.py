"""Servers killed under load. An acknowledged answer is never sent again, so a lost one shows."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from random import Random

import httpx

from harness.participants import answer, answer_all, begin, stored_value, take_part
from harness.servers import serving
from hunchlab.client import Tab
from hunchlab.webapp.store.schema import participants

KILLS = 20
AT_ONCE = 12


def client():
    return httpx.Client(trust_env=False, verify=False, timeout=60)


def test_twenty_kills_lose_nothing_and_repeat_nothing(lab):
    sent, receipts, names, rng = {}, {}, count(), Random(0)
    answered, enough = threading.Semaphore(0), threading.Event()

    def keep_taking_part(link):
        with client() as http:
            while not enough.is_set():
                name = f"p{next(names)}"

                def respond(shown, name=name):
                    for trial in shown:
                        sent[name, trial.trial] = rng.randrange(101)
                        yield answer(trial, judgment=sent[name, trial.trial])
                        answered.release()

                receipts[name] = take_part(Tab(http, f"{link}?id={name}"), respond).receipt

    with serving(lab.workspace) as server, ThreadPoolExecutor(AT_ONCE) as pool:
        crowd = [pool.submit(keep_taking_part, f"{server.url}/s/exp1") for _ in range(AT_ONCE)]
        try:
            for _ in range(KILLS):
                while answered.acquire(blocking=False):
                    pass
                for _ in range(rng.randrange(20, 60)):
                    while not answered.acquire(timeout=1):
                        for member in filter(Future.done, crowd):
                            member.result()
                server.kill()
                server.start()
        finally:
            enough.set()
        for member in crowd:
            member.result()

    people = {row.id: row for row in lab.rows(participants)}
    rows = lab.trials()
    assert {(people[r.participant_id].recruiter_id, r.trial): stored_value(r) for r in rows} == sent
    assert len(rows) == 9 * len(people) == 9 * len(receipts) >= 20 * KILLS
    assert {(row.stage, row.bonus_cents) for row in people.values()} == {("finished", 90)}
    assert {receipt.total_cents for receipt in receipts.values()} == {190}
    assert sorted(row.slot for row in people.values()) == list(range(len(people)))


def test_of_100_who_finish_through_a_kill_each_code_has_all_its_trials(lab):
    first_code, ready = threading.Event(), threading.Barrier(100)

    def finish(tab, last):
        ready.wait()
        tab.save(last)
        code = tab.finish().exit.code
        first_code.set()
        return code

    with serving(lab.workspace) as server, client() as http, ThreadPoolExecutor(100) as pool:
        tabs, outboxes = [Tab(http, f"{server.url}/s/exp2") for _ in range(100)], []
        for tab in tabs:
            responses = answer_all(begin(tab).trials)
            tab.save(responses[:-1])
            outboxes.append(responses[-1:])
        finishing = pool.map(finish, tabs, outboxes)
        assert first_code.wait(120)
        server.kill()
        server.start()
        codes = list(finishing)

    assert sorted(codes) == sorted(row.completion_code for row in lab.rows(participants))
    assert len(lab.trials()) == 300

"""What holds for every recruiting service, and for the example in docs/extending.md."""

import re
from pkgutil import resolve_name

import httpx
import pytest

from harness.participants import begin, open_lab, take_part
from harness.servers import free_port, make_workspace
from hunchlab import load_study
from hunchlab.client import Refused
from hunchlab.errors import StudyError
from hunchlab.experiments.languages.lexicon import Lexicon
from hunchlab.experiments.loading import dump_study, parse_study
from hunchlab.experiments.services.registry import SERVICES
from hunchlab.webapp.store.schema import participants

EXAMPLE = {"panel": resolve_name("docs.examples.panel:Panel")}
PERSON = "4815162"
# A valid value for each required setting, and for each further parameter that a link needs.
SETTINGS = {
    "completion_url": "https://connect.example/done",
    "site": "https://sona.example",
    "experiment_id": 7,
    "survey": 12,
}
PARAMETERS = {"SESSION_ID": "s1", "assignmentId": "a1", "turkSubmitTo": "https://www.mturk.com"}


@pytest.fixture(params=[*SERVICES, *EXAMPLE])
def name(request, monkeypatch):
    if request.param in EXAMPLE:
        monkeypatch.setitem(SERVICES, request.param, EXAMPLE[request.param])
    for variable in ("PROLIFIC_TOKEN", "SONA_TOKEN_7", "HUNCHLAB_DATABASE_URL"):
        monkeypatch.delenv(variable, raising=False)  # Without a token, no service is called.
    monkeypatch.setenv("HUNCHLAB_PROLIFIC_URL", f"http://127.0.0.1:{free_port()}")
    return request.param


@pytest.fixture
def service(name):
    return SERVICES[name]


@pytest.fixture
def lab(name, service, tmp_path):
    settings = {key: SETTINGS[key] for key in service.required_settings()}
    with open_lab(make_workspace(tmp_path)) as lab:
        lab.revise("exp1", recruitment={"service": name} | ({name: settings} if settings else {}))
        yield lab


@pytest.fixture
def run(lab, cli):
    return lambda *arguments: cli("--workspace", lab.workspace.folder, *arguments).output


def arrive(lab, service, person=PERSON):
    return lab.open(**PARAMETERS, **{service.id_parameter: person})


def test_no_other_service_has_its_id_parameter(service):
    names = [each.id_parameter.lower() for each in SERVICES.values()]
    assert names.count(service.id_parameter.lower()) == 1


def test_settings_survive_storage_and_are_never_shared(lab, name, service):
    study = load_study("exp1", lab.workspace.folder)
    assert parse_study(dump_study(study)) == study
    assert isinstance(study.recruitment.settings(service), service)
    assert name not in study.recruitment.shareable()


def test_a_slip_in_its_table_is_named(name, service):
    key = rf"recruitment\.{name}(\.misspelt)?"
    with pytest.raises(StudyError, match=f"{key} is not a setting"):
        load_study("exp1").revised(recruitment={name: {"misspelt": 1}})
    for setting in service.required_settings():
        with pytest.raises(StudyError, match=f"service needs .*{setting}"):
            load_study("exp1").revised(recruitment={"service": name})


def test_check_holds_pay_to_its_minimum(lab, run, name, service):
    lab.revise("exp1", pay={"base_cents": 0, "currency": "USD"})
    has_minimum = service.minimum_hourly_cents.get("USD", 0) > 0
    assert (f"{service.label}'s minimum" in " ".join(run("check", "exp1").split())) == has_minimum


def test_its_link_is_refused_until_it_is_filled_in(lab, run, service):
    link = re.search(r"https://YOUR-SERVER\S+", run("recruit", "show", "exp1"))[0]
    assert link.endswith(f"/s/exp1{service.link_query}")
    unfilled = httpx.URL(link).params.get(service.id_parameter, "{{ID}}")
    with pytest.raises(Refused, match="This link has a fault"):
        arrive(lab, service, unfilled)


def test_one_person_has_one_run_and_one_debt(lab, run, service):
    first = take_part(arrive(lab, service))
    assert first.exit.code or first.exit.url
    other = take_part(arrive(lab, service, "2342108"))
    assert other.key != first.key
    if service.has_private_links:
        assert arrive(lab, service).consent().receipt == first.receipt
    else:
        with pytest.raises(Refused, match="already been used"):
            arrive(lab, service).consent()
    _, people = lab.export()
    assert len(people) == 2
    assert PERSON not in str(people)
    assert "$3.80" in run("pay", "exp1")


def test_leaving_early_gives_no_way_to_claim_pay(lab, service):
    finished = take_part(arrive(lab, service)).exit
    tab = arrive(lab, service, "2342108")
    declined = tab.boot.declined
    begin(tab)
    for early in (declined, tab.withdraw().exit):
        assert not early.form
        assert early.code is None or early.code != finished.code
        assert early.url is None or early.url != finished.url or not service.approves
    assert Lexicon().word(service.way_out, recruiter=service.label) in tab.boot.study.if_unfinished


def test_a_person_is_erased_by_its_id(lab, run, service):
    take_part(arrive(lab, service))
    [row] = lab.rows(participants)
    assert f"through {service.label}" in run("erase", row.recruiter_id, "--yes")
    assert lab.export()[1] == []


def test_ethics_page_names_it(lab, run, service):
    page = lab.workspace.folder / "ethics.html"
    run("ethics", "exp1", "--out", page)
    assert service.full_name in page.read_text(encoding="utf-8")

"""A mangled link gives its ID as it was meant, or is refused with the true cause."""

from html import unescape
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.participants import read_csv
from hunchlab.client import Tab
from tests.support.fake_recruiter import recruit_through

SETTINGS = {
    "connect": {"completion_url": "https://127.0.0.1/complete"},
    "sona": {"site": "https://127.0.0.1", "experiment_id": 42},
}
PARAMETERS = {
    "link": ["id=k2"],
    "prolific": ["PROLIFIC_PID=k2", "STUDY_ID=s1", "SESSION_ID=w1"],
    "mturk": ["workerId=K2", "assignmentId=W1", "turkSubmitTo=https%3A%2F%2Fwww.mturk.com"],
    "connect": ["participantId=K2", "projectId=p1"],
    "sona": ["survey_code=31337"],
}


@pytest.fixture(autouse=True)
def _prolific_is_not_asked(monkeypatch):
    monkeypatch.delenv("PROLIFIC_TOKEN", raising=False)
    monkeypatch.delenv("HUNCHLAB_DATABASE_URL", raising=False)


def visit(lab, query):
    return Tab(lab.http, f"/s/exp1?{query}", patience_s=0)


def refusal(lab, query):
    page = lab.http.get(f"/s/exp1?{query}")
    assert page.status_code == 400, query
    return unescape(page.text)


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("src=mail?id=k2", "k2"),
        ("id=k2?utm_source=mail", "k2"),
        ("a=1&amp;id=k3", "k3"),
        ("a=1&amp%3Bid=k3", "k3"),
        ("id%3Dk3%26a%3D1", "k3"),
        ("PROLIFIC_PID=5f1a", "5f1a"),
        ("workerId=A1B2&assignmentId=3C", "A1B2"),
        ("participantId=A11CE", "A11CE"),
        ("PROLIFIC_PID=5f1a&id=k4", "k4"),
        ("id=ann+x@uni.example", "ann+x@uni.example"),
        ("id=ann+x%40uni.example", "ann+x@uni.example"),
        ("id=+ann@uni.example+", "ann@uni.example"),
        ("id=Ann+Lee", "Ann Lee"),
        ("id=s12/34", "s12/34"),
        ("id=ID&id=k5", "k5"),
        ("id=&ID=k5&id=K5", "k5"),
        ("id=Ida", "Ida"),
        ("next=https%3A%2F%2F127.0.0.1%2F%3Fid%3D5", ""),
    ],
)
def test_a_plain_link_gives_the_id_that_was_meant(sqlite_lab, cli, tmp_path, query, meant):
    visit(sqlite_lab, query).consent()
    out = tmp_path / "ids"
    cli("export", "exp1", "--format", "id-map", "--out", out, "--workspace", tmp_path)
    assert [row["recruiter_id"] for row in read_csv(out / "id-map.csv")] == [meant]


@pytest.mark.parametrize("service", PARAMETERS)
def test_every_services_link_survives_mangling(sqlite_lab, service):
    recruit_through(sqlite_lab.workspace, "exp1", service, **SETTINGS)
    meant = visit(sqlite_lab, "&".join(PARAMETERS[service])).boot.key
    separators = st.sampled_from(["&", "?", "&amp;", "&amp;amp;", "&amp%3B", "%26", "&&", ";"])

    @given(
        before=st.sampled_from(["", "src=mail", "a=1&b=two+words"]),
        after=st.sampled_from(["fbclid=x_Y-z", "utm_source=mail"]),
        separator=separators,
        change_case=st.sampled_from([str, str.lower, str.upper]),
    )
    def reads_the_same(before, after, separator, change_case):
        pairs = [pair.partition("=") for pair in PARAMETERS[service]]
        own = "&".join(f"{change_case(name)}={value}" for name, _, value in pairs)
        query = separator.join([before, own]) + f"&{after}"
        assert visit(sqlite_lab, query).boot.key == meant

    reads_the_same()


def test_an_id_is_the_same_however_it_is_encoded(sqlite_lab):
    @given(st.from_regex(r"[a-zé][0-9][a-z0-9é .@+'/-]{0,12}[a-z0-9]", fullmatch=True))
    def reads_the_same(name):
        encodings = [quote(name, safe=""), quote_plus(name)]
        assert len({visit(sqlite_lab, f"id={text}").boot.key for text in encodings}) == 1

    reads_the_same()


def test_a_faulty_id_is_refused_with_its_cause(sqlite_lab):
    placeholders = ["{{%PROLIFIC_PID%}}", "%SURVEY_CODE%", "${e://Field/id}", "[ID]", "<id>"]
    placeholders += ["*|EMAIL|*", "ID", "your-id-here", "PARTICIPANT_ID", "XXXX", "NA", "undefined"]
    causes = {
        "is missing": ["", " "],
        "has a placeholder": placeholders,
        "longer than 128": ["k" * 129],
        "',' as character 3": ["k2,k3"],
        "'/' as character 3": ["k2/"],
        "as character 2": ["a\0b", "a\nb"],
    }
    for cause, ids in causes.items():
        for text in ids:
            assert cause in refusal(sqlite_lab, f"id={quote(text, safe='')}"), text
    assert "'+' as character 1" in refusal(sqlite_lab, "id=+447700900123")
    assert "two different values for id" in refusal(sqlite_lab, "id=k2?id=k3")


@pytest.mark.parametrize("service", PARAMETERS)
def test_no_service_enrols_a_parameters_own_name(sqlite_lab, service):
    recruit_through(sqlite_lab.workspace, "exp1", service, **SETTINGS)
    first, *others = PARAMETERS[service]
    name = first.partition("=")[0]
    assert "placeholder" in refusal(sqlite_lab, "&".join([f"{name}={name}", *others]))


def test_a_mangled_preview_does_not_enrol_a_person(sqlite_lab):
    for query in ["src=mail?as=preview", "a=1&amp;as=preview", "AS=preview"]:
        assert visit(sqlite_lab, query).boot.kind == "preview"

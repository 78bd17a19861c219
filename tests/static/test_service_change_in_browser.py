"""Someone with no ID finishes although the study has moved from a plain link to a recruiter."""

from hunchlab.experiments.loading import dump_study
from tests.support.fake_recruiter import recruit_through


def test_they_reload_and_finish_while_newcomers_are_told_what_is_missing(lab, enter):
    workspace, link = lab.server.workspace, f"{lab.server.url}/s/moving"
    study = lab.study("plain").revised(name="moving")
    (workspace.studies_folder / "moving.toml").write_text(dump_study(study), encoding="utf-8")
    person = enter("moving", url=link)
    person.begin(study)
    recruit_through(workspace, "moving", "prolific")
    person.page.reload()
    for _ in range(study.timeline.n_trials):
        person.trial(study)
    person.finish(study)
    assert [row["status"] for row in lab.exported("moving", "participants.csv")] == ["finished"]
    enter("moving", url=link).page.get_by_text("participant ID is missing").wait_for()

"""A browser walks each person's own blocks, with their instructions and practice."""

from tests.support.random_designs import MIXED_DESIGN


def test_both_orders_run_with_their_instructions_and_outlast_a_reload(lab, enter):
    design = f"questionnaire = []\n{MIXED_DESIGN}"
    (lab.server.workspace.studies_folder / "mix.toml").write_text(design, encoding="utf-8")
    seen = set()
    for _ in range(2):
        person, asked = enter("mix"), []
        person.consent()
        person.press("Continue")
        person.wait_for("practice", "ready")
        is_urn_first = "You are ready" in person.text()
        for block in ("urn", "licence", "weather")[:: 1 if is_urn_first else -1]:
            if block == "licence":
                person.wait_for("survey", "practice", "question")
                if "Hours flown?" in person.text():
                    person.view.fill("[name=hours]", "70")
                    person.leave_screen()
                    person.press("Continue")
                continue
            if block == "weather":
                practise_and_read(person, "Now" if is_urn_first else "First")
            if block == "weather" or is_urn_first:
                person.wait_for("ready")
                assert f"{14 - len(asked)} rounds follow" in person.text()
                person.press("Start")
            for _ in range(2 if block == "urn" else 12):
                person.wait_for("question")
                person.leave_screen()
                assert person.text("#place") == f"Round {len(asked) + 1} of 14"
                asked.append(person.text("#question"))
                person.answer(len(asked))
        person.wait_for("debrief")

        rows, [record] = lab.rows(person), lab.rows(person, "participants.csv")
        assert [(row["trial"], row["judgment"]) for row in rows] == [
            (str(number), str(number)) for number in range(1, 15)
        ]
        texts = {
            (cell.item, cell.levels.get("query", "")): cell.texts[0]
            for cell in person.study.timeline.cells
        }
        assert [texts[row["item"], row["query"]] for row in rows] == asked
        assert record["block_order"] == ("urn weather" if is_urn_first else "weather urn")
        seen.add((record["role"], record["hours"], is_urn_first))
    assert {each[:2] for each in seen} == {("pilot", "70"), ("farmer", "")}
    assert {each[2] for each in seen} == {True, False}


def practise_and_read(person, opening):
    person.wait_for("practice")
    assert person.text("h1") == f"{opening}, a practice round"
    person.press("Start the practice")
    person.wait_for("question")
    role = person.text("#question").removeprefix("Try it as ")
    person.answer(15)
    person.wait_for("instructions")
    person.page.reload()
    person.wait_for("instructions")
    assert person.text("h1") == "The weather"
    assert f"You are {role} There are 12 questions." in person.text()
    person.press("Continue")

"""The console follows a study's own blocks, factors and questions."""

import html
import re

from harness.console import words
from hunchlab.client import Tab
from hunchlab.webapp.protocol import Response
from tests.support.blocks_study import BLOCKS_STUDY, add_blocks_study, take_blocks_study
from tests.support.random_designs import MIXED_DESIGN


def test_the_figures_follow_the_blocks_and_factors(lab, researcher):
    add_blocks_study(lab.workspace)
    for stake in (300, 300, 450, 550):
        take_blocks_study(lab.open("bets"), stake=stake, job="spy", comments="All clear")
    assert researcher.read("cells", "bets") == (
        "bets low · gain low · loss high · gain high · loss dice 1 1 1 1 cards 1 1 1 1 "
        "reasons low high weather 2 2"
    )
    take_blocks_study(lab.open("bets"), stake={"timed_out": True})
    assert researcher.read("timeouts", "bets") == (
        "Timeouts gain 20% 1 of 5 loss 20% 1 of 5 reasons 0% 0 of 5"
    )
    assert "All clear" in researcher.read("people", "bets")
    assert "spy" not in researcher.page("bets")
    means = researcher.act("means", "bets").text
    assert "Mean stake gain 4 participants 400.0 ± 61.2 loss 4 participants" in words(means)
    assert "200 300 400 500 600" in words(means)
    assert re.findall(r'<circle cx="([\d.]+)%"', means) == ["50.0", "50.0"]


def test_a_study_without_factors_or_numbers_has_counts_and_no_means(lab, researcher):
    head, tail = BLOCKS_STUDY.split("[factors.frame]")
    add_blocks_study(lab.workspace, head + tail[tail.rindex("[[blocks]]") :])
    take_blocks_study(lab.open("bets"))
    assert researcher.read("cells", "bets") == "Item Trials weather 1"
    assert "not numbers" in researcher.act("means", "bets").text


def test_cells_count_every_pass_and_only_the_groups_that_get_a_block(sqlite_lab, sqlite_researcher):
    urn = 'name = "urn"\n'
    add_blocks_study(sqlite_lab.workspace, MIXED_DESIGN.replace(urn, f'{urn}only.role = "pilot"\n'))
    for _ in range(2):
        sqlite_lab.open("bets").take_part(
            lambda shown: [Response(trial=trial.trial) for trial in shown], answers=[]
        )
    cells = sqlite_researcher.read("cells", "bets")
    assert cells.endswith("icy 2 2 2 2 2 2 calm 2 2 2 2 2 2 urn Trials draw1 1 draw2 1")
    assert "Mean judgment" in words(sqlite_researcher.act("means", "bets").text)


def test_each_level_of_a_between_factor_can_be_previewed(sqlite_lab, sqlite_researcher):
    add_blocks_study(sqlite_lab.workspace)
    links = re.findall(r'href="(/s/[^"]*&amp;[^"]*)"[^>]*>(\w+)<', sqlite_researcher.page("bets"))
    assert [level for _, level in links] == ["gain", "loss", "low", "high"]
    for link, level in links:
        shown = take_blocks_study(Tab(sqlite_lab.http, html.unescape(link)))
        assert all(level in trial.assigned.levels.values() for trial in shown[1:3])


def test_the_ethics_page_has_each_question_and_its_fields(sqlite_lab, sqlite_researcher):
    add_blocks_study(sqlite_lab.workspace)
    page = sqlite_lab.http.get("/console/studies/bets/ethics").text
    for text in ("What is your job?", "lose more or less than 90 at cards", "judge the weather"):
        assert text in page
    assert {"job", "stake", "stake_rt_ms", "why"} <= set(re.findall(r"<code>(\w+)</code>", page))

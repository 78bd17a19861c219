"""Error in response times, beside jsPsych 8.3.0's slider in the same Chromium.

Chromium runs on a virtual X screen. The true response time is taken outside the browser: a loop
watches the screen's memory for the slider to appear, and the X server is then given the mouse
clicks. The error is the time that each library recorded minus that. Both show a cue, Next, and
the same question; they take turns in blocks. "Throttled" slows the page's processor sixfold, like
a cheap phone. A trial is left out, for either library, if the watching loop itself was held up
for more than 2 ms. A constant error cancels between conditions, so the spread is given too.

Timing without a real screen is no substitute for a hardware measurement: the delays of a real
display and mouse come on top, for both libraries. The benchmark needs Linux, Xvfb and npm.
"""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.results import Row, table
from benchmarks.timing_rig import HEIGHT, WIDTH, virtual_screen
from harness.browser import Participant, first_page_bytes
from harness.programs import CHROMIUM_FLAGS, chromium
from harness.servers import make_workspace, serving
from hunchlab.experiments.loading import dump_study, load_study

PACKAGES = {
    "jspsych": "8.3.0",
    "@jspsych/plugin-html-slider-response": "2.1.0",
    "@jspsych/plugin-html-button-response": "2.1.0",
}
SLOWDOWNS = {"idle": 1, "throttled": 6}
BLOCKS = 3
BLOCK_TRIALS = 20
MAX_UNCERTAINTY_MS = 2

JSPSYCH_PAGE = """<!doctype html>
<link rel="stylesheet" href="node_modules/jspsych/css/jspsych.css">{scripts}<body><script>
const jsPsych = initJsPsych();
jsPsych.run({questions}.flatMap(([cue, stimulus]) => [
  {{ type: jsPsychHtmlButtonResponse, stimulus: cue, choices: ["Next"] }},
  {{ type: jsPsychHtmlSliderResponse, stimulus, labels: ["Not at all likely", "Certain"],
    slider_width: 560, require_movement: true, button_label: "Submit", trial_duration: 20000 }},
]));
</script>"""
SCREEN_POINT = """(element, share) => {
  const box = element.getBoundingClientRect();
  const left = screenX + (outerWidth - innerWidth) / 2;
  const top = screenY + outerHeight - innerHeight - (outerWidth - innerWidth) / 2;
  return [left + box.x + share * box.width, top + box.y + box.height / 2].map(Math.round);
}"""


@dataclass
class Hunchlab:
    url: str
    study: object
    name = "Hunchlab"
    slider = ".track"

    def open(self, page):
        self._recorded = {}
        page.on("request", self._note_responses)
        page.goto(self.url)
        Participant(page).begin(self.study)

    def _note_responses(self, request):
        if request.url.endswith("/api/save"):
            for response in request.post_data_json["responses"]:
                if judgment := response["answers"].get("judgment"):
                    self._recorded[response["trial"]] = judgment["rt_ms"]

    def recorded_ms(self, page):
        Participant(page).finish(self.study)
        return list(self._recorded.values())


@dataclass
class JsPsych:
    url: str
    name = "jsPsych"
    slider = "input[type=range]"

    def open(self, page):
        page.goto(self.url)

    def recorded_ms(self, page):
        page.locator(self.slider).wait_for(state="detached")
        return page.evaluate(
            "jsPsych.data.get().filter({ trial_type: 'html-slider-response' }).select('rt').values"
        )


def timing_study():
    """exp1's longest wording on one item, repeated. The first trial only locates the controls."""
    exp1 = load_study("exp1")
    return exp1.revised(
        name="timing",
        design={},
        conditions={"typical": exp1.conditions["typical"].model_dump()},
        items=[exp1.items[0] | {"name": f"item-{n}"} for n in range(BLOCK_TRIALS + 1)],
        practice=None,
        comprehension={},
        questionnaire=[],
        analysis={},
    )


def install_jspsych(folder, study):
    versions = [f"{name}@{version}" for name, version in PACKAGES.items()]
    install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *versions]
    subprocess.run(install, check=True)
    scripts = [
        f'<script src="node_modules/{n}/dist/index.browser.min.js"></script>' for n in PACKAGES
    ]
    questions = json.dumps([cell.texts for cell in study.timeline.cells])
    page = folder / "jspsych.html"
    page.write_text(JSPSYCH_PAGE.format(scripts="".join(scripts), questions=questions))
    return JsPsych(page.as_uri())


def first_trial(rig, page, library):
    """Take one untimed trial, and return where Next, the slider and Submit are on the screen."""
    points = []
    for selector, share in [("text=Next", 0.2), (library.slider, 0.2), ("text=Submit", 0.8)]:
        points.append(page.locator(selector).evaluate(SCREEN_POINT, share))
        time.sleep(0.6)
        rig.click(points[-1])
    return points


def timed_trial(rig, points, rng):
    """The true response time, or NaN if the rig was held up."""
    next_button, slider, submit = points
    # Random pauses put each click at a random phase of the display's cycle.
    time.sleep(rng.uniform(0.4, 0.5))
    blank = rig.pixel(slider)
    rig.click(next_button)
    onset = rig.await_change(slider, blank)
    time.sleep(rng.uniform(0.1, 0.15))
    rig.click(slider)
    time.sleep(rng.uniform(0.2, 0.25))
    release = rig.click(submit)
    if max(np.ptp(onset), np.ptp(release)) > MAX_UNCERTAINTY_MS:
        return np.nan
    return np.mean(release) - np.mean(onset)


def block_errors(browser, rig, library, slowdown, rng):
    with browser.new_context(no_viewport=True) as context:
        page = context.new_page()
        library.open(page)
        points = first_trial(rig, page, library)
        context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
        true_ms = []
        for _ in range(BLOCK_TRIALS):
            page.locator("text=Next").wait_for()
            true_ms.append(timed_trial(rig, points, rng))
        errors = np.array(library.recorded_ms(page)[1:]) - true_ms
    return errors[~np.isnan(errors)]


def compare(browser, rig, libraries, condition):
    rng, blocks = Random(0), {library.name: [] for library in libraries}
    for library in libraries * BLOCKS:
        blocks[library.name].append(block_errors(browser, rig, library, SLOWDOWNS[condition], rng))
    rows = []
    for name, parts in blocks.items():
        errors = np.concatenate(parts)
        detail = (
            f"mean {errors.mean():+.1f} ms, SD {errors.std(ddof=1):.1f} ms; "
            f"{len(errors)} of {BLOCKS * BLOCK_TRIALS} trials"
        )
        worst = float(np.percentile(np.abs(errors), 95))
        rows.append(Row(f"{name}, {condition}: 95th-percentile error", worst, "ms", detail=detail))
    ours, theirs = (row.value for row in rows)
    return [*rows, Row(f"Hunchlab's error over jsPsych's, {condition}", ours / theirs, at_most=0.5)]


def measure():
    study = timing_study()
    with TemporaryDirectory() as scratch, virtual_screen(Path(scratch)) as rig:
        workspace = make_workspace(Path(scratch) / "workspace")
        (workspace.studies_folder / "timing.toml").write_text(dump_study(study), encoding="utf-8")
        jspsych = install_jspsych(Path(scratch), study)
        with serving(workspace) as server, sync_playwright() as playwright:
            window = [
                "--ozone-platform=x11",
                "--window-position=0,0",
                f"--window-size={WIDTH},{HEIGHT}",
            ]
            browser = playwright.chromium.launch(
                executable_path=chromium(),
                args=CHROMIUM_FLAGS + window,
                headless=False,
                env=os.environ | {"DISPLAY": rig.display},
            )
            libraries = [Hunchlab(f"{server.url}/s/timing", study), jspsych]
            rows = [row for name in SLOWDOWNS for row in compare(browser, rig, libraries, name)]
            sizes = first_page_bytes(browser, f"{server.url}/s/exp4")
            browser.close()
    detail = f"exp4, {len(sizes)} files with their headers; nothing more is fetched later"
    return [*rows, Row("First page", sum(sizes.values()) / 1000, "kB", at_most=40, detail=detail)]


if __name__ == "__main__":
    print(table(measure()))

"""The spread of the error in response times, beside jsPsych 8.3.0's sliders in the same Chromium.

A constant error cancels between conditions, so the result is the ratio of SDs, with a bootstrap
interval. The true time is taken outside the browser, on a virtual X screen: a loop watches the
screen's memory for the slider or the picture, and the X server is then given the clicks. Both
libraries show a cue, Next, and the same question, and both preload pictures. jsPsych's page has our
page's headers, which set the clock's resolution, bar the content security policy. The pages take
turns trial by trial. "Throttled" slows a page's processor sixfold, like a cheap phone. The path
that Firefox and Safari take is measured by removing Element Timing from Chromium. A trial is left
out, for either library, if the rig was held up for over 1 ms.

X stamps a click in whole milliseconds. We use that stamp, which a busy page cannot delay, so our
SD here cannot fall below 0.29 ms: a third of jsPsych's is out of reach when that is under 0.87 ms.
What lies above that floor comes from a few trials that are milliseconds short, as when Chromium
notes a paint late. The virtual screen shows a frame as soon as it is drawn, where a real one waits
for its next refresh, as our path without Element Timing assumes: hence that path's mean. The delays
of a real display and mouse come on top, for both libraries. The benchmark needs Linux, Xvfb and
npm.
"""

import os
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright
from scipy.stats import bootstrap

from benchmarks.results import Row, table
from benchmarks.timing_pages import Hunchlab, JsPsych, serving_jspsych, write_studies
from benchmarks.timing_rig import HEIGHT, WIDTH, virtual_screen
from harness.programs import CHROMIUM_FLAGS, chromium
from harness.servers import make_workspace, serving

SLOWDOWNS = {"idle": 1, "throttled": 6}
TRIALS = 60
MAX_UNCERTAINTY_MS = 1
# Our window, jsPsych's, and the most that the ratio of their spreads may be.
COMPARISONS = {
    "Text": ("words", "jsPsych's words", 1 / 3),
    "Picture": ("pictures", "jsPsych's pictures", 1 / 3),
    "Text without Element Timing": ("frames", "jsPsych's words", 1),
}
N_WINDOWS = 5
SCREEN_POINT = """(element, share) => {
  const box = element.getBoundingClientRect();
  const left = screenX + (outerWidth - innerWidth) / 2;
  const top = screenY + outerHeight - innerHeight - (outerWidth - innerWidth) / 2;
  return [left + box.x + share * box.width, top + box.y + box.height / 2].map(Math.round);
}"""


class Window:
    """One library's page, at its own place on the screen."""

    def __init__(self, browser, rig, library, place):
        self.rig, self.library = rig, library
        context = browser.new_context(no_viewport=True)
        self.page = context.new_page()
        self.devtools = context.new_cdp_session(self.page)
        window = self.devtools.send("Browser.getWindowForTarget")["windowId"]
        bounds = {"left": place * WIDTH, "top": 0, "width": WIDTH, "height": HEIGHT}
        self.devtools.send("Browser.setWindowBounds", {"windowId": window, "bounds": bounds})
        library.open(self.page)
        if not self.page.evaluate("crossOriginIsolated"):
            raise RuntimeError(f"{library.url} is not isolated, so its clock is coarse.")
        self._locate_controls()
        self.brackets = []

    def _locate_controls(self):
        """Take one untimed trial."""
        self.next = self._point("text=Next", 0.2)
        self.rig.click(self.next)
        self.watched = self._point(self.library.watched, 0.6)
        self.colour = self.rig.pixel(self.watched)
        self.slider = self._point(self.library.slider, 0.2)
        self.rig.click(self.slider)
        self.submit = self._point("text=Submit", 0.8)
        self.rig.click(self.submit)

    def _point(self, selector, share):
        self.page.locator(selector).wait_for()
        time.sleep(0.3)
        return self.page.locator(selector).evaluate(SCREEN_POINT, share)

    def trial(self, slowdown, rng):
        """Note the moments between which the onset lay, and those round the click on Submit."""
        self.devtools.send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
        self.rig.move(self.next)
        # Random pauses put each click at a random phase of the browser's frames.
        time.sleep(rng.uniform(0.08, 0.13))
        if self.rig.pixel(self.watched) == self.colour:
            raise RuntimeError("The watched pixel does not tell the question from the cue.")
        self.rig.click(self.next)
        onset = self.rig.await_colour(self.watched, self.colour)
        time.sleep(0.06)
        self.rig.click(self.slider, hold_s=0.02)
        time.sleep(rng.uniform(0.08, 0.13))
        self.brackets.append((onset, self.rig.click(self.submit)))
        time.sleep(0.04)
        self.devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})

    def errors(self):
        """Each trial's error, or NaN if the rig was held up; and the variance that the rig adds."""
        widths = np.ptp(self.brackets, axis=2)
        onset, release = np.mean(self.brackets, axis=2).T
        errors = self.library.recorded_ms(self.page)[1:] - (release - onset)
        errors[widths.max(axis=1) > MAX_UNCERTAINTY_MS] = np.nan
        return errors, (widths**2 / 12).sum(axis=1)


@contextmanager
def open_windows(n_trials):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        workspace = make_workspace(folder / "workspace")
        words, pictures = write_studies(workspace.studies_folder, n_trials + 1)
        ours = f"{stack.enter_context(serving(workspace)).url}/s"
        theirs = stack.enter_context(
            serving_jspsych(workspace.studies_folder, words, like=f"{ours}/words")
        )
        playwright = stack.enter_context(sync_playwright())
        rig = stack.enter_context(virtual_screen(folder, N_WINDOWS))
        browser = playwright.chromium.launch(
            executable_path=chromium(),
            args=[*CHROMIUM_FLAGS, "--ozone-platform=x11"],
            headless=False,
            env=os.environ | {"DISPLAY": rig.display},
        )
        stack.callback(browser.close)
        libraries = {
            "words": Hunchlab(f"{ours}/words", words),
            "jsPsych's words": JsPsych(theirs),
            "frames": Hunchlab(f"{ours}/words", words, method="frame"),
            "pictures": Hunchlab(f"{ours}/pictures", pictures, watched=".picture"),
            "jsPsych's pictures": JsPsych(f"{theirs}?pictures", watched="canvas"),
        }
        # The first window would hide under each new one, so they open from right to left.
        yield {
            name: Window(browser, rig, library, N_WINDOWS - 1 - n)
            for n, (name, library) in enumerate(libraries.items())
        }


def spread_ratio(ours, theirs, axis=-1):
    return np.std(ours, ddof=1, axis=axis) / np.std(theirs, ddof=1, axis=axis)


def comparison(name, ours, theirs, at_most):
    ours, theirs = (errors[~np.isnan(errors)] for errors in (ours, theirs))
    low, high = bootstrap(
        (ours, theirs), spread_ratio, method="percentile", rng=0
    ).confidence_interval
    detail = (
        f"95% interval {low:.2f} to {high:.2f}; "
        f"SD {ours.std(ddof=1):.2f} against {theirs.std(ddof=1):.2f} ms; "
        f"mean {ours.mean():+.1f} and {theirs.mean():+.1f} ms; {len(ours)} and {len(theirs)} trials"
    )
    return Row(name, spread_ratio(ours, theirs), "×", at_most=at_most, detail=detail)


def measure(trials=TRIALS):
    rng, conditions = Random(0), np.tile(list(SLOWDOWNS), trials)
    with open_windows(len(conditions)) as windows:
        for condition in conditions:
            for window in windows.values():
                window.trial(SLOWDOWNS[condition], rng)
        results = {name: window.errors() for name, window in windows.items()}
    for name, (*pages, at_most) in COMPARISONS.items():
        for condition in SLOWDOWNS:
            ours, theirs = (results[page][0][conditions == condition] for page in pages)
            yield comparison(f"{name}, {condition}: our SD over jsPsych's", ours, theirs, at_most)
    noise = [np.sqrt(added[~np.isnan(errors)].mean()) for errors, added in results.values()]
    detail = f"in the noisiest window; {min(noise):.2f} ms in the quietest"
    yield Row("The rig's own SD", max(noise), "ms", detail=detail)


if __name__ == "__main__":
    print(table(measure()))

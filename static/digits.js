// The digit load: digits to keep in mind before the question, and the probe after it.

import { holdFor, nextFrame, onsetOf, roundMs } from "./frames.js";
import { hearKeys } from "./keys.js";
import { actions, button, clicked, el, heading, screen, show } from "./screen.js";

/**
 * Show each digit for its time, adding to `durations` as each ends.
 *
 * Returns in the frame that must replace the last digit. That digit lasts until the next screen
 * appears, so the result is its onset, for the caller to measure from.
 */
export async function showDigits({ digits, digit_ms }, durations, doubts) {
  const digit = el("p", { class: "digit", id: "digit", "aria-live": "assertive" });
  const dots = digits.map(() => el("span"));
  const title = heading(`Keep ${digits.length === 1 ? "this digit" : "these digits"} in mind`);
  // A live region is silent about what it holds as it appears: the first digit.
  title.setAttribute("aria-describedby", "digit");
  const row = el("div", { class: "dots", "aria-hidden": true }, dots);
  await show(screen("digits", "trial centred timed", title, digit, row));
  let onset = null;
  for (const [index, value] of digits.entries()) {
    digit.textContent = value;
    dots[index].className = "shown";
    const previous = onset;
    onset = await nextFrame();
    if (previous !== null) durations.push(roundMs(onset - previous));
    doubts.noteGap(await holdFor(digit_ms, onset));
    doubts.noteText(digit, String(value));
  }
  return onset;
}

/** Ask whether the probe was among the digits. Neither answer has the focus, or a head start. */
export async function askProbe({ digits, probe }) {
  const [yes, no] = [button("Yes", "choice"), button("No", "choice")];
  const title = heading(`Was this ${digits.length === 1 ? "the digit" : "one of the digits"}?`);
  title.setAttribute("aria-describedby", "probe");
  const section = screen(
    "probe",
    "trial centred timed",
    title,
    el("p", { class: "digit", id: "probe" }, probe),
    actions(yes, no),
    el("p", { class: "keys" }, "Or press Y or N"),
  );
  await show(section);
  const onset = await onsetOf(title);
  const { answer, timeStamp } = await new Promise((resolve) => {
    const give = (answer, { timeStamp }) => resolve({ answer, timeStamp });
    clicked(yes, no).then((event) => give(event.target === yes, event));
    hearKeys(section, (key, event) => /^[yn]$/.test(key) && give(key === "y", event));
  });
  return { probe_answer: answer, probe_rt_ms: roundMs(timeStamp - onset.ms) };
}

// Keeps a gesture that was meant for one screen from acting on the next.

const DOUBLE_CLICK_MS = 500;
const pressedOnThisScreen = new Set();
let lastClick = null;
let screenDrawnAt = 0;

export function guardInput() {
  window.addEventListener("keydown", ignoreEarlyKey, true);
  window.addEventListener("click", ignoreSecondPress, true);
  window.addEventListener("click", rememberClick, true);
}

export function noteNewScreen() {
  pressedOnThisScreen.clear();
  screenDrawnAt = performance.now();
  if (lastClick && screenDrawnAt - lastClick.timeStamp < DOUBLE_CLICK_MS) shield(lastClick);
  lastClick = null;
}

/** One that is held since the last screen, or pressed while this one is under a veil. */
function ignoreEarlyKey(event) {
  if (document.querySelector(".veil")) ignore(event);
  else if (!event.repeat) pressedOnThisScreen.add(event.code);
  else if (!pressedOnThisScreen.has(event.code)) ignore(event);
}

/** A button that is handed the focus would take an Enter or Space meant for the last screen. */
function ignoreSecondPress(event) {
  const isEarly = event.timeStamp - screenDrawnAt < DOUBLE_CLICK_MS;
  if (isEarly && !isPointed(event) && event.target.matches("[data-focus]")) ignore(event);
}

function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}

function rememberClick(event) {
  lastClick = isPointed(event) ? event : null;
}

/** A click made by a key has no count, and no position. */
function isPointed(click) {
  return click.detail > 0;
}

/** An element that takes presses and does nothing, not even move the focus. */
export function newCover(className) {
  const onmousedown = (event) => event.preventDefault();
  return Object.assign(document.createElement("div"), { className, onmousedown });
}

/** Cover a fingertip's worth of the page, to absorb the second half of a double-click. */
function shield({ clientX, clientY }) {
  const cover = newCover("shield");
  cover.style.left = `${clientX}px`;
  cover.style.top = `${clientY}px`;
  document.body.append(cover);
  cover.animate([], DOUBLE_CLICK_MS).onfinish = () => cover.remove();
}

// Keeps a gesture that was meant for one screen from acting on the next.

const DOUBLE_CLICK_MS = 500;
const pressedOnThisScreen = new Set();
let lastClick = null;

export function guardAgainstCarryover() {
  window.addEventListener("keydown", ignoreHeldKey, true);
  window.addEventListener("click", rememberClick, true);
}

export function noteNewScreen() {
  pressedOnThisScreen.clear();
  if (lastClick && performance.now() - lastClick.timeStamp < DOUBLE_CLICK_MS) shield(lastClick);
  lastClick = null;
}

function ignoreHeldKey(event) {
  if (!event.repeat) {
    pressedOnThisScreen.add(event.code);
  } else if (!pressedOnThisScreen.has(event.code)) {
    event.preventDefault();
    event.stopPropagation();
  }
}

function rememberClick(event) {
  // A click made by a key has no position.
  lastClick = event.detail > 0 ? event : null;
}

/** Cover a fingertip's worth of the page, to absorb the second half of a double-click. */
function shield({ clientX, clientY }) {
  const cover = document.createElement("div");
  cover.className = "shield";
  cover.style.left = `${clientX}px`;
  cover.style.top = `${clientY}px`;
  cover.addEventListener("mousedown", (event) => event.preventDefault());
  document.body.append(cover);
  cover.animate([], DOUBLE_CLICK_MS).onfinish = () => cover.remove();
}

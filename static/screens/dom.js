// Building screens and putting them on the page. Text only ever enters as text nodes.

import { calmFrame, nextFrame, stopFrames } from "../runtime/frames.js";
import { newCover, noteNewScreen } from "../runtime/input-guard.js";

/** What `media/` adds, for a study with Markdown, pictures or a stimulus. */
export const media = {};

/** The path that the site is served under, such as "/lab". The server's addresses leave it out. */
export const root = document.documentElement.dataset.root ?? "";

/** A child may also be a node of the study's Markdown: `{ tag, attributes, children }`. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) {
    if (child?.tag) element.append(fromNode(child));
    else if (child || child === 0) element.append(child);
  }
  return element;
}

function fromNode({ tag, attributes, children }) {
  const own = tag === "img" && { src: root + attributes.src };
  return el(tag, { ...attributes, ...own }, children);
}

export function screen(name, classes, ...children) {
  return el("section", { class: `screen ${classes}`, "data-screen": name }, ...children);
}

export function heading(text) {
  return el("h1", { tabindex: -1 }, text);
}

export function button(label, look = "primary") {
  return el("button", { type: "button", class: look }, label);
}

export function actions(...buttons) {
  return el("div", { class: "actions" }, buttons);
}

/** A line to type in, or a box of `rows`, for a response type with this `host`. */
export function textField(attributes, { draft = "", changed }) {
  const tag = attributes.rows ? "textarea" : "input";
  const field = el(tag, { class: "typed", autocomplete: "off", ...attributes });
  return Object.assign(field, { value: draft, oninput: changed });
}

/** A short centred screen. `emblem` is done, info, late or busy. */
export function message(name, emblem, title, ...children) {
  const mark = el("span", { class: `emblem ${emblem}`, "aria-hidden": true });
  return screen(name, "centred", mark, heading(title), prose(children.flat()));
}

/** The blocks of a page, among which a string is a paragraph. */
export function prose(blocks) {
  return blocks.map((block) => (typeof block === "string" ? el("p", {}, block) : block));
}

/** The first click on any of the buttons. */
export function clicked(...buttons) {
  return new Promise((resolve) => {
    for (const target of buttons) target.addEventListener("click", resolve, { once: true });
  });
}

/** Mark a button as waiting for the server. It keeps the focus, which `disabled` would drop. */
export function markBusy(target) {
  target.classList.add("busy");
  target.setAttribute("aria-disabled", true);
}

/** Replace the screen in the frame now being made. A `stimulus` above it is left in its place. */
export function draw(section, stimulus) {
  noteNewScreen();
  if (window.scrollY > 0) window.scrollTo(0, 0);
  if (stimulus?.isConnected) stimulus.nextSibling.replaceWith(section);
  else document.querySelector("main").replaceChildren(stimulus ?? "", section);
  document.body.classList.toggle("timed", section.classList.contains("timed"));
  const first = section.querySelector("[data-focus]") ?? section.querySelector("h1");
  first.focus({ preventScroll: true });
}

/**
 * Cover what was just drawn, and resolve in the frame that uncovers it.
 *
 * Drawing may take several frames, which hides when it was seen. Uncovering takes almost no time.
 */
export async function veil(part) {
  const cover = newCover("veil");
  const box = part.getBoundingClientRect();
  for (const side of ["left", "top", "width", "height"]) cover.style[side] = `${box[side]}px`;
  document.querySelector("main").append(cover);
  await calmFrame();
  cover.style.opacity = 0;
  nextFrame().then(() => cover.remove());
}

/** Replace the screen as soon as it can be seen. */
export async function show(section, stimulus) {
  await media.ready?.(section);
  await nextFrame();
  draw(section, stimulus);
}

/** Show a last screen, and abandon whatever was under way. */
export function halt(section) {
  stopFrames();
  draw(section);
}

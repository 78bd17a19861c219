// A block's screens, and the table of its wordings.

import { stimulus } from "../media/stimulus.js";
import { el, prose } from "../screens/dom.js";
import {
  feedbackScreen,
  instructionsScreen,
  practiceScreen,
  readyScreen,
} from "../screens/intro.js";
import { QuestionScreen } from "../screens/questions.js";
import { framed } from "./figures.js";

/** Each as `figure` takes it. */
export function* blockScreens(block, blocks) {
  for (const { levels, instructions } of block.all_instructions) {
    const which = block.all_instructions.length > 1 ? `, as where ${levels}` : "";
    yield [`Instructions${which}`, instructionsScreen({ instructions }, block.title)];
  }
  const earlier = blocks.filter(({ name }) => block.follows.includes(name));
  const isFirst = !earlier.some(({ has_items, practice }) => has_items && !practice);
  const last = earlier.at(-1);
  if (block.practice) yield ["Before the practice", practiceScreen(block.count, isFirst)];
  else if (last?.practice || (isFirst && block.has_items)) {
    const said = last?.practice && !last.has_feedback ? [saidOf(last, last.tries[0])] : [];
    yield ["Before the trials", readyScreen(block.rounds_left, said.filter(Boolean))];
  }
  const [trial] = block.trials;
  for (const [index, screen] of screensOf(block, block === blocks.at(-1)).entries()) {
    const names = trial.screens[index].map(({ name }) => name).join(", ");
    screen.countDown(0);
    const caption = `${block.has_items ? "In each trial" : "Asked once"}: ${names}`;
    yield [caption, screen.section, stimulus(trial.stimulus)];
  }
  for (const [index, attempt] of block.has_feedback ? block.tries.entries() : []) {
    const caption = index === 0 ? "Feedback on the best answer" : "Feedback on a random answer";
    yield [caption, feedbackScreen(saidOf(block, attempt), attempt.lines)];
  }
}

export function wordingTable(rows) {
  const lines = rows.map(({ label, texts }) => {
    const names = label.map((name) => el("p", {}, el("bdi", {}, name)));
    const parts = texts.map(({ name, nodes, is_list }) => {
      const content = el("div", { class: is_list ? "several" : "" }, prose(nodes));
      return el("div", { class: "text" }, el("code", {}, name), content);
    });
    return el("tr", {}, el("th", { scope: "row" }, names), el("td", {}, parts));
  });
  return framed("wordings", el("table", {}, el("tbody", {}, lines)));
}

function screensOf(block, isLast = false) {
  const { screens } = block.trials[0];
  const find = (name) => screens.flat().find((question) => question.name === name);
  return screens.map((questions) => {
    const finishes = isLast && questions === screens.at(-1);
    return new QuestionScreen(questions, { block, finishes, drafts: [], find, onEdit() {} });
  });
}

function saidOf(block, { answers }) {
  return screensOf(block)
    .flatMap((screen) => screen.feedback(answers))
    .join(" ");
}

// Walks a run's blocks and trials, from wherever the participant stands.

import { media } from "../screens/dom.js";
import {
  choose,
  feedbackScreen,
  practiceScreen,
  readyScreen,
  showInstructions,
  skippedScreen,
} from "../screens/intro.js";
import { showPlace } from "../screens/status.js";
import { request } from "./api.js";
import { newProgress, runTrial } from "./trial.js";
import { word } from "./words.js";

const FEEDBACK_MS = 4000;

/** `instruct` is for a participant who has yet to start. */
export async function runTimeline(run, journal, outbox, instruct) {
  const { done, reached } = findPlace(run, journal, outbox);
  media.preload?.(run.blocks, done);
  if (reached === 0) await instruct();
  const counted = run.blocks.filter((block) => block.has_items && !block.practice);
  const rounds = counted.flatMap((block) => block.trials).length;
  let [passed, round, reloaded] = [0, 0, reached > 0];
  // What to say before the next trials, or null if they need no announcement.
  let feedback = null;
  for (const block of run.blocks) {
    const isAhead = reached <= passed;
    const once = (step, action) => isAhead && journal.once(`${step} ${block.name}`, action);
    if (block.instructions.length) {
      await once("read", () => showInstructions(block, block.title, round / rounds));
    }
    if (block.practice) {
      const lines = await once("practised", () => practise(block, round / rounds, run, outbox));
      feedback = [...(feedback ?? []), ...(lines || [])];
      continue;
    }
    if (isAhead && (feedback || block === counted[0])) {
      await choose(readyScreen(rounds - round, feedback ?? []));
    }
    feedback = null;
    const isLast = block === run.blocks.at(-1);
    for (const trial of block.trials) {
      const share = round / rounds;
      let place = isLast ? word("place_last") : "";
      if (block.has_items) place = word("place_round", { round: ++round, rounds });
      passed += 1;
      if (done.has(trial.trial)) continue;
      showPlace(place, share);
      outbox.add(await respond(trial, block, isLast));
      reloaded = false;
    }
  }
  if (feedback?.length) await choose(readyScreen(0, feedback));

  async function respond(trial, block, isLast) {
    const stored = journal.entries.progress;
    const progress = stored?.response.trial === trial.trial ? stored : newProgress(trial);
    const { response } = progress;
    if (reloaded && !response.flags.includes("reloaded")) response.flags.push("reloaded");
    const record = () => journal.write({ progress });
    const send = () => outbox.add(response, progress);
    // It was seen in another browser, which alone knows how much of its time is left.
    if (run.begun === trial.trial && !progress.begun) await choose(skippedScreen());
    else await runTrial(trial, block, progress, { record, send, isLast });
    return response;
  }
}

/** The numbers of the trials that are over, and the highest that was started. */
function findPlace({ stored, begun }, journal, outbox) {
  const { progress, sent = [] } = journal.entries;
  const done = new Set([...stored, ...sent, ...outbox.waiting.map(({ trial }) => trial)]);
  // The rest of a trial that was sent in part is still due, unless the run has moved on.
  const last = Math.max(...done, begun);
  if (progress?.sent && progress.response.trial === last) done.delete(last);
  journal.write({ sent: [] });
  outbox.flush();
  return { done, reached: Math.max(last, progress?.response.trial ?? 0) };
}

/** A line on each trial that had no feedback of its own. Nothing is stored. */
async function practise(block, share, run, outbox) {
  showPlace(word("place_practice"), share);
  await choose(practiceScreen(block.trials.length, share === 0));
  const lines = [];
  let number = 0;
  for (const trial of block.trials) {
    const progress = newProgress(trial);
    const screens = await runTrial(trial, block, progress, { record() {}, send() {} });
    const { answers } = progress.response;
    const said = screens.flatMap((screen) => screen.feedback(answers)).join(" ");
    const body = { token: run.token, block: block.name, trial: ++number, answers };
    if (block.has_feedback) await choose(feedbackScreen(said, await askFeedback(body, outbox)));
    else lines.push(said);
  }
  return lines.filter(Boolean);
}

/** Only the server has the keys. Practice goes on without them, rather than wait out an outage. */
function askFeedback(body, outbox) {
  let isWanted = true;
  return new Promise((resolve, reject) => {
    setTimeout(() => {
      isWanted = false;
      resolve(null);
    }, FEEDBACK_MS);
    const ask = () => request("feedback", body, () => isWanted);
    outbox
      .flush()
      .then(ask)
      .then((reply) => resolve(reply?.lines), reject);
  });
}

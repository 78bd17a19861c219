// An enrolled participant's way from wherever they stand to the end.

import { Refusal, request } from "./api.js";
import { askSurvey, endScreen, savingScreen } from "./ending.js";
import {
  announcePractice,
  announceSkip,
  announceTrials,
  askCheck,
  showInstructions,
} from "./intro.js";
import { Journal } from "./journal.js";
import { hasUnsent, Outbox } from "./outbox.js";
import { halt, message, show } from "./screen.js";
import { showBonus, showPlace } from "./status.js";
import { newProgress, runTrial } from "./trial.js";
import { clearButton, offerWithdrawal, stopOfferingWithdrawal } from "./withdrawal.js";

const STALE = {
  error: "stale_tab",
  message: "You opened this study in another tab or browser. Your answers so far are kept.",
};

export class Journey {
  #run;
  #study;
  #journal;
  #outbox;
  #visit;
  #onError;
  /** Set once this page has stopped for good, after which late news is ignored. */
  #halted = false;

  constructor(run, study, { visit, onError }) {
    this.#run = run;
    this.#study = study;
    this.#visit = visit;
    this.#onError = onError;
    this.#journal = new Journal(run.key, "localStorage");
    this.#outbox = new Outbox(run.token, this.#journal, {
      onSaved: (saved) => this.#saved(saved),
      onRefused: (error) => this.#fail(error),
    });
    this.#journal.claim(() => this.#displaced());
    visit.hold(run);
    // A withdrawal that is under way keeps the token that asked for it.
    if (!this.#journal.entries.withdrawing)
      this.#journal.write({ token: run.token, ...visit.origin });
    window.addEventListener("beforeunload", (event) => this.#warnOfUnsent(event));
    const part = () => this.#halted || this.#outbox.sendParting();
    window.addEventListener("pagehide", part);
    document.addEventListener("visibilitychange", () => document.hidden && part());
  }

  async travel() {
    const { withdrawing, token } = this.#journal.entries;
    if (withdrawing) return this.#withdraw(token);
    this.#offerWithdrawal();
    if (this.#run.stage === "check") await this.#check();
    if (this.#run.stage === "trials") {
      await this.#trials();
      await this.#finish();
    }
    if (this.#halted) return;
    this.#offerWithdrawal();
    await show(this.#lastScreen());
  }

  #offerWithdrawal() {
    if (this.#run.stage === "withdrawn") return;
    offerWithdrawal(() => this.#withdraw(this.#run.token), this.#run, this.#study);
  }

  #warnOfUnsent(event) {
    const { entries } = this.#journal;
    if (this.#halted ? !entries.withdrawing : !hasUnsent(entries)) return;
    event.preventDefault();
    // Chrome before 119 asks only if this is set.
    event.returnValue = true;
  }

  async #ask(action, body) {
    const run = await request(action, { token: this.#run.token, ...body });
    // A reply that was overtaken by a withdrawal is out of date.
    if (this.#run.stage === "withdrawn") return;
    this.#run = run;
    this.#visit.hold(run);
  }

  async #check() {
    await this.#once("instructed", () => showInstructions(this.#study));
    while (this.#run.stage === "check") {
      const used = this.#run.attempts_used;
      await this.#ask("check", { attempt: used + 1, answers: await askCheck(this.#study, used) });
    }
  }

  /** Show a screen unless this browser has been past it. */
  async #once(name, step) {
    if (this.#journal.entries[name]) return;
    await step();
    this.#journal.write({ [name]: true });
  }

  async #trials() {
    const { trials, stored, begun, bonus_cents } = this.#run;
    const { progress, sent = [] } = this.#journal.entries;
    const done = new Set([...stored, ...sent, ...this.#outbox.waiting.map(({ trial }) => trial)]);
    let reloaded = Boolean(done.size > 0 || begun || progress);
    // A judgment is sent ahead of its probe, which is still due unless the run has moved on.
    const last = Math.max(...done, begun);
    if (progress?.answered && progress.response.trial === last) done.delete(last);
    this.#journal.write({ sent: [] });
    this.#outbox.flush();
    showBonus(bonus_cents, this.#study.currency);
    if (!reloaded) await this.#warmUp();
    for (const trial of trials.filter(({ trial }) => !done.has(trial))) {
      this.#outbox.add(await this.#trial(trial, reloaded));
      reloaded = false;
    }
  }

  async #warmUp() {
    const study = this.#study;
    if (study.check.length === 0) await this.#once("instructed", () => showInstructions(study));
    let practice = null;
    await this.#once("practised", async () => {
      const trial = study.practice;
      if (!trial) return;
      showPlace("Practice", 0);
      await announcePractice();
      practice = { ...trial, response: await runTrial(trial, study, newProgress(trial), () => {}) };
    });
    await announceTrials(study.n_trials, practice);
  }

  async #trial(trial, reloaded) {
    const kept = this.#journal.entries.progress;
    const progress = kept?.response.trial === trial.trial ? kept : newProgress(trial);
    progress.response.reloaded = reloaded;
    const count = this.#study.n_trials;
    showPlace(`Round ${trial.trial} of ${count}`, (trial.trial - 1) / count);
    // It was seen in another browser, which alone knows how much of its time is left.
    if (this.#run.begun === trial.trial && !progress.begun) {
      await announceSkip();
      return { trial: trial.trial, reloaded: true };
    }
    return runTrial(trial, this.#study, progress, () => {
      // The judgment must outlast a participant who leaves at the probe.
      if (progress.answered && trial.probe !== null) this.#outbox.add(progress.response, progress);
      else this.#journal.write({ progress });
    });
  }

  async #finish() {
    showPlace("Last step", 1);
    const { survey } = this.#study;
    const keep = (draft) => this.#journal.write({ draft });
    const draft = this.#journal.entries.draft ?? {};
    const answers = survey.length > 0 ? await askSurvey(survey, draft, keep) : {};
    this.#journal.write({ ending: answers });
    await show(savingScreen());
    await this.#outbox.flush();
    if (!this.#halted) await this.#ask("finish", answers);
  }

  #lastScreen() {
    this.#journal.erase();
    showPlace("", this.#run.stage === "finished" ? 1 : 0);
    showBonus(0);
    const mayBeShared = this.#visit.origin.ticket || this.#run.receipt_key;
    return endScreen(this.#run, this.#study, mayBeShared && clearButton(() => this.#clear()));
  }

  #clear() {
    this.#visit.forget();
    location.reload();
  }

  async #withdraw(token) {
    this.#halted = true;
    this.#journal.erase();
    this.#journal.write({ withdrawing: true, token });
    stopOfferingWithdrawal();
    halt(message("withdrawing", "busy", "Withdrawing", "Please leave this page open."));
    try {
      await this.#ask("withdraw", { token });
      halt(this.#lastScreen());
    } catch (error) {
      this.#journal.erase();
      this.#onError(error);
    }
  }

  #saved({ bonus_cents, stale }) {
    if (stale) this.#displaced();
    if (!this.#halted) showBonus(bonus_cents, this.#study.currency);
  }

  #displaced() {
    if (["check", "trials"].includes(this.#run.stage)) this.#fail(new Refusal(STALE));
  }

  #fail(error) {
    if (this.#halted) return;
    this.#halted = true;
    if (error.code === "gone") this.#journal.erase();
    this.#onError(error);
  }
}

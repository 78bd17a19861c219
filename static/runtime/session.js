// An enrolled participant's session: the check, the timeline and the end, or a withdrawal.

import { halt, show } from "../screens/dom.js";
import { displaced, endScreen, savingScreen, withdrawingScreen } from "../screens/ending.js";
import { askCheck, showInstructions } from "../screens/intro.js";
import { showBonus, showPlace } from "../screens/status.js";
import { clearButton, offerWithdrawal, stopOfferingWithdrawal } from "../screens/withdrawal.js";
import { Refusal, request } from "./api.js";
import { Journal } from "./journal.js";
import { hasUnsent, Outbox } from "./outbox.js";
import { runTimeline } from "./timeline.js";
import { word } from "./words.js";

export class Session {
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

  async start() {
    const { withdrawing, token } = this.#journal.entries;
    if (withdrawing) return this.#withdraw(token);
    this.#offerWithdrawal();
    if (this.#run.stage === "check") await this.#check();
    if (this.#run.stage === "trials") await this.#trials();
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

  #instruct() {
    return this.#journal.once("instructed", () => showInstructions(this.#study));
  }

  async #check() {
    await this.#instruct();
    while (this.#run.stage === "check") {
      const used = this.#run.attempts_used;
      await this.#ask("check", { attempt: used + 1, answers: await askCheck(this.#study, used) });
    }
  }

  async #trials() {
    const { check } = this.#study;
    const instruct = () => check.length === 0 && this.#instruct();
    showBonus(this.#run.bonus_cents);
    await runTimeline(this.#run, this.#journal, this.#outbox, instruct);
    showPlace(word("place_last"), 1);
    this.#journal.write({ ending: true });
    await show(savingScreen());
    await this.#outbox.flush();
    if (!this.#halted) await this.#ask("finish");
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
    halt(withdrawingScreen());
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
    if (!this.#halted) showBonus(bonus_cents);
  }

  #displaced() {
    if (!["check", "trials"].includes(this.#run.stage)) return;
    this.#fail(new Refusal(displaced()));
  }

  #fail(error) {
    if (this.#halted) return;
    this.#halted = true;
    if (error.code === "gone") this.#journal.erase();
    this.#onError(error);
  }
}

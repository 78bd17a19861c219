// Responses that the server has yet to acknowledge. They are sent behind the participant's back,
// so that no trial waits for the network, and kept in the journal until they are safe.

import { beacon, request } from "./api.js";

// Small enough for the server's limit and for a beacon's 64 kB, even with 100 digits a trial.
const BATCH = 40;

export class Outbox {
  #token;
  #journal;
  #onSaved;
  #onRefused;
  #sending = Promise.resolve();

  constructor(token, journal, { onSaved, onRefused }) {
    this.#token = token;
    this.#journal = journal;
    this.#onSaved = onSaved;
    this.#onRefused = onRefused;
  }

  get waiting() {
    return this.#journal.entries.outbox ?? [];
  }

  /** Close the trial in progress and queue its response, in one write. */
  add(response) {
    this.#journal.write({ outbox: [...this.waiting, response], progress: null });
    this.flush();
  }

  /** Resolves once everything added so far is stored, or refused. */
  flush() {
    this.#sending = this.#sending.then(() => this.#drain()).catch(this.#onRefused);
    return this.#sending;
  }

  /** The page may be closing: send what waits, and name a trial that must not be seen twice. */
  sendParting() {
    const { progress } = this.#journal.entries;
    const begun = progress?.begun ? progress.response.trial : null;
    const responses = this.waiting.slice(0, BATCH);
    if (begun || responses.length > 0) beacon("save", { token: this.#token, responses, begun });
  }

  async #drain() {
    while (this.waiting.length > 0) {
      const responses = this.waiting.slice(0, BATCH);
      const saved = await request("save", { token: this.#token, responses });
      this.#journal.write({ outbox: this.waiting.slice(responses.length) });
      this.#onSaved(saved);
    }
  }
}

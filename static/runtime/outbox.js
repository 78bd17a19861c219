// Responses that the server has yet to acknowledge. They are sent behind the participant's back,
// so that no trial waits for the network, and kept in the journal until they are safe.

import { beacon, request } from "./api.js";
import { storedRecords } from "./journal.js";

// Small enough for the server's limits and for a beacon's 64 kB, in any script.
const BATCH = 40;
const BATCH_CHARACTERS = 20000;

/** Whether a run's journal holds something that the server may lack. */
export function hasUnsent({ outbox, ending, withdrawing }) {
  return Boolean(outbox?.length || ending || withdrawing);
}

/** Send what pages that were closed in this browser left unsent, and return their records. */
export function sendLeftovers() {
  const left = storedRecords().filter(({ entries }) => entries.token && hasUnsent(entries));
  for (const { entries, replace } of left) {
    deliver(entries).then(replace, ({ code }) =>
      replace(code === "gone" ? null : { ...entries, token: null }),
    );
  }
  return left.map(({ entries }) => entries);
}

/** Returns what is still worth keeping. */
async function deliver(entries) {
  const { token, outbox = [], ending, withdrawing } = entries;
  for (const responses of batches(outbox)) await request("save", { token, responses });
  if (withdrawing) await request("withdraw", { token });
  else if (ending) await request("finish", { token });
  // A page that is resuming this run may have asked the server before these arrived.
  else return { ...entries, outbox: [], sent: outbox.map(({ trial }) => trial) };
}

function* batches(responses) {
  for (let start = 0, end = 1; start < responses.length; end++) {
    const isFull = JSON.stringify(responses.slice(start, end + 1)).length > BATCH_CHARACTERS;
    if (!isFull && end - start < BATCH && end < responses.length) continue;
    yield responses.slice(start, end);
    start = end;
  }
}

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

  /** Queue a response and record what is left of its trial, in one write. */
  add(response, progress = null) {
    this.#journal.write({ outbox: [...this.waiting, structuredClone(response)], progress });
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
    // The last edits to an answer may be in memory only.
    if (progress) this.#journal.write({ progress });
    const begun = progress?.begun ? progress.response.trial : null;
    const [responses = []] = batches(this.waiting);
    if (begun || responses.length > 0) beacon("save", { token: this.#token, responses, begun });
  }

  async #drain() {
    while (this.waiting.length > 0) {
      const [responses] = batches(this.waiting);
      const saved = await request("save", { token: this.#token, responses });
      this.#journal.write({ outbox: this.waiting.slice(responses.length) });
      this.#onSaved(saved);
    }
  }
}

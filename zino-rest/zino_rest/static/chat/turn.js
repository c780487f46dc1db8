// One message and its answer, from the history or from the stream.

import { refresh } from "../activity.js";
import { get, path, url } from "../api.js";
import { announce, button, copyButton } from "../controls.js";
import { fill, h } from "../dom.js";
import { cost, count, joined } from "../format.js";
import { message } from "./message.js";
import { Steps } from "./steps.js";
import { fork, showChanges } from "./workspace.js";

const RETRY = 3000;
const STOPS = {
  cancelled: "Stopped.",
  max_iterations: "Stopped at the limit of steps.",
  budget: "Stopped by the budget.",
  loop: "Stopped, because it was going in circles.",
};

export class Turn {
  ended = false;
  #added = [];

  constructor(channel, { turn_id, message: text, images }) {
    Object.assign(this, { channel, id: turn_id, steps: new Steps(channel) });
    this.foot = h("footer.row.wrap.working", h("span.spinner"), h("small", "Working…"));
    this.element = h("article.turn", h("h2.unseen", "You"), message(channel, text, images), h("h2.unseen", "ZINO"), this.steps.element, this.foot);
  }

  #clear() {
    const old = this.steps.element;
    this.steps = new Steps(this.channel);
    old.replaceWith(this.steps.element);
  }

  /** The stream doesn't say when the model reads it, so it stands last until the turn is stored. */
  steered(text) {
    this.#added.push(message(this.channel, text));
    this.foot.before(this.#added.at(-1));
  }

  recall(past) {
    const read = past.steps.filter((step) => step.kind === "interjection").map((step) => step.text);
    for (const added of this.#added) if (read.includes(added.textContent)) added.remove();
    this.#clear();
    for (const step of past.steps) this.steps.recall(step);
    this.#end(past);
  }

  #end({ stop_reason, error, usage, limit }) {
    this.ended = true;
    this.steps.end();
    this.foot.classList.remove("working");
    if (error) this.foot.before(h("p.problem.verbatim", error));
    if (STOPS[stop_reason]) this.foot.before(h("p.notice", joined(STOPS[stop_reason], limit)));
    const tokens = usage ? usage.input_tokens + usage.output_tokens : 0;
    fill(this.foot,
      tokens > 0 && h("small", joined(`${usage.estimated ? "about " : ""}${count(tokens, "token")}`, cost(usage) && `cost ${cost(usage)}`)),
      this.steps.lastText && copyButton(() => this.steps.lastText.trim()),
      this.element.querySelector(".call") && button("Changes", () => showChanges(this.channel, this.id), "quiet"),
      button("Fork", () => fork(this.channel, this.id), "quiet"));
  }

  /** Shows the turn from its start as it runs, and resolves at its end. */
  async follow(signal) {
    let last;
    while (!(last = await this.#stream(signal))) await new Promise((resolve) => setTimeout(resolve, RETRY));
    // The stream lacks what came before the daemon restarted, and all but the end of a turn that is over.
    const partial = !last.renamed_to && (!this.heard || this.broken || this.#added.length > 0 || last.tool_calls > this.element.querySelectorAll(".call").length);
    const history = partial && (await get(path`channels/${this.channel}/history`).catch(() => null));
    const past = history?.turns?.find((turn) => turn.turn_id === this.id);
    if (past) this.recall(past);
    else {
      if (!this.heard && last.full_text) this.steps.chunk({ delta: last.full_text });
      this.#end(last.type === "error" ? { error: last.message } : last);
    }
    announce(last.message ?? STOPS[last.stop_reason] ?? last.full_text.slice(0, 1000));
    return last;
  }

  /** Resolves to the last event, or to null if the browser has given up. Never, once aborted. */
  #stream(signal) {
    return new Promise((resolve) => {
      if (signal.aborted) return;
      const source = new EventSource(url(path`turns/${this.id}/events`));
      signal.addEventListener("abort", () => source.close());
      source.onerror = () => {
        this.broken = true;
        if (source.readyState === EventSource.CLOSED) resolve(null);
      };
      source.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        if (event.type === "done" || event.type === "error") {
          source.close();
          resolve(event);
        } else if (event.type === "accepted") {
          this.heard = true;
          this.#clear();
        } else if (event.type === "approval" || event.type === "decided") {
          // A replay may hold many, so they share one look.
          clearTimeout(this.look);
          this.look = setTimeout(() => refresh(false), 30);
        } else this.steps.take(event);
      };
    });
  }
}

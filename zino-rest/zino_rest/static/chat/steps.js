// What an agent said and did, in order: text, reasoning, tool calls and its sub-agents' own steps.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { Markdown } from "../markdown.js";

const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

class Call {
  constructor({ name, description, arguments: given = {} }) {
    const gist = Object.values(given).find((value) => typeof value === "string") ?? description ?? "";
    this.mark = h("span.spinner", { role: "img", "aria-label": "running" });
    this.time = h("small");
    this.inside = h("div.inside", Object.entries(given).map(([key, value]) => [h("small", key), h("pre", { tabindex: 0 }, shown(value))]));
    this.element = h("details.call",
      h("summary", this.mark, h("strong", name), h("code.grow.clipped", gist.slice(0, 200)), this.time), this.inside);
  }

  end({ ok, output, seconds }) {
    this.mark.replaceWith(h(`span.mark.${ok ? "good" : "bad"}`, { role: "img", "aria-label": ok ? "done" : "failed" }, ok ? "✓" : "✕"));
    this.time.textContent = seconds ? duration(seconds) : "";
    this.inside.append(h("small", "result"), h("pre.output", { tabindex: 0 }, output || "No output."));
  }
}

export class Steps {
  element = h("div.steps");
  #texts = [];
  #calls = new Map();
  #children = new Map();
  #thought = null;

  constructor(channel) {
    this.channel = channel;
  }

  get lastText() {
    return this.#texts.at(-1)?.text ?? "";
  }

  #isLast(element) {
    return element && element === this.element.lastChild;
  }

  chunk({ delta }) {
    if (!this.#isLast(this.#texts.at(-1)?.element)) {
      this.#texts.push(new Markdown(this.channel));
      this.element.append(this.#texts.at(-1).element);
    }
    this.#texts.at(-1).set(this.lastText + delta);
  }

  retract({ characters }) {
    for (const text of [...this.#texts].reverse()) {
      if (characters <= 0) break;
      const points = [...text.text];
      text.set(points.slice(0, Math.max(0, points.length - characters)).join(""));
      characters -= points.length;
    }
  }

  reasoning({ delta }) {
    if (!this.#isLast(this.#thought?.parentNode)) {
      this.#thought = h("div.verbatim");
      this.element.append(h("details.thought", h("summary", "Reasoning"), this.#thought));
    }
    this.#thought.append(delta);
  }

  tool_start(event) {
    if (event.warning) this.element.append(h("p.notice.verbatim", event.warning));
    this.#calls.set(event.call_id, new Call(event));
    this.element.append(this.#calls.get(event.call_id).element);
  }

  tool_done(event) {
    this.#calls.get(event.call_id)?.end(event);
    this.#calls.delete(event.call_id);
  }

  denied({ message }) {
    this.element.append(h("p.notice.verbatim", message));
  }

  #interjection({ text, sender }) {
    this.element.append(sender === "user" ? h("div.message.verbatim", text) : h("p.notice.verbatim", `${sender}: ${text}`));
  }

  child({ path: [name, ...below], turn_id, event }) {
    // An event from further down names its own turn only, so its parent is found by name.
    const known = below.length ? [...this.#children.values()].findLast((child) => child.name === name) : this.#children.get(turn_id);
    const steps = known ?? Object.assign(new Steps(this.channel), { name });
    if (!known) {
      this.#children.set(turn_id, steps);
      this.element.append(h("details.child", { open: true }, h("summary", name), steps.element));
    }
    steps.take(below.length ? { type: "child", path: below, turn_id, event } : event);
  }

  take(event) {
    const known = ["chunk", "retract", "reasoning", "tool_start", "tool_done", "denied", "child"];
    if (known.includes(event.type)) this[event.type](event);
  }

  /** A step of a stored turn. */
  recall(step) {
    if (step.kind === "text") this.chunk({ delta: step.text });
    else if (step.kind === "reasoning") this.reasoning({ delta: step.text });
    else if (step.kind === "call") this.tool_start(step);
    else if (step.kind === "result") this.tool_done({ ...step, output: step.text });
    else if (step.kind === "interjection") this.#interjection(step);
  }

  end() {
    for (const call_id of this.#calls.keys()) this.tool_done({ call_id, ok: false, output: "The turn ended before this call did." });
    for (const steps of this.#children.values()) {
      steps.end();
      steps.element.parentNode.open = false;
    }
  }
}

// Where a message is typed and files are attached. A draft survives a reload and a failed send.

import { get } from "../api.js";
import { attempt, iconButton, select, toast } from "../controls.js";
import { fill, h, icon } from "../dom.js";
import { bytes } from "../format.js";
import { projects } from "../projects.js";

const MAX_FILES = 32;
const MAX_FILE_BYTES = 256 * 1024 * 1024;
const MAX_PICTURE_BYTES = 5_000_000;
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

const base64 = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.split(",")[1]);
  reader.onerror = () => reject(new Error(`${file.name} can't be read.`));
  reader.readAsDataURL(file);
});

/** A choice that stays hidden unless there is something to choose. */
function chooser(label, names) {
  const control = select({ "aria-label": label, hidden: true }, [["", label]]);
  names.then((found) => {
    control.append(...found.map((name) => h("option", name)));
    control.hidden = found.length < 2;
  }, () => {}); // A narrowed token may not list them.
  return control;
}

export class Composer {
  #attached = [];

  /** `send` gets the turn's fields and its files. */
  constructor(channel, send, stop) {
    this.draft = `zino.v1.draft.${channel}`;
    this.text = h("textarea", {
      rows: 1,
      "aria-label": "Message",
      oninput: () => this.#typed(),
      onkeydown: (event) => this.#key(event),
      onpaste: ({ clipboardData }) => clipboardData.getData("text") || this.attach(clipboardData.files),
    }, sessionStorage.getItem(this.draft));
    const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => (this.attach(picker.files), (picker.value = "")) });
    this.chips = h("div.row.wrap.chips");
    this.agent = chooser("Agent", get("agents").then(({ roles }) => roles.map((role) => role.name)));
    this.model = chooser("Model", get("providers").then(({ models }) => models.map((model) => model.alias)));
    this.project = chooser("Project", Promise.resolve(channel ? [] : projects()));
    this.stop = iconButton("stop", "Stop", stop);
    const onsubmit = (event) => {
      event.preventDefault();
      attempt(this.element, () => this.#submit(send));
    };
    this.element = h("form.composer", { onsubmit }, this.chips, this.text,
      h("div.row", iconButton("attach", "Attach files", () => picker.click()), picker, this.agent, this.model, this.project, h("span.grow"),
        this.stop, h("button.round.primary", { "aria-label": "Send", title: "Send" }, icon("send"))));
    this.running = false;
    requestAnimationFrame(() => this.#fit());
  }

  set running(running) {
    this.stop.hidden = !running;
    this.text.placeholder = running ? "Add to the running turn" : "Message ZINO";
  }

  suggest(text) {
    this.text.value = text;
    this.text.focus();
    this.#typed();
  }

  attach(files) {
    for (const file of files) {
      const others = this.#attached.filter((old) => old.file.name !== file.name);
      if (file.size > MAX_FILE_BYTES) toast(`${file.name} is larger than ${bytes(MAX_FILE_BYTES)}.`, "bad");
      else if (others.length >= MAX_FILES) toast(`${file.name} is left out: a message takes ${MAX_FILES} files.`, "bad");
      else {
        const seen = PICTURE.test(file.type) && file.size <= MAX_PICTURE_BYTES && h("input", { type: "checkbox", checked: true });
        this.#attached = [...others, { file, seen }];
      }
    }
    this.#drawChips();
  }

  #drawChips() {
    const drop = (item) => {
      this.#attached = this.#attached.filter((other) => other !== item);
      this.#drawChips();
      this.text.focus();
    };
    fill(this.chips, this.#attached.map((item) => h("span.chip",
      h("span.clipped", item.file.name), h("small", bytes(item.file.size)),
      item.seen && h("label.row", item.seen, h("small", "Show to the model")),
      iconButton("close", `Remove ${item.file.name}`, () => drop(item)))));
  }

  #key(event) {
    // A phone has no Shift+Enter, so there Enter makes a new line.
    const sends = event.ctrlKey || event.metaKey || (!event.shiftKey && !matchMedia("(pointer: coarse)").matches);
    if (event.key === "Escape" && !this.stop.hidden && !event.isComposing) this.stop.click();
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    this.element.requestSubmit();
  }

  #fit() {
    this.text.style.height = "auto";
    this.text.style.height = `${this.text.scrollHeight}px`;
  }

  #typed() {
    this.#fit();
    try {
      sessionStorage.setItem(this.draft, this.text.value);
    } catch {
      // Too long to keep, but it can still be sent.
    }
  }

  async #submit(send) {
    const [typed, attached] = [this.text.value, this.#attached];
    if (!typed.trim() && !attached.length) return;
    const seen = attached.filter((item) => item.seen?.checked);
    const images = await Promise.all(seen.map(async ({ file }) => ({ media_type: file.type, data: await base64(file) })));
    const message = typed.trim() || "See the attached files.";
    const chosen = ["agent", "model", "project"].map((name) => [name, this[name].value]).filter(([, value]) => value);
    await send({ message, images, ...Object.fromEntries(chosen) }, attached.map((item) => item.file));
    if (this.text.value.startsWith(typed)) this.text.value = this.text.value.slice(typed.length);
    this.#attached = this.#attached.filter((item) => !attached.includes(item));
    this.#drawChips();
    this.#typed();
  }
}

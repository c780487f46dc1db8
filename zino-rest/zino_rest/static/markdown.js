// Shows a model's Markdown. Its HTML stays text, and pictures come from the workspace alone.

import { fileUrl } from "./api.js";
import { copyButton } from "./controls.js";
import { h } from "./dom.js";

const { marked, DOMPurify } = window;
const MAX_MARKDOWN = 200_000;
const MAX_HIGHLIGHTED = 20_000;
const TAGS = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul";

export const available = Boolean(marked && DOMPurify?.isSupported);

marked?.use({
  headerIds: false,
  mangle: false,
  breaks: true,
  tokenizer: { html() {}, tag() {} },
  renderer: {
    checkbox: (checked) => (checked ? "☑ " : "☐ "),
    // Never an <img>, which would load before its address was checked.
    image: (href, title, text) => `<span title="${encodeURIComponent(href)}">${text}</span>`,
  },
});

const clean = (html, tags, attributes) =>
  DOMPurify.sanitize(html, {
    ALLOWED_TAGS: tags,
    ALLOWED_ATTR: attributes,
    ALLOW_DATA_ATTR: false,
    ALLOW_ARIA_ATTR: false,
    RETURN_DOM_FRAGMENT: true,
  });

/** The path in the workspace that an address names, if it names one. */
function inWorkspace(address) {
  const file = address.replace(/^(sandbox:|file:\/\/)?\/workspace\//, "");
  if (!file || /^([a-z][a-z0-9+.-]*:|[/\\#])/i.test(file)) return null;
  try {
    return decodeURIComponent(file);
  } catch {
    return file;
  }
}

function link(address, channel, ...children) {
  const file = inWorkspace(address);
  if (!file && !/^(https?|mailto):/i.test(address)) return h("span", children);
  const href = file ? fileUrl(channel, file) : address;
  return h("a", { href, title: address, target: "_blank", rel: "noopener noreferrer" }, children);
}

export const isPicture = (file) => /\.(png|jpe?g|gif|webp)$/i.test(file);

export function picture(channel, file, alt) {
  const src = fileUrl(channel, file);
  const onerror = () => image.replaceWith(alt || file);
  const image = h("img", { src, alt: alt || file, onerror });
  return h("a", { href: src, target: "_blank" }, image);
}

async function highlight(code, language) {
  if (!language || code.textContent.length > MAX_HIGHLIGHTED) return;
  await import("/static/lib/highlight.js");
  if (!window.hljs?.getLanguage(language)) return;
  window.hljs.configure({ hideUpgradeWarningAcceptNoSupportOrSecurityUpdates: true });
  code.replaceChildren(clean(window.hljs.highlight(language, code.textContent, true).value, ["span"], ["class"]));
}

function render(html, channel) {
  const block = h("div", clean(html, TAGS.split(" "), ["href", "title", "class", "start", "align"]));
  for (const anchor of block.querySelectorAll("a")) {
    anchor.replaceWith(link(anchor.getAttribute("href") ?? "", channel, ...anchor.childNodes));
  }
  for (const span of block.querySelectorAll("span[title]")) {
    const address = decodeURIComponent(span.title);
    const [file, alt] = [inWorkspace(address), span.textContent];
    span.replaceWith(file ? picture(channel, file, alt) : link(address, channel, `[Picture not loaded: ${alt || address}]`));
  }
  for (const code of block.querySelectorAll("pre > code")) {
    const [pre, language] = [code.parentNode, code.className.replace("language-", "")];
    const frame = h("div.code", h("div.row", h("small.grow", language), copyButton(() => code.textContent)));
    pre.replaceWith(frame);
    frame.append(pre);
    pre.tabIndex = 0;
    highlight(code, language).catch(() => {}); // Plain code will do.
  }
  return block;
}

/** Text that may grow. Only changed blocks are drawn again, so pictures and selections stay. */
export class Markdown {
  element = h("div.markdown");
  text = "";
  #blocks = [];
  #timer = null;

  constructor(channel) {
    this.channel = channel;
  }

  set(text) {
    const first = !this.text;
    this.text = text;
    if (first) this.#draw();
    else this.#timer ??= setTimeout(() => this.#draw(), 40 + text.length / 200);
  }

  #draw() {
    this.#timer = null;
    if (available && this.text.length <= MAX_MARKDOWN) {
      try {
        return this.#drawBlocks();
      } catch {
        // Too deeply nested, or not Unicode: it is shown as it is.
      }
    }
    this.#blocks = [];
    this.element.replaceChildren(h("div.verbatim", this.text));
  }

  #drawBlocks() {
    const blocks = marked.lexer(this.text).map((token) => marked.parser([token])).filter(Boolean);
    const changed = blocks.findIndex((html, index) => html !== this.#blocks[index]);
    const kept = changed < 0 ? blocks.length : changed;
    for (const old of [...this.element.children].slice(kept)) old.remove();
    this.element.append(...blocks.slice(kept).map((html) => render(html, this.channel)));
    this.#blocks = blocks;
  }
}

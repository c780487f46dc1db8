// The user's message. What the daemon added for each attachment is folded away.

import { fileUrl } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { isPicture, picture } from "../markdown.js";

const ATTACHED = /\n\n\[Attached: \/workspace\/(.+), [\d,]+ bytes\]\n?/;

function attachment(channel, file, preview) {
  if (isPicture(file) && !preview) return h("div.gallery", picture(channel, file));
  const name = file.split("/").at(-1);
  return h("details", h("summary", name), preview && h("pre", preview), h("a", { href: fileUrl(channel, file), download: name }, "Download"));
}

export function message(channel, text, images) {
  const [typed, ...rest] = text.split(ATTACHED);
  const files = rest.map((file, index) => index % 2 === 0 && attachment(channel, file, rest[index + 1]));
  return h("div.message.verbatim", typed, files, images > 0 && !rest.length && h("small", `\nWith ${count(images, "picture")}`));
}

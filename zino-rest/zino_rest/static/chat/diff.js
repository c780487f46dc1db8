// Shows a command or a unified diff, exactly as it is.

import { h } from "../dom.js";

const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

export function diff(text) {
  if (!/^@@ .* @@/m.test(text)) return h("pre", { tabindex: 0 }, text);
  const kind = (line) => (/^(\+\+\+|---) /.test(line) ? "hunk" : (KINDS[line[0]] ?? "same"));
  const element = h("pre.diff", { tabindex: 0 });
  for (const line of text.split(/(?<=\n)/)) element.append(h(`span.${kind(line)}`, line));
  return element;
}

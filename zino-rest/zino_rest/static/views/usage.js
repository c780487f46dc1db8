// Tokens and cost: a chart by day, and tables by model and channel.

import { get } from "../api.js";
import { select } from "../controls.js";
import { fill, h } from "../dom.js";
import { compact, cost, count } from "../format.js";
import { page, panel } from "./panel.js";

const DAY = 86_400_000;
const tokens = (row) => row.input_tokens + row.output_tokens;

function sized(element, share) {
  element.style.height = `${100 * share}%`;
  return element;
}

function chart(rows, days) {
  const byDay = new Map(rows.map((row) => [row.day, row]));
  const today = Date.now() - new Date().getTimezoneOffset() * 60_000;
  // The server's days may begin before or after the browser's.
  const known = rows.map((row) => Date.parse(row.day));
  const last = Math.max(today - (today % DAY), ...known);
  const first = Math.min(last - (days - 1) * DAY, ...known);
  const names = Array.from({ length: (last - first) / DAY + 1 }, (_, index) => new Date(first + index * DAY).toISOString().slice(0, 10));
  const most = Math.max(1, ...rows.map(tokens));
  const bars = names.map((day) => {
    const row = byDay.get(day);
    return h("div.bar", { title: `${day}: ${count(row ? tokens(row) : 0, "token")}` },
      row && [sized(h("div.out"), row.output_tokens / most), sized(h("div.in"), row.input_tokens / most)]);
  });
  return h("figure", h("small", count(most, "token")),
    h("div.chart", { role: "img", "aria-label": "Tokens by day. The table below has the figures." }, bars),
    h("figcaption.row.between", h("small", names[0]), h("small.row", h("span.key.in"), "input", h("span.key.out"), "output"), h("small", names.at(-1))));
}

function table(by, rows) {
  const head = [by, "calls", "input", "output", "cost"].map((name) => h("th", { scope: "col" }, name));
  return h("table.figures", h("thead", h("tr", head)), h("tbody", rows.map((row) => h("tr",
    h("th", { scope: "row" }, row[by] ?? "none"),
    [row.calls, compact(row.input_tokens), compact(row.output_tokens), cost(row) || "–"].map((value) => h("td", value))))));
}

export default function usage({ title, tools, body }) {
  const period = select({ "aria-label": "Period", onchange: () => cards.forEach((card) => card.reload()) },
    [7, 30, 90].map((days) => [days, `Last ${days} days`]), 30);
  const report = (by) => get("usage", { by, days: period.value });
  const nothing = () => h("p.muted", "Nothing in this period.");
  const figure = (value, name) => h("div", h("strong", value), h("small", name));
  const ranked = (by) => panel(`By ${by}`, "", async () => {
    const { rows } = await report(by);
    return rows.length ? table(by, rows.sort((a, b) => tokens(b) - tokens(a))) : nothing();
  });
  const daily = panel("By day", "", async () => {
    const { rows, total, unpriced_models } = await report("day");
    if (!rows.length) return nothing();
    return [
      h("div.totals", figure(compact(tokens(total)), total.estimated ? "tokens, estimated" : "tokens"), figure(compact(total.cached_tokens), "of them cached"),
        figure(compact(total.calls), "model calls"), figure(cost(total) || "–", "cost")),
      unpriced_models?.length > 0 && h("p.muted", `Calls to ${unpriced_models.join(", ")} had no known price, so costs and money limits leave them out. `,
        "For later calls, set ", h("code", "prices"), " in the configuration; 0 for a free model."),
      chart(rows, Number(period.value)), h("details", h("summary", "As a table"), table("day", rows))];
  });
  const cards = [daily, ranked("model"), ranked("channel")];
  title("Usage");
  fill(tools, period);
  page(body, ...cards);
}

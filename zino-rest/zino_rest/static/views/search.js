// The turns that match some words, in any channel.

import { channelLink } from "../activity.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { when } from "../format.js";
import { list, page, panel } from "./panel.js";

export default function search({ argument: query, title, body }) {
  title("Search");
  page(body, panel(query, "", async () =>
    list((await get("search", { query })).turns, "No chat matches.", (found) => h("div.grow",
      h("div.row", h("a", { href: channelLink(found.channel_id) }, found.channel_id), h("small", when(found.time))),
      h("p", found.user), h("p.muted", found.assistant)))));
}

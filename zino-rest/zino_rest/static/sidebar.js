// The list of channels, and the way to the other views. On a phone it is a drawer.

import { activity, channelLink, within } from "./activity.js";
import { badge, button, form, iconButton } from "./controls.js";
import { fill, h, icon } from "./dom.js";
import { logOut } from "./login.js";

const VIEWS = ["Memory", "Knowledge", "Jobs", "Usage", "Health", "Settings"];

export function drawer(open) {
  if (open === document.body.classList.contains("drawer")) return;
  document.body.classList.toggle("drawer", open);
  document.querySelector("main").inert = open;
  document.querySelector(open ? ".sidebar .new" : ".top button").focus();
}

export function sidebar(user, signal) {
  const channels = h("nav.channels", { "aria-label": "Channels" });
  const search = ({ query }) => (location.hash = `#/search/${encodeURIComponent(query)}`);
  const close = () => drawer(false);
  const element = h("aside.sidebar", { onclick: (event) => event.target.closest("a") && close() },
    h("div.row", h("div.brand.grow", h("img", { src: "/static/icon.svg", alt: "" }), "ZINO"),
      h("span.narrow", iconButton("close", "Close the menu", close))),
    h("a.new", { href: "#/" }, icon("plus"), "New chat"),
    form("search", search, h("input", { name: "query", type: "search", required: true, placeholder: "Search chats", "aria-label": "Search chats" })),
    channels,
    h("nav.views", { "aria-label": "Views" },
      VIEWS.map((name) => h("a", { href: `#/${name.toLowerCase()}` }, icon(name.toLowerCase()), name))),
    h("div.row.who", h("span.grow.muted", user), button("Log out", logOut, "quiet")));

  let drawn;
  function draw() {
    const has = (things, name) => things.some((thing) => within(thing.channel_id, name));
    const names = new Set([...activity.turns, ...activity.channels].map((thing) => thing.channel_id).filter(Boolean));
    // A sub-agent's channel is listed under its parent, while that is open.
    const parentOf = (name) => (names.has(name.split("/")[0]) ? name.split("/")[0] : name);
    const open = parentOf([...names].find((name) => channelLink(name) === location.hash) ?? "");
    const family = (parent) => [...names].filter((name) => name !== parent && parentOf(name) === parent);
    const rows = [...names].filter((name) => parentOf(name) === name)
      .flatMap((name) => [name, ...(name === open ? family(name) : [])])
      .map((name) => [name, parentOf(name), has(activity.approvals, name), has(activity.turns, name)]);
    if (drawn !== (drawn = JSON.stringify(rows))) {
      const links = rows.map(([name, parent, waiting, running]) => h("a", { href: channelLink(name), title: name },
        name === parent ? h("span.grow.clipped", name) : h("small.grow.clipped", `↳ ${name.slice(parent.length + 1)}`),
        waiting ? badge("needs you", "warn") : running && h("span.spinner", { role: "img", "aria-label": "running" })));
      fill(channels, links.length ? links : h("p.muted", "Your chats will be listed here."));
    }
    for (const link of element.querySelectorAll("nav a")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
  }
  activity.addEventListener("change", draw, { signal });
  addEventListener("hashchange", draw, { signal });
  addEventListener("keydown", (event) => event.key === "Escape" && close(), { signal });
  draw();
  return [element, h("div.scrim", { onclick: close })];
}

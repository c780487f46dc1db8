// The state of the services and the models.

import { get, post } from "../api.js";
import { badge, button, dialog } from "../controls.js";
import { fill, h } from "../dom.js";
import { count, duration, joined } from "../format.js";
import { entry, list, page, panel } from "./panel.js";

const PERIOD = 5000;
const STATES = { running: "good", ok: "good", down: "bad", failing: "bad", absent: "warn" };
const state = (name) => badge(name, STATES[name]);

async function check() {
  const { checks } = await post("checks");
  dialog("Checks", list(checks, "", ({ name, ok, detail, fix }) => [entry(name, detail, fix), state(ok ? "ok" : "failing")]));
}

export default function health({ title, tools, body, signal }) {
  const services = panel("Services", "One that is idle wakes when it is needed.", async () => {
    const status = await get("status");
    return [
      h("p", joined(`ZINO ${status.version}`, `up for ${duration(status.uptime_seconds)}`, `${count(status.turns_running, "turn")} running`, `${status.turns_waiting} waiting`)),
      list(status.services, "", (service) => [entry(service.name, service.problem), state(service.state)])];
  });
  const models = panel("Models", "", async () =>
    list((await get("providers")).models, "No model yet: run sudo zino-cli setup.", (route) =>
      [entry(route.alias, joined(route.model, route.base_url), route.problem), state(route.health)]));
  const timer = setInterval(() => document.hidden || services.reload(), PERIOD);
  signal.addEventListener("abort", () => clearInterval(timer));
  title("Health");
  fill(tools, button("Run the checks", () => check().then(models.reload)));
  page(body, services, models);
}

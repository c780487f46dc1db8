// Jobs: making, trying, running and pausing them, and their runs.

import { activity, channelLink, refresh } from "../activity.js";
import { get, getIfAllowed, path, post, remove } from "../api.js";
import { approvals } from "../chat/approval.js";
import { ask, badge, button, dialog, field, select, toast } from "../controls.js";
import { fill, h } from "../dom.js";
import { joined, when } from "../format.js";
import { entry, list, page, panel } from "./panel.js";

const SCHEDULES = { every: "1h30m", cron: "30 7 * * mon-fri", at: "2030-01-31 09:00" };
const OUTCOMES = { ok: "good", quiet: "good", resolved: "good", failed: "bad", denied: "bad", problem: "bad", running: "plain" };

const outcome = (run) => badge(run.outcome, OUTCOMES[run.outcome] ?? "warn");
const scheduleOf = (definition) => Object.keys(SCHEDULES).find((kind) => definition[kind]) ?? "";
const ruleText = ({ action, ...lists }) =>
  `${action} ${Object.entries(lists).filter(([, values]) => values.length).map(([kind, values]) => `${kind} ${values.join(", ")}`).join(" and ") || "everything"}`;
const rulesLine = (whose, rules) => rules?.length > 0 && h("small", `Rules of ${whose}: ${rules.map(ruleText).join("; ")}`);

function edit(job, saved) {
  const old = job?.definition ?? {};
  const schedule = h("input.grow", { name: "schedule", "aria-label": "Schedule", required: true, value: old[scheduleOf(old)] });
  const fit = () => Object.assign(schedule, { disabled: !kinds.value, placeholder: SCHEDULES[kinds.value] ?? "" });
  const kinds = select({ name: "kind", onchange: fit }, [["", "On demand"], ["every", "Every"], ["cron", "By cron"], ["at", "Once, at"]], scheduleOf(old));
  fit();
  const save = async ({ name, message, kind, schedule, check = null }) => {
    const timezone = ["cron", "at"].includes(kind) ? (old.cron || old.at ? old.timezone : Intl.DateTimeFormat().resolvedOptions().timeZone) : null;
    const rules = old.rules ?? (await getIfAllowed("preferences")).rules;
    const definition = { ...old, every: null, cron: null, at: null, message, check, timezone, rules, ...(kind && { [kind]: schedule }) };
    await post("jobs", { name, definition, replace: Boolean(job) });
    saved();
  };
  ask(job ? "Edit the job" : "New job", "Save", save,
    field("Name", h("input", { name: "name", required: true, maxlength: 64, value: job?.name, readonly: Boolean(job) })),
    field("Message", h("textarea", { name: "message", required: true, rows: 3 }, old.message)),
    field("When", h("div.row", kinds, schedule)),
    field("Check", h("textarea", { name: "check", rows: 2 }, old.check), "An optional script. The model is woken only if it fails, or its output changes."),
    h("small", `${job ? "Saving drops its grants." : "A job asks nobody."} Give it a trial to approve what it needs.`));
}

async function showRuns(job) {
  const { runs } = await get(path`jobs/${job.name}/runs`);
  dialog(`Runs of ${job.name}`, list(runs.reverse(), "It has not run yet.", (run) =>
    [entry(run.text, joined(when(run.due), run.trigger, run.held_back && "not reported", run.plan_ids.length > 0 && "proposed a plan"), ...run.denied, run.undelivered), outcome(run)]));
}

export default function jobs({ title, tools, body, signal }) {
  let channels = [];
  async function run(job, trial) {
    setTimeout(() => refresh(false), 300); // For its first approval.
    const ended = await post(path`jobs/${job.name}/runs`, trial ? { trial, approvals: "wait" } : {});
    toast(`${job.name}: ${ended.outcome}`, OUTCOMES[ended.outcome] === "bad" ? "bad" : "plain");
    await card.reload();
  }
  function row(job) {
    const [kind, last] = [scheduleOf(job.definition), job.last_run];
    const erase = () => remove(path`jobs/${job.name}`).then(card.reload);
    return h("div.grow.stack.tight",
      h("div.row", h("strong", last ? h("a", { href: channelLink(job.channel_id) }, job.name) : job.name), job.paused && badge("paused", "warn"), last && outcome(last)),
      h("p.verbatim.folded", job.definition.message),
      h("small", joined(kind ? `${kind} ${job.definition[kind]}` : "on demand", job.next_due && `next ${when(job.next_due)}`, last && `ran ${when(last.due)}`, job.file)),
      job.problems.length > 0 && h("p.verbatim.folded", job.problems.join("\n")),
      job.definition.look.length > 0 && h("small", `Looks: ${job.definition.look.join("; ")}`),
      rulesLine(job.owner_rules?.file, job.owner_rules?.rules), rulesLine("this job", job.definition.rules),
      h("div.row.wrap", button("Run", () => run(job, false)), button("Trial", () => run(job, true)), button("Runs", () => showRuns(job)),
        kind && button(job.paused ? "Resume" : "Pause", () => post(path`jobs/${job.name}/pause`, { paused: !job.paused }).then(card.reload)),
        !job.file && [button("Edit", () => edit(job, card.reload)),
          button("Remove", () => ask("Remove the job?", "Remove", erase, h("p", `${job.name} goes, with its runs and grants. Its channel stays.`)), "danger")]));
  }
  const card = panel("Your jobs", "Messages that ZINO sends for you, by a schedule or on demand.", async () => {
    const found = await get("jobs");
    channels = found.jobs.map((job) => job.channel_id);
    return list(found.jobs, "No jobs yet.", row);
  });
  let running = activity.turns.length;
  activity.addEventListener("change", () => running > (running = activity.turns.length) && card.reload(), { signal });
  title("Jobs");
  fill(tools, button("New job", () => edit(null, card.reload), "primary"));
  page(body, approvals((approval) => approval.scopes.includes("job") || channels.includes(approval.channel_id), signal), card);
}

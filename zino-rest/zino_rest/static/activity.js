// What the user's channels are doing, whichever client began it. Fires "change" after each look.

import { getIfAllowed } from "./api.js";

const PERIOD = 2500;
const HIDDEN_SLOWDOWN = 8;

export const activity = Object.assign(new EventTarget(), { channels: [], turns: [], approvals: [], problem: null });
let begun = 0;
let shown = 0;

/** Listing the channels wakes zino-mem, so it is done only on demand or when turns come and go. */
export async function refresh(listing = true) {
  const look = ++begun;
  const ids = (turns) => turns.map((turn) => turn.turn_id).join();
  let found;
  try {
    const [{ turns = [] }, { approvals = [] }] = await Promise.all([getIfAllowed("turns"), getIfAllowed("approvals")]);
    const stale = listing || activity.problem || ids(turns) !== ids(activity.turns);
    found = { turns, approvals, problem: null, ...(stale && (await getIfAllowed("channels"))) };
  } catch (error) {
    found = { problem: error.message };
  }
  if (look < shown && !found.channels) return;
  Object.assign(activity, look < shown ? { channels: found.channels } : found);
  shown = Math.max(look, shown);
  activity.dispatchEvent(new Event("change"));
}

export async function watch(signal) {
  addEventListener("focus", () => refresh(), { signal });
  for (let tick = 1; !signal.aborted; tick++) {
    await new Promise((resolve) => setTimeout(resolve, PERIOD));
    if (!signal.aborted && (!document.hidden || tick % HIDDEN_SLOWDOWN === 0)) await refresh(false);
  }
}

/** A sub-agent's channel is PARENT/NAME. */
export const within = (channel, parent) => channel === parent || Boolean(channel?.startsWith(`${parent}/`));
export const channelLink = (channel) => `#/chat/${encodeURIComponent(channel)}`;

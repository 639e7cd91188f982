// Ask the server what has changed, for as long as the page is seen.

import { refreshAges } from "../lib/format.js";

const EVERY = 2_000;

/** `onChange` gets the names of the changed parts; `onHealth` an error, or nothing once it has passed. */
export function watch(session, { onChange, onHealth }) {
  let { marks } = session;
  let timer = setTimeout(poll, EVERY);
  let troubled, asking;
  let stopped = false;

  async function poll() {
    if (asking || stopped || document.hidden) return;
    clearTimeout(timer);
    asking = true;
    try {
      const next = await session.read("changes");
      if (stopped) return;
      const changed = Object.keys(next).filter((name) => troubled || next[name] !== marks[name]);
      marks = next;
      troubled = false;
      onHealth();
      if (changed.length) onChange(changed);
    } catch (error) {
      if (stopped) return;
      troubled = true;
      onHealth(error);
      // Each further try would only leave one more denial in the audit log.
      stopped = error.code === "permission_denied";
    }
    asking = false;
    refreshAges();
    timer = setTimeout(poll, EVERY);
  }

  document.addEventListener("visibilitychange", poll);
  return {
    stop() {
      stopped = true;
      document.removeEventListener("visibilitychange", poll);
    },
  };
}

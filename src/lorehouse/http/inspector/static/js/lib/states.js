// Loading, empty and failed: three states that never look alike.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";

const TROUBLES = {
  unreachable: [
    "The server is not answering",
    "Check that lorehouse ui or lorehouse serve is still running. This page keeps trying.",
  ],
  unavailable: [
    "The database is unavailable",
    "This page keeps trying, and carries on once it is back.",
  ],
  store_error: ["The store cannot be used", "The server's log has more."],
  permission_denied: [
    "Not allowed",
    "Ask an admin for another role, or sign in with another token.",
  ],
  not_found: ["Not found", "It may have been forgotten or removed, or it is out of your reach."],
  invalid_input: ["That request is not valid", "Change the search or the filters."],
  limit_exceeded: ["That is past a limit", "Ask for less."],
  rate_limited: ["Too many requests", "Wait a moment, then try again."],
};

/** Troubles that pass by themselves are tried again after this many milliseconds. */
export const RETRY = 3_000;
export const willPass = (error) => ["unreachable", "unavailable"].includes(error.code);

export const explain = (error) => TROUBLES[error.code] ?? ["Something failed", "Try again."];

export const loading = () =>
  h(
    ".loading",
    { role: "status" },
    h("span.unseen", "Loading…"),
    [0, 1, 2].map(() => h("i")),
  );

export const empty = (symbol, title, ...help) =>
  h(
    ".state",
    icon(symbol),
    h("h3", title),
    help.map((one) => (one?.nodeType ? one : one && h("p", one))),
  );

export function failure(error, retry) {
  const [title, advice] = explain(error);
  return h(
    ".state.failed",
    { role: "alert" },
    icon(error.code === "permission_denied" ? "lock" : "alert"),
    h("h3", title),
    h("p.cause", sentence(error.message)),
    h("p", advice),
    retry && h("button", { onclick: retry }, icon("retry"), "Try again"),
  );
}

export const needs = (action, what) =>
  empty("lock", `${what} needs ${action}`, "Your roles do not have it. An admin's token does.");

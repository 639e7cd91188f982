// The lists of Health: the activity feed, the job queue and the skill candidates.

import { attempt, badge, changed } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { age, capital, clip, count } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { Region } from "../lib/region.js";
import { changing, opening } from "../lib/route.js";
import { WRITE } from "../lib/session.js";
import { empty } from "../lib/states.js";

const PAGE = 50;
const JOBS = 100;
const DEEDS = new Map([
  ["memory_write", "Wrote"],
  ["memory_write_global", "Wrote to all"],
  ["memory_summary_write", "Summarised"],
  ["memory_edit", "Edited"],
  ["memory_edit_global", "Edited for all"],
  ["memory_delete", "Forgot"],
  ["skill_promotion", "Proposed a skill"],
]);
const JOB_TONES = { failed: "bad", retrying: "warn", running: "good" };

export const pager = (cursor, next) =>
  (cursor || next) &&
  h(
    ".pager.padded",
    cursor && h("a.button", changing({ cursor: null }), "Newest"),
    next && h("a.button", changing({ cursor: next }), "Older"),
  );

export const activityFeed = (session) =>
  new Region(
    ({ cursor }) => session.read("activity", { limit: PAGE, cursor }),
    ({ items, next_cursor }, { cursor }) => [
      items.length
        ? h("ul.rows", items.map(drawEntry))
        : empty(
            "health",
            "No activity yet",
            "Writes, forgets and what agents report appear here as they happen.",
          ),
      pager(cursor, next_cursor),
    ],
  );

function drawEntry(entry) {
  // A preview has the form "[SCOPE] words (id=...)", which reads better in parts.
  const [, scope, words] = (entry.summary ?? "").match(
    /^(?:\[(LOCAL|TEAM|GLOBAL)\] )?(.*?)(?: \(id=[^()]*\))?$/s,
  );
  const failed = entry.activity_type === "error" || entry.status === "error";
  const deed = capital(DEEDS.get(entry.activity_type) ?? entry.activity_type.replaceAll("_", " "));
  const body = [
    h("bdi.speaker", entry.workspace_name),
    h("span", { class: failed ? "bad" : "muted" }, deed),
    h(
      "span.what",
      scope && badge(scope, scope),
      h("bdi", clip([words, entry.error_detail].filter(Boolean).join(": "), 300)),
    ),
    age(entry.created_at),
  ];
  const linked = entry.memory_id && {
    ...opening(entry.memory_id, entry.namespace),
    "data-row": true,
    "data-key": `entry ${entry.id}`,
  };
  return h("li", linked ? h("a.row.entry", linked, body) : h(".row.entry", body));
}

export function jobQueue(session) {
  const retry = (id) =>
    attempt(async () => {
      changed(`${count(await session.run("retry_jobs", { id }), "job")} queued again`);
      await region.refresh();
    });
  const button = (label, id) =>
    session.may(WRITE) && h("button", { onclick: retry(id) }, icon("retry"), label);
  const drawJob = (job) =>
    h(
      "li.row.line",
      h(
        "div",
        h(
          ".meta",
          h("span.speaker", job.kind),
          badge(capital(job.state), JOB_TONES[job.state]),
          job.namespace && h("span", session.label(job.namespace)),
          job.attempts > 0 && h("span", count(job.attempts, "attempt")),
          job.state !== "failed" && h("span", "due ", age(job.run_at)),
        ),
        job.last_error && h("pre.error", job.last_error),
      ),
      job.last_error && button("Retry", job.id),
    );
  const group = (title, jobs, tool) =>
    jobs.length > 0 && [
      h(
        "header.slim",
        h("span", jobs.length < JOBS ? title : `${title}: the oldest ${JOBS}`),
        tool,
      ),
      h("ul.rows", jobs.map(drawJob)),
    ];
  const region = new Region(
    () =>
      Promise.all([
        session.run("jobs", { failed: true, limit: JOBS }),
        session.run("jobs", { limit: JOBS }),
      ]),
    ([failed, all]) =>
      all.length
        ? [
            group(
              "Failed; their memories are safe",
              failed,
              failed.length > 1 && button("Retry all"),
            ),
            group(
              "Backlog",
              all.filter((job) => !job.last_error),
            ),
          ]
        : empty(
            "check",
            "All work is done",
            "Embedding, extraction and erasure wait here while they are pending, and stay if they fail.",
          ),
  );
  return region;
}

export const skillList = (session) =>
  new Region(
    () => session.read("skills"),
    (skills) =>
      skills.length
        ? h("ul.rows", skills.map(drawSkill))
        : empty(
            "memories",
            "No skill candidates",
            "A memory that is a JSON packet with promote_to_skill appears here.",
          ),
  );

const drawSkill = (skill) =>
  h(
    "li",
    h(
      "a.row",
      {
        ...opening(skill.memory_id, skill.namespace),
        "data-row": true,
        "data-key": `skill ${skill.memory_id}`,
      },
      h("p.words", { dir: "auto" }, skill.summary),
      h(
        ".meta",
        badge(skill.scope, skill.scope),
        h("bdi", skill.author_name),
        h("code", skill.name),
        h("span.ends", age(skill.at)),
      ),
    ),
  );

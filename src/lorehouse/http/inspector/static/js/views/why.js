// Why this hit: the parts of each score, and the very text that an agent would be given.

import {
  badge,
  bind,
  card,
  copyButton,
  heading,
  oneWorkspace,
  options,
  searchBox,
} from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { age, capital, percent, sentence } from "../lib/format.js";
import { Region } from "../lib/region.js";
import { empty } from "../lib/states.js";
import { link, provenance, RELEVANT, words } from "../memory/row.js";

const HITS = 10;
const BUDGETS = [
  ["", "800 tokens"],
  ...[200, 400, 2000, 4000].map((size) => [`${size}`, `${size} tokens`]),
];
const PARTS = {
  meaning: "How close it is in meaning",
  words: "The prompt’s words and phrases that it holds",
  identifier: "An exact identifier, such as a ticket or a path",
  neighbours: "How well the turns around it match",
  session: "How well its conversation matches",
  self_contained: "It stands alone, so its own match counts for its conversation’s",
  speaker: "Whether the prompt names its speaker or its subject",
  date: "Whether it is of, or names, the time that was asked about",
  form: "Whether it reads like a statement of the kind that was asked for",
  pinned: "It is pinned",
};

export default function whyView(session) {
  const [box, input] = searchBox("Prompt", "Type what an agent might be asked");
  const budget = h("select", { "aria-label": "Budget of the context" }, options(BUDGETS));
  const syncs = [bind(input, "q"), bind(budget, "tokens")];
  const region = new Region(
    (question) => load(session, question),
    (data, { q }) => draw(session, data, q),
  );
  return {
    element: h(
      ".view",
      heading("Why this hit", "How memories rank for a prompt, and what the agent is then told."),
      oneWorkspace(session, "An agent recalls through one workspace, which decides its hits."),
      h(".bar", box, budget),
      region.element,
    ),
    update(params) {
      for (const sync of syncs) sync(params);
      region.ask({ q: params.q?.trim(), tokens: Number(params.tokens ?? 800) });
    },
    refresh: (changed) => changed.includes("memories") && region.refresh(),
  };
}

async function load(session, { q, tokens }) {
  if (!q) return null;
  const [hits, context, unasked] = await Promise.all([
    session.run("recall", { query: q, limit: HITS }),
    session.run("context", { query: q, max_tokens: tokens }),
    session.run("prompt_context", { prompt: q }),
  ]);
  return { hits, context, unasked };
}

function draw(session, data, query) {
  if (!data)
    return h(
      ".card",
      empty("why", "Try a prompt", "Each hit shows what raised and lowered its score."),
    );
  const { hits, context, unasked } = data;
  if (!hits.length)
    return h(
      ".card",
      empty("search", "There are no hits", "This workspace can read no memory that matches."),
    );
  const values = hits.flatMap((hit) => Object.values(hit.explanation));
  const scale = { low: Math.min(0, ...values), high: Math.max(0.001, ...values) };
  const given = (title, about, text, whyNone) =>
    card(
      title,
      text && copyButton(`Copy: ${title}`, text),
      h(
        ".padded",
        h("p.muted", about),
        text
          ? h(
              "pre.lines",
              text.split(/(?<=\n)/).map((line) => h("span", line)),
            )
          : h("p.none", `Nothing. ${whyNone}`),
      ),
    );
  return h(
    ".why",
    h(
      "ol.card.rows",
      { "aria-label": "Hits" },
      hits.map((hit, rank) => drawHit(session, hit, rank, query, scale)),
    ),
    h(
      ".stack",
      given(
        "Context",
        "What an agent gets when it asks, word for word.",
        context,
        "No hit is relevant enough, or none fits the budget.",
      ),
      given(
        "Unasked",
        "What a coding agent’s hook adds to this prompt in a new session.",
        unasked.text,
        sentence(unasked.why_none ?? ""),
      ),
    ),
  );
}

function drawHit(session, hit, rank, query, scale) {
  const sum = Object.values(hit.explanation).reduce((total, part) => total + part, 0);
  const relevance = badge(
    `${percent(hit.relevance)} relevant`,
    hit.relevance >= RELEVANT ? "good" : "plain",
  );
  return h(
    "li",
    h(
      "a.row.hit",
      { ...link(hit), "data-row": true },
      h("span.rank", rank + 1),
      h(
        "div",
        words(hit, query),
        h(".meta", provenance(session, hit), age(hit.at)),
        h(
          ".meta",
          h("span", "Score ", h("strong", hit.score.toFixed(2))),
          h("span", `from parts that sum to ${sum.toFixed(1)}`),
          relevance,
        ),
      ),
      parts(hit.explanation, scale),
    ),
  );
}

/** All hits share one scale, so that their bars can be compared. */
function parts(explanation, { low, high }) {
  const share = (value) => `${(100 * value) / (high - low)}%`;
  const line = ([name, value]) =>
    h(
      ".part",
      { title: PARTS[name] },
      h("span", capital(name.replace("_", "-"))),
      h(
        "span.track",
        { "--zero": share(-low) },
        h("i", {
          class: value < 0 && "against",
          "--from": share(Math.min(value, 0) - low),
          "--size": share(Math.abs(value)),
        }),
      ),
      h("span.amount", `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`),
    );
  const order = Object.keys(PARTS);
  const shown = Object.entries(explanation).sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
  return h(".parts", shown.map(line));
}

// The open memory, beside any view: its text, its conversation, its history and its relatives.

import { attempt, badge, copyButton, iconButton } from "../lib/controls.js";
import { byKey, h } from "../lib/dom.js";
import { age, capital, clip, fullTime } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { Region } from "../lib/region.js";
import { go, href, opening } from "../lib/route.js";
import { correct, edit, forget, pin } from "./forms.js";
import { markOpen, marks, rowKey, scopeBadge } from "./row.js";

const TURNS = 2;

export function memoryPanel(session) {
  const region = new Region(load, (data) => draw(session, data));
  const close = iconButton("close", "Close the memory", () => go(href({ open: null, in: null })));
  const element = h(
    "aside.panel",
    { "aria-label": "Memory", tabindex: "-1", hidden: true },
    close,
    region.element,
  );
  let shown = {};

  async function load(chosen) {
    const [around, history] = await Promise.all([
      session.read("surroundings", { ...chosen, turns: TURNS }),
      session.read("history", chosen),
    ]);
    return { ...around, history };
  }

  function update(params) {
    const was = shown;
    shown = params;
    markOpen(params);
    if (params.open === was.open && params.in === was.in) return;
    element.hidden = !params.open;
    if (!params.open) {
      region.clear();
      return byKey(document, rowKey(was.in, was.open))?.focus();
    }
    region.ask({ id: params.open, scope: params.in });
    element.scrollTo(0, 0);
    element.focus();
  }

  return { element, update, refresh: () => region.refresh() };
}

function draw(session, { memory, may_change, before, after, sources, derived, history }) {
  const conversation = [...before, memory, ...after];
  const whole = href({ session: memory.session, ns: memory.namespace }, "memories");
  return [
    h(
      "header",
      h("h2", capital(memory.kind)),
      scopeBadge(memory),
      memory.replaced_at && badge("Superseded", "warn"),
      marks(memory),
    ),
    h("p.text", { dir: "auto" }, memory.content),
    may_change
      ? actions(session, memory)
      : h("p.muted.locked", icon("lock"), "You can read this memory, but not change it."),
    facts(session, memory),
    conversation.length > 1 &&
      section("Conversation", conversation, memory, h("a", { href: whole }, "Show all")),
    history.length > 1 && section("History", history.toReversed(), memory),
    sources.length > 0 && section("Came from", sources),
    derived.length > 0 && section("Led to", derived),
    Object.keys(memory.metadata).length > 0 &&
      h("section", h("h3", "Metadata"), h("pre", JSON.stringify(memory.metadata, null, 2))),
  ];
}

function actions(session, memory) {
  const button = (spec, symbol, label, work) =>
    h(
      spec,
      {
        onclick: attempt(() => work(session, memory)),
        "data-key": symbol,
        "aria-keyshortcuts": symbol[0],
      },
      icon(symbol),
      label,
    );
  const editable = !memory.replaced_at && memory.scope !== "CUSTOM";
  return h(
    ".actions",
    editable && [
      button("button", "edit", "Edit", edit),
      button("button", "correct", "Correct", correct),
      button("button", "pin", memory.pinned ? "Unpin" : "Pin", pin),
    ],
    button("button.wary", "forget", "Forget", forget),
  );
}

function facts(session, memory) {
  const stored = fullTime(memory.created_at);
  const lines = {
    Namespace: session.label(memory.namespace),
    Author: [memory.author_name, memory.source && h("span.muted", ` via ${memory.source}`)],
    Speaker: memory.speaker,
    About: memory.subject,
    Session: memory.session,
    Key: memory.key,
    Tags:
      memory.tags.length > 0 &&
      memory.tags.map((tag) => h("a.tag", { href: href({ tag }, "memories") }, tag)),
    Dated: fullTime(memory.at),
    Stored: stored !== fullTime(memory.at) && stored,
    Expires: memory.expires_at && fullTime(memory.expires_at),
    Replaced: memory.replaced_at && fullTime(memory.replaced_at),
    Id: h("span.id", h("code", memory.id), copyButton("Copy the id", memory.id)),
  };
  return h(
    "dl.facts",
    Object.entries(lines).map(([name, value]) => value && [h("dt", name), h("dd", value)]),
  );
}

function section(title, list, current, tool) {
  const entry = (one) => {
    const here = one.id === current?.id && one.replaced_at === current.replaced_at;
    const who =
      title === "History"
        ? one.replaced_at
          ? "Replaced"
          : "Current"
        : (one.speaker ?? capital(one.kind));
    const body = [
      h(
        ".meta",
        h("bdi.speaker", who),
        age(one.replaced_at ?? (title === "History" ? one.created_at : one.at)),
      ),
    ];
    // An earlier edit shares the open memory's id, so only here can its words be read in full.
    const linked = one.id !== current?.id;
    body.push(h("p", { dir: "auto" }, linked || here ? clip(one.content, 280) : one.content));
    const attributes = { class: one.replaced_at && "replaced", "aria-current": here && "true" };
    return h(
      "li",
      attributes,
      linked ? h("a", opening(one.id, one.namespace), body) : h("div", body),
    );
  };
  return h(
    "section",
    { "aria-label": title },
    h("h3", title, tool),
    h("ol.thread", list.map(entry)),
  );
}

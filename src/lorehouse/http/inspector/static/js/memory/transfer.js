// Import files from this computer, and export to it.

import { changed, field, options } from "../lib/controls.js";
import { dialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { capital, clip, count, memories, number, sentence } from "../lib/format.js";
import { placeField } from "./forms.js";

const DATES = [
  ["", "As the file shows"],
  ["day", "Day first: 03/04 is 3 April"],
  ["month", "Month first: 03/04 is March 4"],
];
const BROKE_OFF = "The import broke off. Importing the file again adds nothing twice.";
// As the command does in a folder, which may hold a whole repository.
const HIDDEN = /\/(\.|node_modules\/)/;

export function importFiles(session, preferred) {
  const list = h("ul.rows.preview.files", { "aria-label": "Files", hidden: true });
  const summary = h("p", { role: "status" });
  const stop = new AbortController();
  let files = [];
  let isPreview = false;

  function take(chosen) {
    if (form.confirm.disabled) return;
    files = [...chosen]
      .filter((file) => !HIDDEN.test(file.webkitRelativePath))
      .map((file) => ({ file, name: file.webkitRelativePath || file.name, row: h("li") }));
    for (const one of files) drawFile(one, h("span", "Waiting"));
    fill(
      list,
      files.map((one) => one.row),
    );
    list.hidden = !files.length;
    fill(summary);
  }

  const picker = (label, attributes) => {
    const onchange = ({ target }) => {
      take(target.files);
      target.value = ""; // So that the same file, mended, can be chosen again.
    };
    return h("label.button", label, h("input.unseen", { type: "file", onchange, ...attributes }));
  };
  const drop = h(
    ".drop",
    {
      ondragover: (event) => event.preventDefault(),
      ondrop(event) {
        event.preventDefault();
        take(event.dataTransfer.files);
      },
    },
    h("p", "Drop chat exports, transcripts, notes or a Lorehouse export here."),
    h(
      ".bar",
      picker("Choose files", { multiple: true }),
      picker("Choose a folder", { webkitdirectory: true }),
    ),
  );

  async function submit({ namespace, dates }, { cancel }) {
    const dry_run = isPreview;
    isPreview = false;
    if (!files.length) throw new Error("choose some files first");
    const day_first = dates ? dates === "day" : null;
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const sum = { added: 0, failed: 0 };
    fill(cancel, "Stop");
    for (const [place, one] of files.entries()) {
      fill(summary, `File ${number(place + 1)} of ${number(files.length)}…`);
      const asked = { name: one.name, scope: namespace, dry_run, day_first, zone };
      const report = await send(session, one, asked, stop.signal);
      if (stop.signal.aborted) break;
      for (const name of Object.keys(sum)) sum[name] += report[name];
    }
    const problems = sum.failed ? `, with ${count(sum.failed, "problem")}` : "";
    fill(
      summary,
      h("strong", `${dry_run ? "Would import" : "Imported"} ${memories(sum.added)}${problems}.`),
    );
    fill(cancel, dry_run ? "Cancel" : "Done");
    if (!dry_run) changed();
    return false;
  }

  const form = dialog({
    title: "Import",
    action: "Import",
    body: [
      drop,
      h(
        ".pair",
        placeField(session, preferred),
        field("Dates", h("select", { name: "dates" }, options(DATES))),
      ),
      list,
      summary,
    ],
    submit,
    onclose: () => stop.abort(),
  });
  function preview({ target }) {
    if (form.confirm.disabled) return;
    isPreview = true;
    target.form.requestSubmit();
  }
  form.confirm.before(h("button", { type: "button", onclick: preview }, "Preview"));
}

async function send(session, one, asked, signal) {
  const progress = h("progress", { max: 1, "aria-label": "Progress" });
  drawFile(one, progress);
  one.row.scrollIntoView({ block: "nearest" });
  try {
    const writer = session.leading(asked.scope);
    const response = await writer.send("import", asked, { body: one.file, signal });
    for await (const line of linesOf(response)) {
      if (line.error) throw new Error(line.error);
      if (line.report) return drawReport(one, line.report, asked.dry_run);
      progress.value = line.fraction;
    }
    throw new TypeError();
  } catch (error) {
    // That is how a browser reports a stream that ends too early.
    const cause = error instanceof TypeError ? BROKE_OFF : sentence(error.message);
    drawFile(one, h("span.bad", "Failed"), h("p.bad", cause));
    return { added: 0, failed: 1 };
  }
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done;) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

const drawFile = ({ row, name }, state, ...details) =>
  fill(row, h(".line", h("bdi", name), h(".meta", state)), details);

function drawReport(one, report, isPreview) {
  const counts = {
    [isPreview ? "to add" : "added"]: report.added,
    updated: report.updated,
    "already there": report.repeated,
    "forgotten or expired": report.forgotten,
    "left out": report.left_out,
  };
  const told = Object.entries(counts).filter(([, n]) => n);
  const where = ({ file, line }) =>
    [file !== one.name && file, line && `line ${line}`].filter(Boolean).join(", ");
  const unlisted = report.failed - report.problems.length;
  drawFile(
    one,
    [
      told.map(([what, n]) => h("span", `${number(n)} ${what}`)),
      report.failed > 0 && h("span.bad", count(report.failed, "problem")),
      !told.length && !report.failed && h("span", "Nothing to add"),
      report.by_file.map(({ encoding }) => encoding && h("span", `read as ${encoding}`)),
    ],
    report.by_file
      .flatMap((file) => file.samples)
      .slice(0, 3)
      .map((text) => h("p.muted", { dir: "auto" }, clip(text, 160))),
    report.problems.map((problem) =>
      h(
        "p.bad",
        where(problem) && [h("bdi", capital(where(problem))), ": "],
        sentence(problem.cause),
      ),
    ),
    unlisted > 0 && h("p.bad", `And ${number(unlisted)} more.`),
  );
  return report;
}

export function exportMemories(session, preferred) {
  const places = session.readable.map((one) => [one.name, session.label(one.name)]);
  const whole = session.all
    ? "The whole store"
    : session.user
      ? "All of this user"
      : "All that this workspace reads";
  const select = h("select", { name: "scope" }, options([["", whole], ...places], preferred));
  dialog({
    title: "Export",
    action: "Download",
    body: [
      h("p", "One file of JSON Lines, with history and your corrections. Import restores it."),
      field("What to export", select),
    ],
    submit: ({ scope }) =>
      download(
        session,
        { scope: scope || null, all: session.all },
        scope ? session.label(scope) : session.all ? "all" : session.name,
      ),
  });
}

export async function download(session, asked, name) {
  const file = await (await session.send("export", asked)).blob().catch(() => {
    throw new Error("the export broke off, so nothing was saved; the server's log has the cause");
  });
  const href = URL.createObjectURL(file);
  const plain = name.replace(/[^\p{L}\p{N}]+/gu, "-");
  h("a", {
    href,
    download: `lorehouse-${plain}-${new Date().toJSON().slice(0, 10)}.jsonl`,
  }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

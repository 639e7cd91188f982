// A modal form. It stays open, with what was typed, until the server has accepted it.

import { fill, h } from "./dom.js";
import { sentence } from "./format.js";

/** `submit` gets the values of the named controls. Without it, the dialog only informs. */
export function dialog({ title, body, action, danger = false, submit }) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = submit && h(`button.${danger ? "danger" : "primary"}`, action);
  const close = () => element.close();
  const cancel = h(
    "button",
    { type: "button", onclick: close, autofocus: danger },
    submit ? "Cancel" : "Done",
  );
  const form = h(
    "form",
    { onsubmit, onkeydown },
    h("h2", title),
    body,
    problem,
    h("footer", cancel, confirm),
  );
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    if (!confirm || confirm.disabled) return;
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      close();
    } catch (error) {
      fill(problem, sentence(error.message));
      confirm.disabled = false;
    }
  }

  function onkeydown(event) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !danger) form.requestSubmit();
  }

  document.body.append(element);
  element.showModal();
}

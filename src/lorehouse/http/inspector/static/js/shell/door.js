// What stands in place of the page: the sign-in form, or why it could not open.

import { checkToken, key } from "../lib/api.js";
import { field } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { route } from "../lib/route.js";
import { failure } from "../lib/states.js";

export const brand = () =>
  h(
    ".brand",
    h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" }),
    h("span", "Lorehouse"),
  );

export function signInPage(reason, onSignedIn) {
  const problem = h("p.problem", { role: "alert" }, reason && sentence(reason));
  const token = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    placeholder: "lh_…",
  });
  const lasting = h("input", { type: "checkbox" });

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await checkToken(token.value.trim());
    } catch (error) {
      return fill(problem, sentence(error.message));
    }
    key.set(token.value.trim(), { lasting: lasting.checked });
    onSignedIn();
  }

  const form = h(
    "form.card",
    { onsubmit },
    h("h1", "Sign in"),
    h("p.muted", "You will see what your token’s workspace may see."),
    problem,
    field("Token", token),
    h("label.check", lasting, "Stay signed in on this device"),
    h("button.primary", "Sign in"),
  );
  const help = h(
    "dl.ways",
    h("dt", "On your own machine"),
    h("dd", "Run ", h("code", "lorehouse ui"), " for a new link."),
    h("dt", "On a team’s server"),
    h("dd", "Ask an admin to run ", h("code", "lorehouse token issue NAME"), "."),
  );
  return h("main.door", brand(), form, help);
}

export function failedPage(error, retry) {
  const elsewhere =
    error.code === "not_found" &&
    route().params.ws &&
    h("a", { href: "#/" }, "Show all workspaces");
  return h("main.door", brand(), h(".card", failure(error, retry)), elsewhere);
}

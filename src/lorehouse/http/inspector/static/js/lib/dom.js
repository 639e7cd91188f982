// Build elements. A string child is always a text node, so stored text is never parsed.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button.primary", {href}, ...children)`. Empty attributes and children are left out. */
export const h = (spec, ...rest) => build(spec, rest, (tag) => document.createElement(tag));
export const svg = (spec, ...rest) =>
  build(spec, rest, (tag) => document.createElementNS(SVG, tag));

function build(spec, rest, create) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag || "div");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  element.append(...present(rest));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Replace the children. Focus returns to the element that has the same `data-key`. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...present(children));
  if (focused) byKey(element, focused)?.focus({ preventScroll: true });
}

export const byKey = (root, key) => root.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Set `aria-current` on one element, or take it away. */
export function markCurrent(element, current) {
  if (current) element.setAttribute("aria-current", "true");
  else element.removeAttribute("aria-current");
}

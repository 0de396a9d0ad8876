// Building the page. Text is only ever added as text, so no name from a file can become markup.

export const byId = (id) => document.getElementById(id);

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, className = "") => element("button", { type: "button", className, onclick }, label);

export const tick = (type, name, value, label, checked) =>
  element("label", { className: "tick" }, element("input", { type, name, value, checked }), label);

// Give a list these [value, label] choices, and keep what was chosen if it is still among them.
export function offer(select, choices) {
  const chosen = select.value;
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value, false, value === chosen)));
}

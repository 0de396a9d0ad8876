// What went wrong, or what the service needs to know, with a button for each way on.

import { button, element } from "./dom.js";
import { Problem } from "./service.js";
import { choose, fieldNamed, form } from "./settings.js";

function buttonsFor({ question, choices = [], fields = [] }, style, linkStyle) {
  const take = (settings) => () => {
    choose(settings);
    form.dispatchEvent(new Event("change"));
  };
  return [
    ...choices.map(({ label, settings }) => button(label, take(settings), style)),
    ...fields.map(fieldNamed).filter(Boolean).map(({ label, reveal }) => button(question ? "Choose the columns myself" : `Set “${label}”`, reveal, linkStyle)),
  ];
}

// Fill `box` with the problem. `retry` is offered where trying again may help.
export function complain(box, problem, retry) {
  if (!(problem instanceof Problem)) throw problem;
  const { words } = problem;
  const buttons = [...buttonsFor(words, "", "plain"), ...(words.retry ? [button("Try again", retry)] : [])];
  box.className = words.question ? "verdict" : "verdict worse";
  box.replaceChildren(
    ...(words.question ? [element("h2", {}, words.question)] : []),
    element("p", {}, words.text),
    ...(buttons.length ? [element("div", { className: "controls" }, ...buttons)] : []),
  );
  box.hidden = false;
  return box;
}

export const noteItem = (words) => element("li", {}, words.text, ...buttonsFor(words, "link", "link"));

// Buttons that save an answer of the service.

import { element } from "./dom.js";
import { complain } from "./problems.js";
import { ask, save } from "./service.js";

// `request()` gives {route, query, ending}, and the further parts to send as `extra`.
export function savesOnClick(button, request) {
  const box = element("div", { role: "alert" });
  button.addEventListener("click", async (event) => {
    if (event.detail > 1 || button.ariaDisabled) return; // a double click saves once
    const { route, query, ending, extra } = request();
    button.ariaDisabled = "true"; // `disabled` would take the keyboard's focus away
    try {
      save(await ask(route, query, { form: "blob", extra }), ending);
      box.remove();
    } catch (problem) {
      button.parentElement.after(complain(box, problem, () => button.click()));
      box.classList.add("unsaved");
    }
    button.ariaDisabled = null;
  });
  return button;
}

// Talking to the service. It keeps nothing, so the files go with every request.

import { byId, element } from "./dom.js";
import { number } from "./words.js";

export class Problem extends Error {
  constructor(words) {
    super(words.text);
    this.words = words; // as `plain_words.py` gives them
  }
}

const parts = new Map(); // the files by the name of their part: data, ahead or region
let edition = 0; // changes with the files
let queue = Promise.resolve();
let limits = null;

export const filesOf = (part) => parts.get(part) ?? [];

// What an answer depends on, to tell whether it is still up to date.
export const keyOf = (query) => `${edition} ${byId("token").value} ${query}`;

// Files are copied, since a browser refuses to send one that a logger has added to since.
export async function keep(part, files) {
  if (part === "data") parts.clear();
  parts.delete(part);
  const own = ++edition;
  limits ??= await fetch("health").then(async (response) => (await response.json()).limits).catch(() => null);
  const megabytes = [...files, ...[...parts.values()].flat()].reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
  if (limits && megabytes > limits.body_mb) {
    const size = `That is ${number(megabytes, 1)} MB, and this service takes ${limits.body_mb} MB at most.`;
    throw new Problem({ text: `${size} Export a shorter period, or pack the file as a ZIP.` });
  }
  const copy = async (file) => new File([await file.arrayBuffer()], file.name);
  const copies = await Promise.all(files.map(copy)).catch(() => {
    throw new Problem({ text: "That could not be opened. If it is a folder, drop the files that are in it." });
  });
  if (own !== edition) return; // other files were chosen meanwhile
  parts.set(part, copies);
  edition++;
}

// Requests go one at a time. One that is no longer `wanted` when its turn comes gives null.
export function ask(route, query, { form = "json", wanted = () => true, extra = [] } = {}) {
  const answer = queue.then(() => (wanted() ? post(route, query, form, ["data", "ahead", ...extra]) : null));
  queue = answer.catch(() => {});
  return answer;
}

async function post(route, query, form, sent) {
  const body = new FormData();
  for (const part of sent) for (const file of filesOf(part)) body.append(part, file);
  const token = byId("token").value.trim();
  const headers = token ? { Authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` } : {};
  const lost = () => {
    throw new Problem({ text: "The service did not answer. Check your connection, and that the service is running.", retry: true });
  };
  const response = await fetch(`${route}?${query}`, { method: "POST", headers, body }).catch(lost);
  if (response.ok) return response[form]().catch(lost);
  if (response.status === 401) {
    byId("token-field").hidden = false;
    byId("token").focus();
    const advice = "Whoever runs the service can give it to you.";
    throw new Problem({ text: token ? `That is not this service's token. ${advice}` : `Enter the access token below. ${advice}` });
  }
  const { plain } = await response.json().catch(() => ({}));
  const words = plain ?? { text: `The service failed, with status ${response.status}.` };
  throw new Problem({ ...words, retry: response.status === 429 || response.status >= 500 });
}

export function save(blob, ending) {
  // Excel takes a CSV file for UTF-8 only if it begins with a byte order mark.
  const href = URL.createObjectURL(ending.endsWith(".csv") ? new Blob(["\ufeff", blob], { type: blob.type }) : blob);
  element("a", { href, download: `${filesOf("data")[0].name.replace(/\.[^.]*$/, "")}-${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

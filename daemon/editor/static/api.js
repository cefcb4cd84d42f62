// Requests to the server. Addresses are relative, so the editor works wherever it is mounted.

import { say } from "./dom.js";
import { state } from "./state.js";

export async function request(path, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { "X-Gradebox-Editor": "1", ...(isJson && { "Content-Type": "application/json" }) };
  const init = body === undefined ? {} : { method: "POST", headers, body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(path, init).catch(() => {
    throw new Error("The editor's program is not answering. Start it again on the same port; your zones stay.");
  });
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({ error: `The request failed (${response.status}).` }));
    throw new Error(refusal.error);
  }
  return response.headers.get("Content-Type") === "application/json" ? response.json() : response.blob();
}

export const ask = (what, body) => request(`drafts/${state.blank.draft}/${what}`, body);

export function form(files, more = {}) {
  const data = new FormData();
  const inOrder = [...files].sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  for (const file of inOrder) data.append("files", file);
  for (const [name, value] of Object.entries(more)) data.append(name, value);
  return data;
}

/** Shows `message` while the task runs, and then what it returns or why it failed. */
export async function busy(message, task) {
  say(message);
  document.body.classList.add("busy");
  try {
    say((await task()) ?? "");
  } catch (error) {
    say(error.message, true);
  } finally {
    document.body.classList.remove("busy");
  }
}

// Keeps the page current: fetches it again, and swaps only the sections that changed, so that a selection survives.

import { showLocalTimes } from "./page.js";

const PERIOD_MS = 1500;
const PATIENCE_MS = 8000;

async function fetchPage() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

const isSignedIn = (page) => page.getElementById("menu") !== null;

async function refresh() {
  const page = await fetchPage().catch(() => null);
  document.getElementById("offline").hidden = page !== null;
  if (page) {
    if (isSignedIn(page) !== isSignedIn(document)) return location.reload();
    showLocalTimes(page);
    document.title = page.title;
    for (const section of page.querySelectorAll("#menu, main > [id]")) {
      const shown = document.getElementById(section.id);
      if (shown && !shown.isEqualNode(section)) shown.replaceWith(section);
    }
  }
  setTimeout(refresh, PERIOD_MS);
}

setTimeout(refresh, PERIOD_MS);

// Keeps the page current: fetches it again, and swaps only the sections that changed, so that a selection survives.
const PERIOD_MS = 1500;
const PATIENCE_MS = 8000;

function showLocalTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const today = time.toDateString() === new Date().toDateString();
    element.textContent = time.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium" });
  }
}

async function fetchPage() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function refresh() {
  const page = await fetchPage().catch(() => null);
  document.getElementById("offline").hidden = page !== null;
  if (page) {
    showLocalTimes(page);
    document.title = page.title;
    for (const section of page.querySelectorAll("main > [id]")) {
      const shown = document.getElementById(section.id);
      if (shown && !shown.isEqualNode(section)) shown.replaceWith(section);
    }
  }
  setTimeout(refresh, PERIOD_MS);
}

showLocalTimes(document);
setTimeout(refresh, PERIOD_MS);

// Wires the editor together: the header's buttons, the keyboard, and checking after every edit.

import { ask, busy, form, request } from "./api.js";
import { byId, html, say } from "./dom.js";
import { drawPages } from "./pages.js";
import { TOOLS, drawPanel, drawProblems, drawTrial } from "./panel.js";
import {
  canRedo,
  canUndo,
  edit,
  fromPack,
  isUnsaved,
  listen,
  markSaved,
  open,
  redo,
  selectedZones,
  show,
  snapshot,
  state,
  toPack,
  undo,
} from "./state.js";
import { enclose, removeSelected, shift } from "./zones.js";

const CHECK_DELAY_MS = 200;
const PROGRESS_MS = 400;
const NUDGE_MM = 0.2;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function pickFiles(use) {
  const input = byId("files");
  input.value = "";
  input.onchange = () => input.files.length && use([...input.files]);
  input.click();
}

function openDraft({ exam, key, ...blank }, name) {
  const empty = { id: name, title: "", language: "eng", page_code: null, optional_pages: [], fields: [] };
  open(blank, fromPack(exam ?? empty, key));
  if (exam) markSaved();
}

async function findZones() {
  const { id, title, language } = state.work.settings;
  let running = true;
  const timer = setInterval(async () => {
    const { pages } = await ask("progress").catch(() => ({ pages: 0 }));
    if (running) say(`Finding zones on page ${Math.min(pages + 1, state.blank.pages)} of ${state.blank.pages}…`);
  }, PROGRESS_MS);
  try {
    const { exam, notes } = await ask("zone", { id, language });
    Object.assign(state, { notes, selected: [], option: null });
    edit((work) => Object.assign(work, fromPack({ ...exam, title })));
    return `Fields found: ${exam.fields.length}.`;
  } finally {
    running = false;
    clearInterval(timer);
  }
}

function openFiles(files) {
  if (isUnsaved() && !confirm("Discard the changes that are not saved?")) return;
  busy("Opening…", async () => {
    const draft = await request("drafts", form(files));
    openDraft(draft, files[0].name.replace(/\.\w+$/, "") || "exam");
    return draft.exam ? "" : findZones();
  });
}

const actions = {
  rezone: () => busy("Finding zones…", async () => `${await findZones()} Undo brings back your zones and key.`),
  replaceBlank: () =>
    pickFiles((files) =>
      busy("Opening…", async () => {
        const blank = await request("drafts", form(files, { replaces: JSON.stringify(state.blank) }));
        show({ blank, trial: null }, { edited: true });
        return "The blank is replaced. Check that the zones still fit.";
      }),
    ),
};

function tryScan(files) {
  busy("Reading the scan…", async () => {
    const work = new Blob([JSON.stringify(toPack())]);
    show({ trial: await ask("trial", form(files, { work })), selected: [], option: null });
  });
}

function store(message, task) {
  document.activeElement?.blur(); // which applies what was being typed
  const work = snapshot();
  busy(message, async () => {
    const done = await task(toPack());
    markSaved(work);
    return done;
  });
}

const save = () => store("Saving…", async (pack) => `Saved to ${(await ask("save", pack)).place}`);

const download = () =>
  store("Packing…", async (pack) => {
    const href = URL.createObjectURL(await ask("download", pack));
    html("a", { href, download: `${pack.exam.id}.zip` }).click();
    return "Downloaded.";
  });

let checkTimer;

async function check() {
  const work = snapshot();
  const { problems } = await ask("check", toPack()).catch((error) => ({
    problems: [{ message: error.message, blocking: true }],
  }));
  if (work === snapshot()) show({ problems }, { typing: true });
}

function draw({ edited, typing }) {
  document.body.classList.remove("empty");
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
  for (const button of byId("tools").children) button.setAttribute("aria-pressed", button.value === state.tool);
  drawPages();
  drawProblems();
  drawTrial();
  if (!typing) drawPanel(actions);
  if (edited) {
    clearTimeout(checkTimer);
    checkTimer = setTimeout(check, CHECK_DELAY_MS);
  }
}

function commandFor({ key, ctrlKey, metaKey, shiftKey, altKey, target }) {
  const letter = key.toUpperCase(),
    typing = target.matches("input, select");
  if (ctrlKey || metaKey) {
    if (letter === "S") return byId("save").hidden ? download : save;
    return typing ? null : { Z: shiftKey ? redo : undo, Y: redo }[letter];
  }
  if (typing || altKey) return null;
  if (key === "Escape") return () => show({ selected: [], option: null, tool: "select" });
  if (state.selected.length && ["Delete", "Backspace"].includes(key)) return removeSelected;
  if (state.selected.length && ARROWS[key]) {
    const step = ARROWS[key].map((way) => way * NUDGE_MM * (shiftKey ? 10 : 1));
    return () => edit(() => (shift(...step), selectedZones().forEach(enclose)));
  }
  const tool = Object.keys(TOOLS).find((name) => TOOLS[name][1] === letter);
  return tool && (() => show({ tool }));
}

listen(draw);
for (const [tool, [title, key]] of Object.entries(TOOLS)) {
  byId("tools").append(
    html(
      "button",
      { class: tool, value: tool, onclick: () => show({ tool }) },
      title,
      html("kbd", { "aria-hidden": true }, key),
    ),
  );
}
const clicks = {
  open: () => pickFiles(openFiles),
  choose: () => pickFiles(openFiles),
  try: () => pickFiles(tryScan),
  undo,
  redo,
  save,
  download,
};
for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener("click", action);
byId("zoom").addEventListener("input", (event) => byId("pages").style.setProperty("--zoom", event.target.value / 100));
addEventListener("keydown", (event) => {
  const command = state.work && commandFor(event);
  if (!command) return;
  event.preventDefault();
  command();
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) (state.work ? tryScan : openFiles)([...event.dataTransfer.files]);
});
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());

busy("", async () => {
  const { saves, first } = await request("start");
  byId("save").hidden = !saves;
  byId("download").classList.toggle("primary", !saves);
  if (first) openDraft(first);
});

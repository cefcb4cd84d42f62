// The side panel: the settings of the selection or of the exam, the problems, and the last trial.

import { byId, html, say } from "./dom.js";
import { reveal } from "./pages.js";
import { edit, selectedZones, show, state } from "./state.js";
import { asText, keyFromReadings, mergeSelected, relabel, removeSelected, setType } from "./zones.js";

export const TOOLS = {
  select: [
    "Select",
    "V",
    "Click a zone to change it, or drag round several. Click an option of the selected field to move that option alone.",
  ],
  grid: ["Grid of options", "G", "Drag once over a list or a grid to get all its options."],
  option: ["One option", "O", "Drag round an option to add it to the selected field, or to start a new one."],
  underline: ["Underline", "U", "Drag round the passage, without its instruction."],
  number: ["Number", "N", "Drag over the line and the room above it."],
  letter: ["Letter", "L", "Drag over the box."],
  essay: ["Essay", "E", "Drag over the room for writing."],
  sticker: ["Sticker", "S", "Drag where the candidate's sticker goes."],
  key: [
    "Answer key",
    "K",
    "Click the right options and words. Click a number or a letter to type it. Or fill in a copy, try its scan, and use that as the key.",
  ],
};
const TYPES = { choice: "Choice", underline: "Underline", number: "Number", letter: "Letter", essay: "Essay" };
const MARKINGS = { fill: "Filling in", cross: "A cross or tick" };
const RULES = {
  "": "All or nothing",
  partial: "Partial credit",
  together: "With its question",
  void: "Void",
  free: "Free points",
};

const section = (title, ...children) => html("section", {}, html("h2", {}, title), children);
const button = (text, onclick) => html("button", { onclick }, text);
const buttons = (...children) => html("div", { class: "buttons" }, children);
const wordsIn = (text) => text.split(/[\s,]+/).filter(Boolean);

function textInput(name, value, apply, attributes = {}) {
  const onchange = (event) => edit(() => apply(event.target.value.trim().normalize()), { typing: true });
  return html(
    "label",
    {},
    name,
    html("input", { name, value: value ?? "", autocomplete: "off", onchange, ...attributes }),
  );
}

function menu(name, value, choices, apply) {
  const options = Object.entries(choices).map(([key, text]) =>
    html("option", { value: key, selected: key === value }, text),
  );
  const mixed = value === undefined && html("option", { selected: true, disabled: true }, "Various");
  return html(
    "label",
    {},
    name,
    html("select", { name, onchange: (event) => apply(event.target.value) }, mixed, options),
  );
}

function tick(name, checked, apply) {
  const onchange = (event) => edit(() => apply(event.target.checked));
  return html(
    "label",
    { class: "tick" },
    html("input", { type: "checkbox", name, checked: Boolean(checked), onchange }),
    name,
  );
}

/** What all the zones have in common, if anything. */
function shared(zones, get) {
  const values = new Set(zones.map(get));
  return values.size === 1 ? [...values][0] : undefined;
}

const setAll = (key, value) => selectedZones().forEach((zone) => (zone[key] = value));

function toolSection() {
  const [title, , help] = TOOLS[state.tool];
  const count = (name, key) =>
    html(
      "label",
      {},
      name,
      html("input", {
        name,
        type: "number",
        min: 1,
        max: 99,
        value: state.grid[key],
        placeholder: "as printed",
        oninput: (event) => (state.grid[key] = event.target.value),
      }),
    );
  const directions = { auto: "As it looks", rows: "Each row", columns: "Each column", one: "The whole grid" };
  const grid = state.tool === "grid" && [
    menu("A field is", state.grid.direction, directions, (value) => (state.grid.direction = value)),
    count("Rows", "rows"),
    count("Columns", "columns"),
  ];
  return section(title, html("p", {}, help), grid);
}

function examSection({ rezone, replaceBlank }) {
  const { settings, zones } = state.work,
    choices = zones.filter((zone) => zone.options);
  const set =
    (key, convert = (text) => text) =>
    (text) =>
      (state.work.settings[key] = convert(text));
  const setMarking = (value) => edit((work) => work.zones.forEach((zone) => zone.options && (zone.marking = value)));
  return section(
    "Exam",
    textInput("Exam id", settings.id, set("id")),
    textInput("Title", settings.title, set("title")),
    textInput("Language", settings.language, set("language"), {
      title: "Tesseract's name for it, such as eng or srp+eng",
    }),
    !settings.page_codes &&
      textInput(
        "Page code",
        settings.page_code,
        set("page_code", (text) => text || null),
        { placeholder: "none" },
      ),
    textInput("Optional pages", settings.optional_pages.join(" "), set("optional_pages", wordsIn), {
      placeholder: "none",
    }),
    textInput(
      "Id pattern",
      settings.pattern,
      set("pattern", (text) => text || null),
      { placeholder: "such as \\d{6}" },
    ),
    choices.length > 0 &&
      menu(
        "Chosen by",
        shared(choices, (zone) => zone.marking),
        MARKINGS,
        setMarking,
      ),
    buttons(button("Find zones again", rezone), button("Replace blank…", replaceBlank)),
  );
}

function stickerSection(zone) {
  const kinds = { code128: "Code 128", code39: "Code 39", qr: "QR code" };
  const symbology = menu("Barcode", zone.symbology ?? "code128", kinds, (value) =>
    edit(() => setAll("symbology", value)),
  );
  return section("Sticker", symbology, buttons(button("Delete", removeSelected)));
}

function typeSettings(type, zones) {
  const common = (key) => shared(zones, (zone) => zone[key]);
  const choose = (key) => (value) => edit(() => setAll(key, value));
  if (type === "choice") {
    const labels = shared(zones, (zone) => zone.options.map((option) => option.label).join(" "));
    return [
      textInput("Labels", labels, (text) => selectedZones().forEach((zone) => relabel(zone, wordsIn(text)))),
      menu("Answers", common("select"), { one: "One option", many: "Several options" }, choose("select")),
      menu("Chosen by", common("marking"), MARKINGS, choose("marking")),
    ];
  }
  if (type === "letter") {
    const letters = shared(zones, (zone) => zone.letters ?? "ABCDEFGH");
    return textInput("Letters", letters, (text) => setAll("letters", wordsIn(text).join("").toUpperCase()));
  }
  return (
    type === "number" && [
      tick("Whole numbers only", common("integer"), (on) => setAll("integer", on)),
      tick("Never negative", common("signed") === false, (on) => setAll("signed", !on)),
    ]
  );
}

function scoringSettings(type, zones) {
  const common = (key) => shared(zones, (zone) => zone[key] ?? "");
  const input = (name, key, placeholder) => textInput(name, common(key), (text) => setAll(key, text), { placeholder });
  return [
    textInput("Points", common("points"), (text) => text && setAll("points", Number(text)), {
      type: "number",
      step: "any",
    }),
    type !== "essay" && input("Penalty", "penalty", "none"),
    type === "number" && input("Tolerance", "tolerance", "such as 0.1 or 2%"),
    menu("Rule", common("rule"), RULES, (value) => edit(() => setAll("rule", value))),
  ];
}

function markAsId(on) {
  const { work } = state,
    zones = selectedZones();
  let part = Math.max(0, ...work.zones.map((zone) => zone.idPart ?? 0));
  for (const zone of zones)
    Object.assign(zone, on ? { idPart: zone.idPart || ++part, answer: "", rule: "" } : { idPart: 0 });
  // An exam names its candidates one way.
  if (on) work.zones = work.zones.filter((zone) => zone.type !== "sticker");
  state.selected = zones.map((zone) => work.zones.indexOf(zone));
}

function fieldSection(zones) {
  const common = (key) => shared(zones, (zone) => zone[key]),
    type = common("type"),
    one = zones.length === 1;
  const numberFrom = (text) =>
    text &&
    selectedZones().forEach((zone, index) => Object.assign(zone, { id: `q${Number(text) + index}`, question: null }));
  const isId = zones.every((zone) => zone.idPart),
    reading = one && state.trial?.readings[zones[0].id];
  const hint = { underline: "fox the#2", number: "2.5|2.50", letter: "C", choice: "A|B" }[type];
  return section(
    one ? "Field" : `${zones.length} fields`,
    one
      ? textInput("Name", zones[0].id, (text) => setAll("id", text))
      : textInput("Number from", "", numberFrom, { type: "number", min: 0 }),
    menu("Type", type, TYPES, setType),
    textInput("Question", common("question"), (text) => setAll("question", text || null), { placeholder: "its own" }),
    typeSettings(type, zones),
    one &&
      !isId &&
      hint &&
      textInput("Answer", zones[0].answer, (text) => setAll("answer", text), { placeholder: `such as ${hint}` }),
    !isId && scoringSettings(type, zones),
    ["choice", "number", "letter"].includes(type) && tick("Part of the candidate's id", isId, markAsId),
    reading && html("p", {}, `Read as ${asText(reading.value) || "blank"}. ${reading.reason ?? ""}`),
    buttons(
      !one && type === "choice" && common("page") && button("Merge into one", mergeSelected),
      button(state.option === null ? "Delete" : "Delete option", removeSelected),
    ),
  );
}

export function drawPanel(actions) {
  const zones = selectedZones(),
    sticker = zones.find((zone) => zone.type === "sticker");
  const focused = byId("panel").contains(document.activeElement) && document.activeElement.name;
  const mixed = section(`${zones.length} zones`, buttons(button("Delete", removeSelected)));
  const details = !zones.length
    ? examSection(actions)
    : !sticker
      ? fieldSection(zones)
      : zones.length > 1
        ? mixed
        : stickerSection(sticker);
  byId("panel").replaceChildren(toolSection(), details);
  if (focused) document.getElementsByName(focused)[0]?.focus();
}

function item({ field, message }, look) {
  const index = state.work.zones.findIndex((zone) => zone.id === field);
  return html("li", { class: look }, index < 0 ? message : button(message, () => reveal(index)));
}

export function drawProblems() {
  const problems = state.problems.map((problem) => item(problem, problem.blocking ? "blocking" : "warning"));
  const notes = state.notes.map((message) => item({ message }));
  byId("problems").replaceChildren(
    section("Problems", problems.length ? html("ul", {}, problems) : html("p", {}, "None found.")),
    notes.length ? section("From automatic zoning", html("ul", {}, notes)) : "",
  );
}

function useAsKey() {
  const skipped = keyFromReadings(state.trial.readings);
  show({ trial: null, tool: "key" });
  say(
    skipped.length
      ? `Blank or unclear, so left as they were: ${skipped.join(", ")}.`
      : "The key is taken from the scan.",
    skipped.length > 0,
  );
}

let drawnTrial = null;

export function drawTrial() {
  if (drawnTrial === state.trial) return;
  drawnTrial = state.trial;
  if (!state.trial) return byId("trial").replaceChildren();
  const { readings, candidate, score, remarks } = state.trial;
  const doubts = state.work.zones.map(({ id }) => [id, readings[id]]).filter(([, reading]) => reading?.reason);
  if (candidate?.reason) doubts.unshift(["candidate", candidate]);
  const fact = (name, value) => html("p", {}, `${name}: `, html("strong", {}, String(value)));
  byId("trial").replaceChildren(
    section(
      "Trial scan",
      candidate && fact("Candidate", candidate.value ?? "not read"),
      fact("Fields read", Object.keys(readings).length),
      score !== null && fact("Score", score),
      html(
        "ul",
        {},
        remarks.map((message) => item({ message }, "warning")),
        doubts.map(([field, { reason }]) => item({ field, message: `${field}: ${reason}` }, "warning")),
      ),
      buttons(
        button("Use as the key", useAsKey),
        button("Close", () => show({ trial: null })),
      ),
    ),
  );
}

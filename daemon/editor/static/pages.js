// Draws the pages with their zones, and follows the pointer over them.

import { ask } from "./api.js";
import { centre, corners, holds, rounded, spanning } from "./boxes.js";
import { byId, html, svg } from "./dom.js";
import { commit, selectedZones, show, snapshot, state } from "./state.js";
import { addGrid, addOption, addZone, asText, chosen, enclose, shift, toggleAnswer } from "./zones.js";

// A shorter drag is a click from an unsteady hand.
const SHORTEST_DRAG_MM = 0.6;
const SMALLEST_ZONE_MM = 1.5;
const HANDLE_MM = 1.8;

const words = new Map();
const layers = () => [...byId("pages").querySelectorAll("svg")];
const rect = ([x, y, width, height], attributes) => svg("rect", { x, y, width, height, ...attributes });
const classes = (flags) =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");
let drawnDraft = null;

function layOut() {
  const [width, height] = state.blank.size;
  const pages = Array.from({ length: state.blank.pages }, (_, index) => {
    const layer = svg("svg", { viewBox: `0 0 ${width} ${height}`, "data-page": index + 1, onpointerdown: press });
    const page = html("div", { class: "page" }, html("img", { alt: `Page ${index + 1}`, loading: "lazy" }), layer);
    page.style.aspectRatio = width / height;
    return [html("h2", {}, `Page ${index + 1} of ${state.blank.pages}`), page];
  });
  byId("pages").replaceChildren(...pages.flat());
  drawnDraft = state.blank.draft;
}

export function drawPages() {
  if (drawnDraft !== state.blank.draft) layOut();
  byId("pages").dataset.tool = state.tool;
  layers().forEach((layer, index) => {
    const scan = state.trial?.pictures[index + 1],
      picture = layer.previousSibling;
    const source = scan ?? `drafts/${state.blank.draft}/${index + 1}.png`;
    if (picture.getAttribute("src") !== source) picture.src = source;
    layer.classList.toggle("tried", Boolean(scan));
    drawLayer(layer);
  });
}

function drawLayer(layer, ...more) {
  const here = [...state.work.zones.entries()].filter(([, zone]) => zone.page === Number(layer.dataset.page));
  // Large zones go underneath, so that small ones can be reached.
  here.sort(([, one], [, other]) => other.box[2] * other.box[3] - one.box[2] * one.box[3]);
  layer.replaceChildren(...here.map(([index, zone]) => drawZone(zone, index)), ...more);
}

function drawZone(zone, index) {
  const selected = state.selected.includes(index),
    alone = selected && state.selected.length === 1;
  const faulty = state.problems.some((problem) => problem.field === zone.id);
  const right = chosen(zone),
    active = alone && state.option !== null ? zone.options[state.option] : zone;
  const options = (zone.options ?? []).map((option, at) => {
    const [x, y] = centre(option.box);
    const look = classes({ mark: true, right: right.includes(option.label), selected: alone && option === active });
    return [
      rect(option.box, { class: look, rx: 0.6, "data-option": at }),
      svg("text", { class: "label", x, y }, option.label),
    ];
  });
  const marks = wordsOf(zone).map(({ name, box: [x, y, width, height] }) =>
    rect([x - 0.4, y - 0.6, width + 0.8, height + 1.2], {
      class: classes({ word: true, right: right.includes(name) }),
      rx: 0.6,
      "data-word": name,
    }),
  );
  const handles = corners(active.box).map(([x, y], corner) =>
    rect([x - HANDLE_MM / 2, y - HANDLE_MM / 2, HANDLE_MM, HANDLE_MM], { class: "handle", "data-corner": corner }),
  );
  const attributes = {
    class: `zone ${zone.type} ${classes({ selected, faulty })}`,
    "data-zone": index,
    "data-id": zone.id,
  };
  return svg(
    "g",
    attributes,
    rect(zone.box, { class: "area", rx: 0.5 }),
    options,
    marks,
    drawCaption(zone),
    alone && state.tool === "select" && handles,
  );
}

function drawCaption(zone) {
  const [x, y, width, height] = zone.box;
  const reading = zone.type === "sticker" ? state.trial?.candidate : state.trial?.readings[zone.id];
  const parts = [zone.id];
  if (zone.answer && ["number", "letter"].includes(zone.type))
    parts.push(svg("tspan", { class: "answer" }, ` = ${zone.answer}`));
  if (reading && zone.type !== "essay") {
    const text = ` ▸ ${asText(reading.value) || "blank"}${reading.reason ? " ?" : ""}`;
    parts.push(svg("tspan", { class: reading.reason ? "review" : "reading" }, text));
  }
  // Rows and boxes for writing are stacked closely, so theirs stand beside them. A narrow grid column's stands on end.
  const beside = height < 15 && width < 160 && zone.type !== "underline";
  const onEnd = zone.options?.length > 8 && width < 9;
  if (onEnd) return svg("text", { transform: `translate(${x + width / 2 + 0.8} ${y - 0.6}) rotate(-90)` }, parts);
  return svg("text", beside ? { x: x + width + 0.8, y: y + 2.2 } : { x, y: y - 0.6 }, parts);
}

/** Known words are drawn at once; others are fetched when the key is being entered. */
function wordsOf(zone) {
  if (zone.type !== "underline") return [];
  const asked = { page: zone.page, box: zone.box, language: state.work.settings.language };
  const name = state.blank.draft + JSON.stringify(asked);
  if (!words.has(name) && !dragging && (state.tool === "key" || zone.answer)) {
    words.set(name, []);
    // A box that has no words, or is off the page, is reported among the problems.
    ask("words", asked).then(
      (found) => (words.set(name, found.words), drawPages()),
      () => {},
    );
  }
  return words.get(name) ?? [];
}

export function reveal(index) {
  show({ selected: [index], option: null });
  byId("pages").querySelector(`[data-zone="${index}"]`).scrollIntoView({ block: "center", behavior: "smooth" });
}

let dragging = false;

function press(event) {
  if (event.button !== 0) return;
  document.activeElement?.blur(); // which applies what was being typed
  const layer = event.currentTarget,
    page = Number(layer.dataset.page);
  const { corner, option, word } = event.target.dataset;
  const hit = event.target.closest(".zone"),
    index = hit ? Number(hit.dataset.zone) : null;
  if (state.tool === "key") return pressForKey(event, index, option, word);
  if (state.tool !== "select") return dragBand(event, layer, (box) => draw(page, box));
  if (corner !== undefined) return dragCorner(event, layer, Number(corner));
  if (index === null) return dragBand(event, layer, (box) => selectWithin(page, box, event.shiftKey));
  const was = state.selected.includes(index);
  if (event.shiftKey) {
    const selected = was ? state.selected.filter((other) => other !== index) : [...state.selected, index];
    return show({ selected: selected.sort((one, other) => one - other), option: null });
  }
  const onOption = was && state.selected.length === 1 && option !== undefined;
  show({ selected: was ? state.selected : [index], option: onOption ? Number(option) : null });
  dragZones(event, layer);
}

function pressForKey(event, index, option, word) {
  event.preventDefault(); // or the click would take the focus from the answer
  show({ selected: index === null ? [] : [index], option: null });
  const zone = state.work.zones[index];
  if (option !== undefined) toggleAnswer(zone, zone.options[option].label);
  else if (word !== undefined) toggleAnswer(zone, word);
  else document.querySelector("aside [name=Answer]")?.select();
}

function draw(page, box) {
  if (Math.min(box[2], box[3]) < SMALLEST_ZONE_MM) return show({ selected: [], option: null });
  if (state.tool === "grid") addGrid(page, box);
  else if (state.tool === "option") addOption(page, box);
  else addZone(state.tool, page, box);
}

function selectWithin(page, box, adding) {
  const isIn = (zone, index) =>
    (zone.page === page && holds(box, centre(zone.box))) || (adding && state.selected.includes(index));
  show({ selected: state.work.zones.flatMap((zone, index) => (isIn(zone, index) ? [index] : [])), option: null });
}

/** Calls `move` with the start and the pointer, in millimetres, and `end` likewise on release. */
function follow(event, layer, move, end) {
  const place = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(layer.getScreenCTM().inverse());
    return [x, y].map((value, axis) => Math.min(Math.max(value, 0), state.blank.size[axis]));
  };
  const start = place(event),
    listening = new AbortController();
  const options = { signal: listening.signal };
  let here = start;
  layer.setPointerCapture(event.pointerId);
  layer.addEventListener(
    "pointermove",
    (later) => {
      dragging ||= Math.hypot(...spanning(start, place(later)).slice(2)) > SHORTEST_DRAG_MM;
      if (dragging) move(start, (here = place(later)));
    },
    options,
  );
  for (const name of ["pointerup", "pointercancel"]) {
    layer.addEventListener(
      name,
      () => {
        listening.abort();
        dragging = false;
        end(start, here);
      },
      options,
    );
  }
}

function dragBand(event, layer, done) {
  const move = (start, here) => drawLayer(layer, rect(spanning(start, here), { class: "band" }));
  follow(event, layer, move, (start, here) => (drawLayer(layer), done(spanning(start, here))));
}

function dragEdit(event, layer, change) {
  const before = snapshot();
  const move = (start, here) => {
    state.work = JSON.parse(before);
    change(start, here);
    selectedZones().forEach(enclose);
    drawLayer(layer);
  };
  follow(event, layer, move, () => commit(before));
}

function dragZones(event, layer) {
  dragEdit(event, layer, (start, here) => shift(here[0] - start[0], here[1] - start[1]));
}

function dragCorner(event, layer, corner) {
  dragEdit(event, layer, (_, here) => {
    const [zone] = selectedZones(),
      part = state.option === null ? zone : zone.options[state.option];
    const [x, y, width, height] = spanning(corners(part.box)[3 - corner], here);
    part.box = rounded([x, y, Math.max(width, SMALLEST_ZONE_MM), Math.max(height, SMALLEST_ZONE_MM)]);
  });
}

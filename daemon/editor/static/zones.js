// Changes to zones. Each takes effect as one step of the history.

import { ask, busy } from "./api.js";
import { around, cells, centre, holds, moved, rounded } from "./boxes.js";
import { edit, selectedZones, state } from "./state.js";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const labelAt = (index) => LETTERS[index] ?? String(index + 1);
const lettered = (boxes) => boxes.map((box, index) => ({ label: labelAt(index), box }));

export function enclose(zone) {
  if (zone.options) zone.box = around([zone.box, ...zone.options.map((option) => option.box)]);
}

function freeName(zones) {
  const numbers = zones.map((zone) => Number(/^q(\d+)/.exec(zone.id)?.[1] ?? 0));
  return `q${Math.max(0, ...numbers) + 1}`;
}

const usualMarking = (work) => work.zones.find((zone) => zone.marking)?.marking ?? "fill";

function add(work, fields) {
  const marking = usualMarking(work);
  const added = fields.map((field) => {
    const zone = {
      id: freeName(work.zones),
      answer: "",
      points: 1,
      ...(field.options && { select: "one", marking }),
      ...field,
    };
    work.zones.splice(work.zones.findLastIndex((other) => other.page <= zone.page) + 1, 0, zone);
    return zone;
  });
  Object.assign(state, { selected: added.map((zone) => work.zones.indexOf(zone)), option: null });
}

export function addZone(type, page, box) {
  edit((work) => {
    if (type === "sticker") work.zones = work.zones.filter((zone) => zone.type !== "sticker");
    if (type === "sticker") for (const zone of work.zones) zone.idPart = 0;
    add(work, [{ type, page, box: rounded(box), ...(type === "sticker" && { id: "sticker" }) }]);
  });
}

/** To the selected choice field if it is on this page, and else as the first option of a new one. */
export function addOption(page, box) {
  edit((work) => {
    const [zone, ...others] = selectedZones();
    if (!zone?.options || others.length || zone.page !== page) {
      return add(work, [{ type: "choice", page, box: rounded(box), options: lettered([rounded(box)]) }]);
    }
    let index = 0;
    while (zone.options.some((option) => option.label === labelAt(index))) index += 1;
    zone.options.push({ label: labelAt(index), box: rounded(box) });
    enclose(zone);
  });
}

async function gridFields(page, box) {
  const { direction, rows, columns } = state.grid;
  const field = (boxes) => ({ type: "choice", page, box: around(boxes), options: lettered(boxes) });
  let fields;
  if (rows > 0 && columns > 0) {
    const grid = cells(box, Number(rows), Number(columns));
    fields = (direction === "columns" ? grid[0].map((_, column) => grid.map((row) => row[column])) : grid).map(field);
  } else {
    const downwards = direction === "auto" ? null : direction === "columns";
    ({ fields } = await ask("options", { page, box, downwards }));
  }
  const all = fields.flatMap((found) => found.options.map((option) => option.box));
  return direction === "one" && all.length ? [field(all)] : fields;
}

/** It keeps its name and settings. If it has as many options as before, it keeps their labels and its answer too. */
function foundAgain(zone, { box, options }) {
  if (options.length !== zone.options.length) return { ...zone, box, options, answer: "" };
  return { ...zone, box, options: options.map((option, index) => ({ ...option, label: zone.options[index].label })) };
}

export function addGrid(page, box) {
  return busy("Looking for options…", async () => {
    const fields = await gridFields(page, box);
    if (!fields.length)
      throw new Error("No circles or squares were found there. Give the rows and columns, and drag again.");
    const covered = (zone) => zone.page === page && zone.options?.every((option) => holds(box, centre(option.box)));
    edit((work) => {
      const old = work.zones.filter(covered);
      work.zones = work.zones.filter((zone) => !covered(zone));
      add(work, old.length === fields.length ? old.map((zone, index) => foundAgain(zone, fields[index])) : fields);
    });
    return `Fields added: ${fields.length}.`;
  });
}

export function shift(dx, dy) {
  for (const zone of selectedZones()) {
    const parts = state.option === null ? [zone, ...(zone.options ?? [])] : [zone.options[state.option]];
    for (const part of parts) part.box = moved(part.box, dx, dy);
  }
}

export function removeSelected() {
  edit((work) => {
    const zones = selectedZones();
    if (state.option !== null && zones[0].options.length > 1) {
      zones[0].options.splice(state.option, 1);
    } else {
      work.zones = work.zones.filter((zone) => !zones.includes(zone));
      state.selected = [];
    }
    state.option = null;
  });
}

export function setType(type) {
  edit((work) => {
    for (const index of state.selected) {
      const { id, question, page, box, points, type: old } = work.zones[index];
      const choice = type === "choice" && { select: "one", marking: usualMarking(work), options: lettered([box]) };
      if (old !== type) work.zones[index] = { id, question, page, box, points, type, answer: "", ...choice };
    }
    state.option = null;
  });
}

export function mergeSelected() {
  edit((work) => {
    const [first, ...others] = selectedZones();
    first.options = lettered([first, ...others].flatMap((zone) => zone.options.map((option) => option.box)));
    first.answer = "";
    enclose(first);
    work.zones = work.zones.filter((zone) => !others.includes(zone));
    state.selected = [work.zones.indexOf(first)];
  });
}

/** The key keeps pointing at the same options. */
export function relabel(zone, labels) {
  const renamed = new Map(zone.options.map((option, index) => [option.label, labels[index] ?? option.label]));
  zone.options.forEach((option) => (option.label = renamed.get(option.label)));
  zone.answer = zone.answer.replace(/[^\s|]+/g, (label) => renamed.get(label) ?? label);
}

/** Clicks work on the first of the alternative answers. */
export const chosen = (zone) => zone.answer?.split("|")[0].split(/\s+/).filter(Boolean) ?? [];

export function toggleAnswer(zone, item) {
  edit(() => {
    const kept = zone.select === "one" ? [] : chosen(zone).filter((other) => other !== item);
    const first = (chosen(zone).includes(item) ? kept : [...kept, item]).join(" ");
    zone.answer = [first, ...zone.answer.split("|").slice(1)].filter(Boolean).join("|");
  });
}

export const asText = (value) => [value ?? []].flat().join(" ");

/** Only sure readings become answers. Gives the names of the fields that were passed over. */
export function keyFromReadings(readings) {
  const skipped = [];
  edit((work) => {
    for (const zone of work.zones.filter(
      (zone) => Object.hasOwn(readings, zone.id) && zone.type !== "essay" && !zone.idPart,
    )) {
      const { value, reason } = readings[zone.id];
      if (reason || !asText(value)) skipped.push(zone.id);
      else zone.answer = asText(value);
    }
  });
  return skipped;
}

// What is being edited, and its history.
//
// A zone is a field of exam.json that also carries its line of the key (answer, points, penalty, tolerance, rule)
// and its place in the candidate's id (idPart), so that renaming or deleting it leaves nothing behind. The sticker is
// a zone too.

export const state = {
  blank: null, // {draft, pages, size}
  work: null, // {settings, zones}
  selected: [], // indexes of zones
  option: null, // the index of an option, when one zone is selected
  tool: "select",
  grid: { direction: "auto", rows: "", columns: "" },
  notes: [],
  problems: [],
  trial: null,
};

const listeners = [];
let past = [],
  future = [],
  saved = null;

export const listen = (listener) => listeners.push(listener);
export const selectedZones = () => state.selected.map((index) => state.work.zones[index]);
export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;
export const snapshot = () => JSON.stringify(state.work);
export const isUnsaved = () => state.work !== null && saved !== state.blank.draft + snapshot();
export const markSaved = (work = snapshot()) => (saved = state.blank.draft + work);

/** `typing` keeps the side panel as it is, so that the cursor stays where the user put it. */
export function show(changes = {}, { edited = false, typing = false } = {}) {
  Object.assign(state, changes);
  for (const listener of listeners) listener({ edited, typing });
}

/** Makes all that was done since `before` one step of the history. */
export function commit(before, how = {}) {
  const edited = before !== snapshot();
  if (edited) [past, future] = [[...past, before], []];
  show({}, { ...how, edited });
}

export function edit(change, how) {
  const before = snapshot();
  change(state.work);
  commit(before, how);
}

function travel(from, to) {
  if (!from.length) return;
  to.push(snapshot());
  show({ work: JSON.parse(from.pop()), selected: [], option: null }, { edited: true });
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);

export function open(blank, work) {
  [past, future] = [[], []];
  show(
    { blank, work, selected: [], option: null, tool: "select", notes: [], problems: [], trial: null },
    { edited: true },
  );
}

const keyLine = ({ answer = "", points = 1, penalty = "", tolerance = "", rule = "" }) => ({
  answer,
  points,
  penalty,
  tolerance,
  rule,
});

export function fromPack({ fields, candidate, ...settings }, key = []) {
  const zones = fields.map((field) => {
    const line = keyLine(key.find((row) => row.field === field.id) ?? {});
    return { ...field, ...line, idPart: (candidate?.fields ?? []).indexOf(field.id) + 1 };
  });
  if (candidate?.barcode) zones.unshift({ ...candidate.barcode, type: "sticker", id: "sticker" });
  return { settings: { ...settings, pattern: candidate?.pattern ?? null }, zones };
}

export function toPack() {
  const { pattern, ...settings } = state.work.settings;
  const sticker = state.work.zones.find((zone) => zone.type === "sticker");
  const zones = state.work.zones.filter((zone) => zone !== sticker);
  const parts = zones.filter((zone) => zone.idPart).sort((one, other) => one.idPart - other.idPart);
  const barcode = sticker && { page: sticker.page, box: sticker.box, symbology: sticker.symbology ?? "code128" };
  const candidate = sticker || parts.length ? { barcode, fields: parts.map((zone) => zone.id), pattern } : null;
  // Essays make no key while other fields wait for theirs, or those would all score nothing.
  const hasKey = zones.some((zone) => zone.answer) || zones.every((zone) => zone.type === "essay" || zone.idPart);
  const needsNoAnswer = (zone) => ["void", "free"].includes(zone.rule) || (hasKey && zone.type === "essay");
  const keyed = zones.filter((zone) => zone.answer || needsNoAnswer(zone));
  const fields = zones.map(({ answer, points, penalty, tolerance, rule, idPart, ...field }) => field);
  return {
    exam: { ...settings, candidate, fields },
    key: keyed.map((zone) => ({ field: zone.id, ...keyLine(zone) })),
  };
}

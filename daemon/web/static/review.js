// The queue: keeps a few answers loaded ahead, saves each before it shows the next, and takes the keys.

import { answerFor } from "./answer.js";

const RENEW_MS = 5000;
const $ = (selector) => document.querySelector(selector);
const task = JSON.parse($("#desk").dataset.task);
const tab = Math.random().toString(36).slice(2);

const hand = []; // the first is on the screen
const skipped = [];
const saved = []; // for undoing
let left = null;
let turn = Promise.resolve();
let isBusy = false;

const placeOf = ({ test, field }) => [test, field];
const spelt = (value) => [value].flat().join(" ") || "no answer";

async function ask(path, body) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": $("meta[name=csrf]").content };
  const response = await fetch(path, body && { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The box does not answer. Try again in a moment.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(answer.error ?? "That did not work."), { status: response.status });
  return answer;
}

function refuse(message) {
  $("#refusal").hidden = !message;
  $("#refusal p").textContent = message ?? "";
}

/** One request at a time, so that the hand is never dealt an answer that is just being saved. */
const inTurn = (work) => (turn = turn.then(work).catch((error) => refuse(error.message)));

/** A key that is pressed meanwhile is dropped: it would land on an answer that nobody has seen yet. */
function act(work) {
  if (isBusy) return;
  isBusy = true;
  $("#desk").ariaBusy = true;
  inTurn(async () => {
    refuse(null);
    await work();
  }).then(async () => {
    if (!hand.length) await deal();
    await show();
    isBusy = false;
    $("#desk").ariaBusy = false;
    deal();
  });
}

function deal() {
  return inTurn(async () => {
    if (task.one) return;
    const held = hand.map(({ item }) => placeOf(item));
    const dealt = await ask("/review/deal", { tab, essays: task.essays ?? false, question: task.question, held, skipped });
    left = dealt.left;
    hand.push(...dealt.items.map(prepared));
    if (!held.length && hand.length) act(() => {});
    count();
  });
}

const prepared = (item) => answerFor(item, describe, save);

function count() {
  if (left === null) return;
  $("#left").textContent = `${left.toLocaleString()} left`;
  const badge = task.essays ? null : $("#menu [aria-current] b");
  if (badge) [badge.textContent, badge.hidden] = [left.toLocaleString(), !left];
  const rest = skipped.length ? "you have skipped, or others have on their screens" : "others have on their screens";
  $("#empty").textContent = left ? `Only ${left} remain, which ${rest}.` : "✓ Nothing waits. New ones will show here.";
}

async function show() {
  const [answer] = hand;
  const loaded = Promise.all(answer?.pictures.map((picture) => picture.decode()) ?? []);
  await loaded.catch(() => refuse("The picture could not be loaded. Skip this one, or load the page again."));
  [$("#desk").hidden, $("#empty").hidden] = [!answer, Boolean(answer) || left === null];
  $("#last").hidden = !saved.length;
  $("#last span").textContent = saved.at(-1)?.text ?? "";
  if (!answer) return;
  const { item } = answer;
  Object.assign($("#desk").dataset, { test: item.test, field: item.field, type: item.type });
  $("#crop").replaceChildren(answer.crop);
  $("#input").replaceChildren(...answer.inputs);
  $("#field").textContent = `${item.field} · ${item.exam}, page ${item.page}`;
  $("#reason").textContent = item.reason ?? (item.by ? `Settled by ${item.by}.` : item.blank ? "It seems to be blank." : "");
  $("#keys").textContent = answer.keys;
  $("#reading").hidden = $("#none").hidden = !answer.clear;
  $("#skip").hidden = Boolean(task.one);
  Object.assign($("#whole"), { hidden: !item.whole, href: item.whole ?? "" });
  describe();
  answer.focus();
}

function describe() {
  const [{ item, value, clear }] = hand;
  const isAsRead = spelt(value()) === spelt(item.value);
  $("#reading span").textContent = isAsRead ? "Read as" : "Corrected to";
  $("#reading strong").textContent = spelt(value());
  $("#accept span").textContent = clear && isAsRead ? "Accept" : "Save";
}

function save() {
  const [{ item, value, comment }] = hand;
  const told = { test: item.test, field: item.field, seen: item.seen, value: value(), comment: comment?.() ?? "" };
  act(async () => {
    try {
      const { action } = await ask("/review/settle", told);
      saved.push({ action, item, text: `Saved ${item.field}: ${spelt(told.value)}.` });
    } catch (error) {
      if (error.status === 409 && !task.one) hand.shift();
      throw error;
    }
    if (task.one) location.assign(task.back);
    else hand.shift();
  });
}

const skip = () => act(() => skipped.push(placeOf(hand.shift().item)));

function noAnswer() {
  hand[0].clear();
  describe();
  save();
}

const undo = () =>
  act(async () => {
    const { action, item } = saved.at(-1);
    await ask(`/undo/${action}`, {}).finally(() => saved.pop());
    hand.unshift(prepared(await ask(`/tests/${item.test}/answer.json?field=${encodeURIComponent(item.field)}`)));
  });

function commandFor(event) {
  const [answer] = hand;
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) return saved.length ? undo : null;
  if (!answer || event.ctrlKey || event.metaKey || event.altKey) return null;
  if (event.key === "Escape" && task.one) return () => location.assign(task.back);
  if (event.key === "ArrowDown" && !task.one) return skip;
  if (event.key === "Delete" && answer.clear && isUntouched(event.target)) return noAnswer;
  if (event.key === "Enter" && event.target.closest("#input button, body:not(:focus-within)")) return save;
  return null;
}

/** Within a number that is being edited, Delete keeps its usual meaning. */
const isUntouched = ({ tagName, selectionStart, selectionEnd, value }) =>
  tagName !== "INPUT" || (selectionStart === 0 && selectionEnd === value.length);

addEventListener("keydown", (event) => {
  const command = commandFor(event);
  // A key that is held down must not run through the queue.
  const isHeld = event.repeat && (command || event.key === "Enter" || (hand[0]?.key && event.key.length === 1));
  if (isBusy || isHeld) return event.preventDefault();
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (command) command();
  if (command || (isPlain && hand[0]?.key?.(event))) event.preventDefault();
});
$("#panel").onsubmit = (event) => (event.preventDefault(), save());
[$("#none").onclick, $("#skip").onclick, $("#last button").onclick] = [noAnswer, skip, undo];

if (task.one) hand.push(prepared(task.one));
act(() => {});
setInterval(() => isBusy || deal(), RENEW_MS);

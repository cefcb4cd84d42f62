// One answer on the screen: its picture, and the means to say what it is.

const SVG = "http://www.w3.org/2000/svg";

function make(tag, attributes = {}, ...children) {
  const isDrawn = ["svg", "rect", "text", "g"].includes(tag);
  const element = isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const place = ([x, y, width, height]) => ({ x, y, width, height });

/** `changed` is called after each edit, and `decided` after one that needs no Enter. */
export function answerFor(item, changed, decided) {
  const pictures = item.pictures.map((src) => make("img", { class: "scan", src, alt: `The answer to ${item.field}` }));
  const drawing = make("svg", { viewBox: (item.area ?? [0, 0, 1, 1]).join(" "), "aria-hidden": true });
  // A neighbour's writing, or the row above, may reach into the picture.
  if (item.area && ["choice", "number", "letter"].includes(item.type)) drawing.append(make("rect", { ...place(item.box), rx: 1, class: "own" }));
  const kind = item.type === "essay" ? essay : item.options ? options : number;
  return { item, pictures, crop: make("div", {}, ...pictures, drawing), ...kind(item, drawing, changed, decided) };
}

function number(item, drawing, changed) {
  const input = make("input", { inputmode: "decimal", class: "big", "aria-label": "The number as written" });
  input.value = item.value;
  input.oninput = changed;
  return {
    inputs: [input],
    keys: "Type over it to correct it.",
    value: () => input.value.trim(),
    clear: () => (input.value = ""),
    focus: () => (input.focus(), input.select()),
  };
}

function essay(item, drawing, changed) {
  const points = make("input", { inputmode: "decimal", class: "big", required: "" });
  const comment = make("input", { maxlength: 2000 });
  [points.value, comment.value, points.oninput] = [item.points ?? "", item.comment ?? "", changed];
  return {
    inputs: [
      make("label", {}, item.most ? `Points, out of ${item.most}` : "Points", points),
      make("label", {}, "Comment, if any", comment),
    ],
    keys: "Type the points. Tab goes to the comment.",
    value: () => points.value.trim(),
    comment: () => comment.value,
    focus: () => (points.focus(), points.select()),
  };
}

function options(item, drawing, changed, decided) {
  const names = item.options.map(([name]) => name);
  const isWords = item.type === "underline";
  const chosen = new Set(item.type === "letter" ? [item.value] : item.value);
  // Labels are their own keys if each is one character; otherwise the first nine go by number.
  const byLabel = new Set(names.map((name) => name.toUpperCase())).size === names.length && names.every((name) => name.length === 1);
  const keys = isWords ? [] : names.map((name, index) => (byLabel ? name.toUpperCase() : `${index + 1}`));

  const buttons = names.map((name, index) => {
    const key = !byLabel && keys[index]?.length === 1 ? [" ", make("kbd", {}, keys[index])] : [];
    const button = make("button", { type: "button" }, isWords ? name.replace(/#\d+$/, "") : name, ...key);
    button.onclick = (event) => press(index, event.shiftKey);
    return button;
  });
  const marks = item.options.map(([name, box], index) => {
    const mark = item.area && box ? (isWords ? wordMark(box) : optionMark(name, box)) : make("g");
    mark.onclick = buttons[index].onclick;
    return mark;
  });
  drawing.append(...marks);

  function paint() {
    names.forEach((name, index) => {
      buttons[index].setAttribute("aria-pressed", chosen.has(name));
      marks[index].classList.toggle("chosen", chosen.has(name));
    });
  }

  function press(index, adds) {
    const toggles = item.many || (adds && item.type === "choice");
    if (!toggles) chosen.clear();
    if (!chosen.delete(names[index])) chosen.add(names[index]);
    paint();
    changed();
    if (!toggles) decided();
  }

  function key(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) buttons.at((buttons.indexOf(document.activeElement) + step) % buttons.length)?.focus();
    // With Shift, a digit's key gives another sign.
    const index = keys.indexOf(event.shiftKey && /^Digit/.test(event.code) ? event.code.slice(-1) : event.key.toUpperCase());
    if (index >= 0) press(index, event.shiftKey && (item.many || !/^\d$/.test(event.key)));
    if (isWords && /^\p{L}$/u.test(event.key)) {
      const at = buttons.indexOf(document.activeElement) + 1;
      const onward = [...buttons.slice(at), ...buttons.slice(0, at)];
      onward.find((button) => button.textContent.toLowerCase().startsWith(event.key.toLowerCase()))?.focus();
    }
    return Boolean(step) || index >= 0;
  }

  paint();
  const inOrder = () => names.filter((name) => chosen.has(name));
  return {
    inputs: [make("div", { class: isWords ? "options words" : "options" }, ...buttons)],
    keys: isWords
      ? "The arrows, or a word's first letter, go to a word. Space switches it."
      : item.many
        ? "An option's key switches it on or off."
        : `An option's key saves it and goes on.${item.type === "choice" ? " With Shift it is added or taken away." : ""}`,
    value: () => (item.type === "letter" ? inOrder().join("") : inOrder()),
    clear: () => (chosen.clear(), paint()),
    focus: () => (isWords ? (buttons[names.indexOf(inOrder()[0])] ?? buttons[0]) : document.getElementById("accept"))?.focus(),
    key,
  };
}

/** The mark itself stays uncovered, since it is what is being judged. */
function optionMark(name, [x, y, width, height]) {
  const tag = [x - 2.6, y - 2.2, Math.max(2.8, 1 + 1.4 * name.length), 2.8];
  return make(
    "g",
    {},
    make("rect", { ...place([x, y, width, height]), class: "target" }),
    make("rect", { ...place(tag), rx: 0.6, class: "label" }),
    make("text", { x: tag[0] + tag[2] / 2, y: tag[1] + tag[3] / 2 }, name),
  );
}

const wordMark = ([x, y, width, height]) =>
  make("g", {}, make("rect", { ...place([x - 0.4, y - 0.4, width + 0.8, height + 0.4]), rx: 0.5, class: "target word" }));

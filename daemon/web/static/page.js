// What every page does: local times, confirmations, uploads that send themselves, and roster completion.

export function showLocalTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const today = time.toDateString() === new Date().toDateString();
    element.textContent = time.toLocaleString([], { timeStyle: "short", ...(!today && { dateStyle: "medium" }) });
  }
}

async function complete(input) {
  const typed = input.value;
  const found = await (await fetch(`${input.dataset.roster}&q=${encodeURIComponent(typed)}`)).json();
  if (input.value === typed) input.list.replaceChildren(...found.map((each) => new Option(each.name, each.candidate)));
}

showLocalTimes(document);
addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
addEventListener("change", ({ target }) => "sends" in target.dataset && target.files.length && target.form.submit());
addEventListener("input", ({ target }) => target.dataset.roster && complete(target).catch(() => {}));

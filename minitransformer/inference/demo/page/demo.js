// Text goes into the page by textContent alone, so nothing that is typed can become markup.
"use strict";

const PAUSE_MS = 250; // in typing, before the model is asked
const FAINTEST_LINK = 0.02;
const byId = (id) => document.getElementById(id);

let maxCharacters = Infinity;
let choice = 0; // the alternative whose attention is shown
let attention = null;
let timer = null;
let asking = false;
let askAgain = false;

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

const percent = (weight) => (Math.abs(weight) < 0.005 ? "" : (100 * weight).toFixed(0));
const shade = (weight) => `rgba(var(--blue), ${Math.max(0, weight)})`;
const numberIn = (id) => (byId(id).value === "" ? null : Number(byId(id).value));

// One request at a time, so that answers cannot arrive out of order or pile up.
async function ask() {
  if (asking) {
    askAgain = true;
    return;
  }
  asking = true;
  byId("result").setAttribute("aria-busy", "true");
  const answer = await fetchAnswer();
  asking = false;
  if (askAgain) {
    askAgain = false;
    return ask();
  }
  byId("result").setAttribute("aria-busy", "false");
  show(answer);
}

async function fetchAnswer() {
  const text = byId("text").value;
  const characters = [...text].length;
  if (characters > maxCharacters) {
    return { error: `That is ${characters} characters, and the limit is ${maxCharacters}.` };
  }
  const view = { kind: byId("kind").value, layer: numberIn("layer"), head: numberIn("head") };
  try {
    const response = await fetch("translate", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ text, choice, ...view }),
    });
    return await response.json();
  } catch {
    return { error: "The model does not answer. Is minitransformer demo still running?" };
  }
}

function show(answer) {
  const notes = answer.error ? [answer.error] : answer.notes;
  byId("notes").replaceChildren(...notes.map((note) => element("li", note)));
  const translations = answer.translations ?? [];
  attention = answer.attention ?? null;
  byId("result").hidden = translations.length === 0;
  byId("attention").hidden = attention === null;
  if (translations.length === 0) return;

  byId("translation").textContent = translations[0].text;
  const hadFocus = byId("alternatives").contains(document.activeElement);
  byId("alternatives").replaceChildren(...translations.map(alternative));
  if (hadFocus) byId("alternatives").children[choice]?.focus();
  if (attention) showAttention();
}

function alternative({ text, score, probability }, index) {
  const likely = probability < 0.001 ? "under 0.1" : (100 * probability).toFixed(1);
  const button = element("button", "", { type: "button" });
  button.setAttribute("aria-pressed", String(index === choice));
  button.append(
    element("span", text, { dir: "auto" }),
    element("span", `probability ${likely}%, score ${score.toFixed(2)}`, { className: "quiet" }),
  );
  button.onclick = () => {
    choice = index;
    ask();
  };
  return button;
}

function showAttention() {
  offerNumbers(byId("layer"), attention.layers);
  offerNumbers(byId("head"), attention.heads);
  const word = (text) => element("span", text, { className: "word" });
  byId("keys").replaceChildren(...attention.keys.map(word));
  byId("queries").replaceChildren(...attention.queries.map(word));

  const header = element("tr");
  header.append(element("th"), ...attention.keys.map((key) => element("th", key, { scope: "col" })));
  const rows = attention.weights.map((weights, query) => {
    const row = element("tr");
    row.append(element("th", attention.queries[query], { scope: "row" }));
    for (const weight of weights) {
      row.appendChild(element("td", percent(weight))).style.background = shade(weight);
    }
    return row;
  });
  byId("grid").replaceChildren(header, ...rows);

  [...byId("queries").children].forEach((each, query) => {
    each.tabIndex = 0;
    each.onpointerenter = each.onfocus = rows[query].onpointerenter = () => highlight(query);
    each.onpointerleave = each.onblur = rows[query].onpointerleave = () => highlight(null);
  });
  highlight(null);
}

function offerNumbers(select, count) {
  if (select.options.length === count + 1) return;
  const numbers = Array.from({ length: count }, (_, number) => new Option(number, number));
  select.replaceChildren(new Option("mean of all", ""), ...numbers);
}

// Draw the links of one query word, or with null those of all.
function highlight(chosen) {
  const keys = [...byId("keys").children];
  const queries = [...byId("queries").children];
  queries.forEach((each, query) => {
    each.classList.toggle("chosen", query === chosen);
    byId("grid").rows[query + 1].classList.toggle("chosen", query === chosen);
  });
  keys.forEach((each, key) => {
    const weight = chosen === null ? 0 : attention.weights[chosen][key];
    each.style.background = shade(weight);
    each.dataset.percent = percent(weight);
  });

  const frame = byId("links").getBoundingClientRect();
  const middle = (each) => each.getBoundingClientRect().left + each.offsetWidth / 2 - frame.left;
  const [above, below] = [keys.map(middle), queries.map(middle)];
  const links = attention.weights.flatMap((weights, query) =>
    weights.flatMap((weight, key) => {
      if (weight < FAINTEST_LINK || (chosen !== null && query !== chosen)) return [];
      const link = document.createElementNS(byId("links").namespaceURI, "line");
      const ends = { x1: above[key], y1: 4, x2: below[query], y2: frame.height - 4 };
      const opacity = 1.3 * weight + (chosen === null ? 0 : 0.3);
      const look = { "stroke-width": 1 + 6 * Math.min(weight, 1), opacity };
      Object.entries({ ...ends, ...look }).forEach((pair) => link.setAttribute(...pair));
      return [link];
    }),
  );
  byId("links").replaceChildren(...links);
}

function languageName(code) {
  try {
    return new Intl.DisplayNames(["en"], { type: "language" }).of(code);
  } catch {
    return code;
  }
}

function suggestion(text) {
  const onclick = () => {
    byId("text").value = text;
    choice = 0;
    ask();
  };
  return element("button", text, { type: "button", onclick });
}

async function start() {
  byId("text").oninput = () => {
    choice = 0;
    clearTimeout(timer);
    timer = setTimeout(ask, PAUSE_MS);
  };
  byId("text").onkeydown = (event) => {
    // While an input method is composing, as for Chinese, Enter belongs to it.
    // Shift-Enter breaks the line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    clearTimeout(timer);
    ask();
  };
  byId("layer").onchange = byId("head").onchange = ask;
  byId("kind").onchange = () => {
    byId("layer").value = byId("head").value = ""; // the encoder may have fewer than the decoder
    ask();
  };
  window.onresize = () => attention && highlight(null);

  const model = await (await fetch("model")).json();
  const [source, target] = model.languages.map(languageName);
  maxCharacters = model.max_characters;
  byId("about").textContent =
    `${model.name}: ${source} to ${target}, beam ${model.beam}. ${model.knows}`;
  byId("suggestions").hidden = !model.suggestions.length;
  byId("suggestions").append(...model.suggestions.map(suggestion));
  byId("prompt").textContent = `Type a sentence in ${source}`;
  if (byId("text").value) ask(); // a reload keeps the text
}

start();

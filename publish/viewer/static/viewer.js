// Search as you type, keys, folded calls and the theme. Every page can also be read without it.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const page = document.documentElement;
let newestRequest = 0;

if (localStorage.theme) page.dataset.theme = localStorage.theme;

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token"); // The cookie has it now.
  history.replaceState(null, "", address);
}

async function fetchPart(url) {
  const into = document.createElement("template");
  try {
    const response = await fetch(url, { headers: { "Cly-Partial": "1" } });
    into.innerHTML = await response.text();
  } catch {
    into.innerHTML = '<p class="notice">cly is not answering. Start <code>cly serve</code> again.</p>';
  }
  return into.content;
}

// Show the current address's results. While the server is indexing, keep asking.
async function update() {
  const request = ++newestRequest;
  const fresh = await fetchPart(location.href);
  if (request !== newestRequest) return;
  const selector = one("#results") ? "#results" : "main";
  if (selector === "#results" || !one("[data-waiting]", fresh)) {
    one(selector).replaceChildren(...(one(selector, fresh) ?? one("main", fresh) ?? fresh).childNodes);
    if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
    markWords();
  }
  if (one("[data-waiting]")) setTimeout(() => request === newestRequest && update(), 50);
}

function submit(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
  return update();
}

// In a conversation that a search led to, mark the words that were searched for.
function markWords() {
  const words = new URL(location).searchParams.get("q")?.match(/[\p{L}\p{N}]{2,}/gu);
  if (!words || !CSS.highlights) return;
  const pattern = new RegExp(words.join("|"), "giu");
  const marks = new Highlight();
  for (const prose of all(".prose")) {
    const texts = document.createTreeWalker(prose, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      for (const found of texts.currentNode.data.matchAll(pattern)) {
        const range = new Range();
        range.setStart(texts.currentNode, found.index);
        range.setEnd(texts.currentNode, found.index + found[0].length);
        marks.add(range);
      }
    }
  }
  CSS.highlights.set("words", marks);
}

function step(by) {
  const stops = all("[data-stop]");
  const current = document.activeElement.closest("[data-stop]") ?? one("[data-stop]:target");
  const firstInSight = stops.find((stop) => stop.getBoundingClientRect().bottom > 60);
  const next = current ? stops[stops.indexOf(current) + by] : firstInSight;
  if (!next) return by < 0 && one("#q")?.focus();
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: next.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = page.dataset.theme = (page.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

async function copy(button) {
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
  } catch {
    return prompt("Copy this command:", button.dataset.copy);
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

const KEYS = {
  "/": () => (one("#q") ? one("#q").select() : location.assign("/#search")),
  "?": () => one("#keys").showModal(),
  j: () => step(1),
  k: () => step(-1),
  n: () => one("a[rel=next]")?.click(),
  p: () => one("a[rel=prev]")?.click(),
  c: () => one("#resume")?.click(),
  t: switchTheme,
};

function actionFor({ key, target }) {
  if (target.matches("input, select")) {
    if (key === "Escape") return () => target.blur();
    return key === "ArrowDown" && target.id === "q" ? KEYS.j : null;
  }
  if (key === "Enter" && target.matches(".message")) {
    const isOpen = Boolean(one("details[open]", target));
    return () => all("details", target).slice(0, 50).forEach((fold) => (fold.open = !isOpen));
  }
  if (target.matches("a[data-stop]")) return { ArrowDown: KEYS.j, ArrowUp: KEYS.k }[key] ?? KEYS[key];
  return KEYS[key];
}

addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

addEventListener("click", ({ target }) => {
  if (target.closest("#theme")) switchTheme();
  else if (target.closest("#help")) KEYS["?"]();
  else if (target.matches("[data-copy]")) copy(target);
});

addEventListener(
  "toggle",
  async ({ target }) => {
    const link = target.open && one(":scope > .opened > a[data-load]", target);
    if (!link) return;
    const fresh = await fetchPart(link.href);
    link.parentNode?.replaceChildren(...(one(".opened", fresh) ?? one("main", fresh) ?? fresh).childNodes);
  },
  true,
);

addEventListener("DOMContentLoaded", () => {
  const form = one("form.finder");
  if (form) {
    let pause;
    form.addEventListener("input", () => {
      clearTimeout(pause);
      pause = setTimeout(submit, 80, form);
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      clearTimeout(pause);
      submit(form).then(() => step(1));
    });
    const narrow = matchMedia("(max-width: 760px)");
    const isUsed = () => all(".fields :is(input:not([type=hidden]), select)").some((field) => field.value);
    (narrow.onchange = () => (one(".filters").open = !narrow.matches || isUsed()))();
  }
  if (location.hash === "#search") one("#q")?.focus();
  markWords();
  if (one("[data-waiting]")) update();
});

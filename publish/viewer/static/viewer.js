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
  // A page that was refused for want of the token has left its address: see locked.js.
  const wanted = JSON.parse(localStorage.wanted ?? "null");
  delete localStorage.wanted;
  const isFront = address.pathname === "/" && !address.search;
  if (isFront && wanted && Date.now() - wanted.time < 600_000 && wanted.url !== address.href) location.replace(wanted.url);
}
let shownQuery = location.search;
let typingIn = null;

async function fetchPart(url) {
  const into = document.createElement("template");
  try {
    const response = await fetch(url, { headers: { "Cly-Partial": "1" } });
    if (response.status === 403) location.reload(); // cly was restarted, and that page says what to do.
    else into.innerHTML = await response.text();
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
    if (selector === "main") land();
  }
  if (one("[data-waiting]")) setTimeout(() => request === newestRequest && update(), 50);
}

// Each change is a step for Back, but all that is typed into one field in a row is one step.
function submit(form, field) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const search = query.size ? `?${query}` : "";
  const isSameStep = search === location.search || field === typingIn;
  history[isSameStep ? "replaceState" : "pushState"](null, "", location.pathname + search);
  typingIn = field.matches("input:not([type=checkbox])") ? field : null;
  shownQuery = location.search;
  return update();
}

// Bring into sight what the address names: a call, a message, or the match of a search in it.
function land() {
  const target = location.hash && document.getElementById(location.hash.slice(1));
  for (let fold = target; fold; fold = fold.parentElement) if (fold.matches("details")) fold.open = true;
  const match = one("mark.best", target || one(".whole") || document.createElement("p"));
  if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") return;
  if (target) target.scrollIntoView();
  if (!match) return;
  // The browser would scroll to the fragment again when the page has loaded.
  const isLow = () => match.getBoundingClientRect().bottom > innerHeight * 0.8;
  const reveal = () => match.scrollIntoView({ block: isLow() ? "center" : "nearest" });
  if (document.readyState === "complete") reveal();
  else addEventListener("load", () => requestAnimationFrame(reveal));
}

function step(by) {
  const stops = all("[data-stop]");
  const current = document.activeElement.closest("[data-stop]") ?? one(":target")?.closest("[data-stop]");
  const inSight = stops.filter((stop) => {
    const { top, bottom } = stop.getBoundingClientRect();
    return bottom > 72 && top < innerHeight;
  });
  // After scrolling, go on from what is on the screen.
  const next = inSight.includes(current) ? stops[stops.indexOf(current) + by] : (inSight[0] ?? stops[0]);
  if (!next) return by < 0 && one("#q") && focusSearch();
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: next.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
}

function focusSearch() {
  if (!one("#q")) return location.assign("/#search");
  scrollTo(0, 0);
  one("#q").focus();
  one("#q").select();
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
  "/": focusSearch,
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

// The server fills in the form and the results from the address.
addEventListener("popstate", () => location.search !== shownQuery && location.reload());

addEventListener("DOMContentLoaded", () => {
  const form = one("form.finder");
  if (form) {
    let pause;
    form.addEventListener("input", ({ target }) => {
      clearTimeout(pause);
      pause = setTimeout(submit, 80, form, target);
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      clearTimeout(pause);
      submit(form, document.activeElement).then(() => step(1));
    });
    const narrow = matchMedia("(max-width: 760px)");
    const isUsed = () => all(".fields :is(input:not([type=hidden]), select)").some((field) => (field.type === "checkbox" ? field.checked : field.value));
    (narrow.onchange = () => (one(".filters").open = !narrow.matches || isUsed()))();
  }
  if (location.hash === "#search") one("#q")?.focus();
  land();
  if (one("[data-waiting]")) update();
});

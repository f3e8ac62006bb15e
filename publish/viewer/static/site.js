// The filter on a static site's first page.
const box = document.querySelector(".query");
const tally = document.querySelector(".tally");
const rows = [...document.querySelectorAll(".cards li")];
const whole = tally.textContent;

function filter() {
  const words = box.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  tally.textContent = words.length ? `${rows.filter((row) => !row.hidden).length} of ${rows.length}` : whole;
}

box.hidden = false;
box.addEventListener("input", filter);
// After Back, the browser puts the words back into the box without an input event.
addEventListener("pageshow", () => setTimeout(filter));

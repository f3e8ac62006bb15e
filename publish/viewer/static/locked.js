// The server never sees the fragment, which names the message. Carry it on.
const onward = document.querySelector("#onward");
if (onward) {
  onward.hash = location.hash || onward.hash;
  onward.addEventListener("click", (event) => {
    event.preventDefault();
    location.replace(onward.href);
  });
} else {
  if (location.hash) document.querySelector("form").setAttribute("action", location.hash);
  // Whichever tab opens the new address goes on to this page: see viewer.js.
  const wanted = new URL(location);
  wanted.searchParams.delete("token");
  localStorage.wanted = JSON.stringify({ url: wanted.href, time: Date.now() });
}

const form = document.querySelector("form");
const { sequences, file, example, send } = form.elements;
const error = document.getElementById("error");

example.addEventListener("click", () => {
  sequences.value = example.dataset.text;
  file.value = "";
});

document.getElementById("read-me").addEventListener("click", (event) => {
  const about = document.getElementById("about");
  about.hidden = !about.hidden;
  event.target.setAttribute("aria-expanded", !about.hidden);
});

// The server checks too, but only after the whole file has been sent.
form.addEventListener("submit", (event) => {
  const input = file.files[0] ?? new Blob([sequences.value]);
  if (input.size > Number(form.dataset.limit)) {
    event.preventDefault();
    error.textContent = form.dataset.tooLarge;
  } else {
    send.textContent = "Working…";
  }
});

window.addEventListener("pageshow", () => {
  send.textContent = "Submit";
  document.getElementById("results")?.scrollIntoView();
});

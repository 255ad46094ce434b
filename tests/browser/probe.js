// What a probe can use, and how its answer leaves the page.
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((it) => it.textContent.trim());
const isMarked = (element) => getComputedStyle(element).outlineStyle === "solid";

function answer(probe) {
  let result = null;
  try {
    result = probe();
  } catch (error) {
    errors.push(String(error));
  }
  const loaded = performance.getEntriesByType("resource").map((it) => it.name);
  const foreign = [...loaded, ...all("[src], link, [href]:not([href^='#'])").map((it) => it.outerHTML)];
  const escape = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const text = JSON.stringify({ result, errors, foreign }).replace(/[<>&\u00a0]/g, escape);
  document.documentElement.textContent = `ANSWER ${text} END`;
}

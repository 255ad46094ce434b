// What a probe can use, and how its answer leaves the page.
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((it) => it.textContent.trim());
const isMarked = (element) => getComputedStyle(element).outlineStyle === "solid";

const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const isInView = (element) => element.getBoundingClientRect().top >= 0 && element.getBoundingClientRect().bottom <= innerHeight;

function enter(selector, value) {
  one(selector).value = value;
  one(selector).dispatchEvent(new Event("input", { bubbles: true }));
}

// Whether all of an element's text lies inside its own box, and inside the window's width.
function showsAllText(element) {
  const range = new Range();
  range.selectNodeContents(element);
  const [text, box] = [range, element].map((it) => it.getBoundingClientRect());
  return text.right <= Math.min(box.right + 2, innerWidth) && text.bottom <= box.bottom + 1;
}

async function answer(probe) {
  let result = null;
  try {
    result = await probe();
  } catch (error) {
    errors.push(String(error));
  }
  const loaded = performance.getEntriesByType("resource").map((it) => it.name);
  const foreign = [...loaded, ...all("[src], link, [href]:not([href^='#'])").map((it) => it.outerHTML)];
  const escape = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const text = JSON.stringify({ result, errors, foreign }).replace(/[<>&\u00a0]/g, escape);
  document.documentElement.textContent = `ANSWER ${text} END`;
}

// Follows a value through the page. One style rule does the marking, however many places name the value.
const followRule = document.head.appendChild(document.createElement("style"));
let followed = null;
let visited = -1;

function follow(value, name) {
  followed = value;
  visited = -1;
  document.body.classList.toggle("following", value !== null);
  document.getElementById("hint").hidden = value !== null;
  document.getElementById("following").hidden = value === null;
  document.querySelector("#following b").textContent = name;
  for (const node of document.querySelectorAll("#cfg .holds")) node.classList.remove("holds");
  followRule.textContent = value === null ? "" : `
    var[data-v="${value}"] { background: var(--mark); outline: 1px solid #b89b00; }
    .following .bars i[data-v="${value}"] { opacity: 1; background: var(--mark); outline: 1px solid black; }
    .following ol.log > li[data-in~="${value}"] { display: list-item; }`;
  for (const mention of document.querySelectorAll(`.block [data-v="${value}"]`)) {
    document.getElementById(mention.closest(".block").id.replace("b", "n")).classList.add("holds");
  }
}

function showNext() {
  const mentions = document.querySelectorAll(`.lines var[data-v="${followed}"]`);
  visited = (visited + 1) % mentions.length;
  mentions[visited]?.scrollIntoView({ block: "center" });
}

document.addEventListener("click", (event) => {
  const mention = event.target.closest("[data-v]");
  if (mention) {
    // A click on a value must not also open or close the decision that names it.
    event.preventDefault();
    follow(mention.dataset.v === followed ? null : mention.dataset.v, mention.textContent.split("#")[0]);
  } else if (event.target.id === "next") {
    showNext();
  } else if (event.target.id === "stop" || event.target.closest("#parting a")) {
    follow(null, "");
  }
});
document.addEventListener("keydown", (event) => event.key === "Escape" && follow(null, ""));

// A line or a bar that is cut short shows in full when pointed at.
document.addEventListener("mouseover", (event) => {
  const cut = event.target.closest(".lines div, .bars i");
  if (cut) cut.title = cut.textContent;
});

const graph = document.getElementById("cfg");
const zoom = document.getElementById("zoom");
zoom.addEventListener("input", () => graph.setAttribute("width", graph.viewBox.baseVal.width * zoom.value));
const entry = document.getElementById("n0").getBoundingClientRect();
graph.parentElement.scrollLeft = entry.left - graph.parentElement.clientWidth / 2;

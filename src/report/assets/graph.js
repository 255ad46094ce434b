// Draws the control-flow graph: all of a small one, and of a large one what is near the visible part.
const [graphEdges, graphNodes] = JSON.parse(document.getElementById("graph-data").textContent);
const graph = document.getElementById("cfg");
const canvas = graph.parentElement;
const zoom = document.getElementById("zoom");
const isLargeGraph = graphNodes.length > 600;
let heldBlocks = new Set();
let drawnAt = [0, 0];

function drawGraph() {
  drawnAt = [canvas.scrollLeft, canvas.scrollTop];
  const [x, y] = drawnAt.map((it) => it / zoom.value);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((it) => it / zoom.value);
  const isNear = ([[left, top, right, bottom]]) =>
    !isLargeGraph || (right > x - 200 && left < x + width + 200 && bottom > y - 200 && top < y + height + 200);
  graph.lastElementChild.innerHTML = [...graphEdges, ...graphNodes].filter(isNear).map(([, svg]) => svg).join("");
  outlineBlocks(heldBlocks);
}

function outlineBlocks(blocks) {
  heldBlocks = blocks;
  for (const node of graph.querySelectorAll("a")) node.classList.toggle("holds", blocks.has(Number(node.id.slice(1))));
}

function centreOnBlock(block) {
  const [[left, top]] = graphNodes[block];
  canvas.scrollTo(left * zoom.value - canvas.clientWidth / 2, top * zoom.value - canvas.clientHeight / 2);
  drawGraph();
}

// Drawing again would take the mark and the focus from a node, so it waits until the view has moved far enough.
canvas.addEventListener("scroll", () => {
  const at = [canvas.scrollLeft, canvas.scrollTop];
  if (isLargeGraph && at.some((it, axis) => Math.abs(it - drawnAt[axis]) > 150 * zoom.value)) drawGraph();
});
zoom.addEventListener("input", () => {
  graph.setAttribute("width", graph.viewBox.baseVal.width * zoom.value);
  drawGraph();
});
addEventListener("resize", () => isLargeGraph && drawGraph());
centreOnBlock(0);

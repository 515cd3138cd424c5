// The collapsible tree. It is a flat list, as browsers limit how deep elements may nest.
"use strict";
const FIRST_ROWS = 30;
const CROWDED = 500;
const MAX_INDENT = 24;
const trees = JSON.parse(document.getElementById("boxes").textContent);
const [list, picker, search, matches] =
  ["outline", "picker", "search", "matches"].map((id) => document.getElementById(id));
let boxes = [];

function add(parent, tag, text, className = "") {
  const element = parent.appendChild(document.createElement(tag));
  return Object.assign(element, { textContent: text, className });
}

function gradient(shares) {
  let at = 0;
  const stops = shares.map(([colour, share]) => `${colour} ${at}% ${(at += share * 100)}%`);
  return `linear-gradient(to right, ${stops.join()}, #dfe4ea ${at}%)`;
}

function makeRow(box) {
  const row = Object.assign(document.createElement("div"), { className: "row", tabIndex: -1, box });
  row.setAttribute("role", "treeitem");
  row.setAttribute("aria-level", box.depth + 1);
  row.style.paddingLeft = `${6 + 20 * Math.min(box.depth, MAX_INDENT)}px`;
  if (box.depth > MAX_INDENT) add(row, "small", `depth ${box.depth}`);
  add(row, "span", box.condition || "all rows");
  if (box.kind === "leaf") add(row, "b", box.title).style.background = `${box.colour}33`;
  if (box.kind === "link") add(row, "small", box.title);
  if (box.kind === "cut") add(row, "small", "(more below, not in this page)");
  add(row, "small", box.support);
  const bar = add(row, "span", "", "shares");
  if (box.shares.length) bar.style.background = gradient(box.shares);
  add(row, "small", `node ${box.node}`, "node");
  return row;
}

// A row is made when it is first seen. Parents come first, so one pass settles every row.
function draw() {
  let previous = null;
  for (const box of boxes) {
    box.seen = !box.parent || (box.parent.seen && box.parent.open);
    if (box.seen && !box.row) {
      box.row = makeRow(box);
      if (previous) previous.after(box.row);
      else list.append(box.row);
    }
    if (!box.row) continue;
    previous = box.row;
    box.row.hidden = !box.seen;
    box.row.classList.toggle("found", Boolean(box.found));
    if (box.kind === "test") box.row.setAttribute("aria-expanded", box.open);
  }
  // With many rows, the browser lays out only those in view.
  list.classList.toggle("crowded", boxes.filter((box) => box.seen).length > CROWDED);
}

function openTo(depth) {
  for (const box of boxes) box.open = box.depth < depth;
  draw();
}

function load() {
  const path = [];
  boxes = trees[picker.value].map(([node, depth, condition, kind, title, support, colour, shares]) =>
    (path[depth] = { node, depth, condition, kind, title, support, colour, shares, parent: path[depth - 1] }));
  list.replaceChildren();
  const depths = boxes.map((box) => box.depth).sort((a, b) => a - b);
  openTo(Math.max(1, (depths[FIRST_ROWS] ?? Infinity) - 1));
  boxes[0].row.tabIndex = 0;
  find();
}

function find() {
  const wanted = search.value.trim().toLowerCase();
  for (const box of boxes) {
    const words = `${box.condition} ${box.kind === "leaf" ? box.title : ""}`.toLowerCase();
    box.found = wanted !== "" && (words.includes(wanted) || wanted === `node ${box.node}`);
    if (wanted) box.open = false;
  }
  const found = boxes.filter((box) => box.found);
  for (const box of found) {
    for (let above = box.parent; above && !above.open; above = above.parent) above.open = true;
  }
  boxes[0].open = true;
  matches.textContent = wanted ? `${found.length} found` : "";
  draw();
  if (found.length) list.scrollTop += found[0].row.getBoundingClientRect().top - list.getBoundingClientRect().top - 100;
}

function setOpen(box, open) {
  box.open = open;
  draw();
}

function step(box, by) {
  const seen = boxes.filter((other) => other.seen);
  seen[seen.indexOf(box) + by]?.row.focus();
}

const KEYS = {
  ArrowDown: (box) => step(box, 1),
  ArrowUp: (box) => step(box, -1),
  ArrowRight: (box) => setOpen(box, true),
  ArrowLeft: (box) => (box.kind === "test" && box.open ? setOpen(box, false) : box.parent?.row.focus()),
  Enter: (box) => setOpen(box, !box.open),
};

list.addEventListener("click", (event) => {
  const box = event.target.closest(".row")?.box;
  if (box) setOpen(box, !box.open);
});
list.addEventListener("keydown", (event) => {
  if (!event.target.box || !(event.key in KEYS)) return;
  event.preventDefault();
  KEYS[event.key](event.target.box);
});
document.getElementById("expand").addEventListener("click", () => openTo(Infinity));
document.getElementById("collapse").addEventListener("click", () => openTo(1));
picker.addEventListener("change", load);
search.addEventListener("input", find);
load();

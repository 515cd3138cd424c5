// The collapsible trees. Each is a flat list, as browsers limit how deep elements may nest.
"use strict";
const FIELDS = ["node", "depth", "kind", "condition", "title", "support", "leading", "shares", "bounds"];
const FIRST_ROWS = 30;
const CROWDED = 500;
const MAX_OPENED = 100; // Of more matches, only the current one is opened.
const listing = JSON.parse(document.getElementById("boxes").textContent);
const [list, picker, classPicker, search, stepper, counter, ruleLine] =
  ["outline", "picker", "class", "search", "stepper", "matches", "rule"].map((id) => document.getElementById(id));
const trees = listing.trees.map(parseTree);
let boxes = []; // of the tree in view
let matches = []; // in every tree
let current = null;

function parseTree(rows, tree) {
  const path = [];
  return rows.map((row) => {
    const box = Object.fromEntries(FIELDS.map((name, index) => [name, row[index]]));
    return (path[box.depth] = Object.assign(box, { tree, parent: path[box.depth - 1], kept: true }));
  });
}

function colour(number) {
  return number === null ? listing.neutral : listing.palette[number % listing.palette.length];
}

function add(parent, tag, text, className = "") {
  const element = parent.appendChild(document.createElement(tag));
  return Object.assign(element, { textContent: text, className });
}

function gradient(shares) {
  let at = 0;
  const stops = shares.map(([number, share]) => `${colour(number)} ${at}% ${(at += share * 100)}%`);
  return `linear-gradient(to right, ${stops.join()}, var(--line) ${at}%)`;
}

// A leaf's answer, or the class that most rows at a split have.
function outcome(box) {
  if (box.kind === "leaf" || box.kind === "link") return box.title;
  const share = box.shares.find(([number]) => number === box.leading);
  return share ? `${Math.floor(100 * share[1])}% ${listing.classes[box.leading]}` : "";
}

function makeRow(box) {
  const row = Object.assign(document.createElement("div"), { className: "row", tabIndex: -1, box });
  row.setAttribute("role", "treeitem");
  row.setAttribute("aria-level", box.depth + 1);
  row.style.setProperty("--depth", box.depth);
  row.style.setProperty("--colour", colour(box.leading));
  const words = add(row, "span", `${box.condition || "all rows"} `, "words");
  if (outcome(box)) add(words, box.kind === "leaf" ? "b" : "i", outcome(box));
  add(words, "small", box.kind === "cut" ? `${box.support} (more below, not in this page)` : box.support);
  const bar = add(row, "span", "", "shares");
  if (box.shares.length) bar.style.background = gradient(box.shares);
  add(row, "small", `node ${box.node}`, "node");
  return row;
}

// A row is made when it is first seen. Parents come first, so one pass settles every row.
function draw() {
  let previous = null;
  for (const box of boxes) {
    box.seen = !box.parent || (box.kept && box.parent.seen && box.parent.open);
    if (box.seen && !box.row) {
      box.row = makeRow(box);
      if (previous) previous.after(box.row);
      else list.append(box.row);
    }
    if (!box.row) continue;
    previous = box.row;
    box.row.hidden = !box.seen;
    box.row.classList.toggle("found", Boolean(box.found));
    box.row.setAttribute("aria-selected", box === current);
    box.row.tabIndex = box === current || !box.parent ? 0 : -1;
    if (box.kind === "test") box.row.setAttribute("aria-expanded", Boolean(box.open));
  }
  // With many rows, the browser lays out only those in view.
  list.classList.toggle("crowded", boxes.filter((box) => box.seen).length > CROWDED);
  ruleLine.textContent = current ? rule(current) : "";
}

// The conditions on the way to a box, without any that another on the same feature implies.
function rule(box) {
  let path = [];
  for (let step = box; step.parent; step = step.parent) {
    if (!path.some((later) => implies(later, step))) path = [step, ...path.filter((later) => !implies(step, later))];
  }
  const conditions = path.map(({ condition }) => (condition.includes(" or ") ? `(${condition})` : condition));
  const result = box.kind === "leaf" ? listing.result + box.title : outcome(box) || "…";
  const start = path.length ? `if ${conditions.join(" and ")} then` : "always";
  return `${start} ${result}${box.support ? ` (${box.support})` : ""}`;
}

function implies({ bounds: one }, { bounds: other }) {
  if (!one || !other || one[0] !== other[0]) return false;
  return (one[1] ?? -Infinity) >= (other[1] ?? -Infinity) && (one[2] ?? Infinity) <= (other[2] ?? Infinity);
}

function openTo(depth) {
  for (const box of boxes) box.open = box.depth < depth;
}

function openAbove(box) {
  for (let above = box.parent; above; above = above.parent) above.open = true;
}

function load(tree) {
  for (const box of boxes) box.row = null;
  list.replaceChildren();
  boxes = trees[(picker.value = tree)];
  const depths = boxes.map((box) => box.depth).sort((a, b) => a - b);
  const found = boxes.filter((box) => box.found);
  openTo(found.length && found.length <= MAX_OPENED ? 1 : Math.max(1, (depths[FIRST_ROWS] ?? Infinity) - 1));
  if (found.length <= MAX_OPENED) found.forEach(openAbove);
}

// A class keeps only the paths to its leaves. The words are then looked for among those.
function find() {
  const wanted = search.value.trim().toLowerCase();
  const chosen = classPicker.value === "" ? null : Number(classPicker.value);
  const all = trees.flat();
  for (const box of all) box.kept = chosen === null || (box.kind !== "test" && box.leading === chosen);
  for (const box of [...all].reverse()) if (box.kept && box.parent) box.parent.kept = true;
  for (const box of all) {
    const words = `${box.condition} ${box.kind === "leaf" ? box.title : ""}`.toLowerCase();
    const hasWords = words.includes(wanted) || wanted === `node ${box.node}`;
    box.found = box.kept && (wanted ? hasWords : chosen !== null && box.kind !== "test");
  }
  matches = all.filter((box) => box.found);
  const first = matches.find((box) => box.tree >= picker.value) ?? matches[0];
  load(first?.tree ?? picker.value);
  stepper.hidden = matches.length < 2;
  counter.textContent = wanted || chosen !== null ? "none found" : "";
  current = null;
  if (first) goTo(first);
  else draw();
}

function goTo(box) {
  if (trees[box.tree] !== boxes) load(box.tree);
  openAbove((current = box));
  draw();
  const count = new Set(matches.map((match) => match.tree)).size;
  counter.textContent = `${matches.indexOf(box) + 1} of ${matches.length}${count > 1 ? ` in ${count} trees` : ""}`;
  list.scrollTop += box.row.getBoundingClientRect().top - list.getBoundingClientRect().top - 100;
}

// From any box, to the next match in the order of the trees.
function stepMatch(by) {
  if (!matches.length) return;
  const all = trees.flat();
  let index = all.indexOf(current ?? boxes[0]);
  do index = (index + by + all.length) % all.length;
  while (!all[index].found);
  goTo(all[index]);
}

function choose(box, open = box?.open) {
  if (!box) return;
  current = Object.assign(box, { open });
  draw();
  box.row.focus();
}

function stepRow(box, by) {
  const seen = boxes.filter((other) => other.seen);
  choose(seen[seen.indexOf(box) + by]);
}

const KEYS = {
  ArrowDown: (box) => stepRow(box, 1),
  ArrowUp: (box) => stepRow(box, -1),
  ArrowRight: (box) => choose(box, true),
  ArrowLeft: (box) => (box.kind === "test" && box.open ? choose(box, false) : choose(box.parent)),
  Enter: (box) => choose(box, !box.open),
  n: () => (stepMatch(1), choose(current)),
  p: () => (stepMatch(-1), choose(current)),
};
const BUTTONS = {
  expand: () => (openTo(Infinity), draw()),
  collapse: () => (openTo(1), draw()),
  next: () => stepMatch(1),
  previous: () => stepMatch(-1),
};

list.addEventListener("click", (event) => {
  const box = event.target.closest(".row")?.box;
  choose(box, !box?.open);
});
list.addEventListener("keydown", (event) => {
  if (!event.target.box || !(event.key in KEYS) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key](event.target.box);
});
for (const [id, action] of Object.entries(BUTTONS)) document.getElementById(id).addEventListener("click", action);
picker.addEventListener("change", () => {
  current = null;
  load(picker.value);
  draw();
});
classPicker.addEventListener("change", find);
search.addEventListener("input", find);
search.addEventListener("keydown", (event) => event.key === "Enter" && stepMatch(event.shiftKey ? -1 : 1));
find();

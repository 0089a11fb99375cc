// Fit each slide. This runs in the browser, because only it knows the fonts of the room's computer.

// Sizes of prose on a slide 720 high. Code and tables are four fifths of it.
const SIZES = [32, 30, 28, 27, 26, 25];
// Plain prose is split before it gets this small. Numbered steps are better kept together.
const CROWDED = 27;
// What it costs to start a slide with such an element, in pixels of imbalance between the slides.
const BONDS = { ".math, .tied": 2000, "ol, ul.joined": 600, ".joined": 250 };

const shown = (body) => [...body.querySelectorAll(":scope > :not(.notes, .step)")];
const bottom = (node) => node.offsetTop + node.offsetHeight;

function shrinkToFit(body) {
  const isProse = !body.querySelector("img, pre, table, ol") && shown(body).length > 1;
  return SIZES.filter((size) => !isProse || size > CROWDED).some((size) => {
    body.style.fontSize = `${size}px`;
    body.classList.toggle("smallest", size === SIZES.at(-1));
    return body.scrollHeight <= body.clientHeight && body.scrollWidth <= body.clientWidth;
  });
}

/** The element that should start the next slide, if there is a choice. */
function bestCut(body) {
  const nodes = shown(body);
  const total = Math.max(...nodes.map(bottom));
  const target = total / Math.max(2, Math.ceil(total / body.clientHeight));
  const cost = (node) => {
    const above = Math.max(...nodes.slice(0, nodes.indexOf(node)).map(bottom));
    const bond = Object.entries(BONDS).find(([selector]) => node.matches(selector))?.[1] ?? 0;
    const stranded = Math.min(above, total - above) < 130 ? 600 : 0; // A line or two would be left alone.
    return Math.abs(above - target) + bond + stranded + (above > body.clientHeight ? 1e4 : 0);
  };
  return nodes.slice(1).sort((a, b) => cost(a) - cost(b))[0];
}

/** Move `first` and all that follows to a new slide under the same heading. */
function continueFrom(first, slide) {
  const next = slide.cloneNode(false);
  const body = first.parentNode.cloneNode(false);
  const nodes = [...first.parentNode.children];
  body.append(...nodes.slice(nodes.indexOf(first)));
  next.append(slide.querySelector("header").cloneNode(true), body);
  slide.after(next);
  return next;
}

/** Make each step appear with whatever follows it, and the first be there from the start. */
function numberSteps(body) {
  let step = -1;
  shown(body).forEach((node, number) => {
    if (number > 0 && node.matches(".fragment, .step + *")) step += 1;
    node.classList.toggle("fragment", step >= 0);
    if (step >= 0) node.dataset.fragmentIndex = step;
  });
}

function layOut(slide) {
  const body = slide.querySelector(".body");
  let cut;
  while (!shrinkToFit(body) && (cut = bestCut(body))) layOut(continueFrom(cut, slide));
  numberSteps(body);
}

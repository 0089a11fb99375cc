// Typeset the maths, lay the slides out, and only then start reveal.js, which hides them.

function typeset() {
  for (const node of document.querySelectorAll(".math")) {
    const display = node.classList.contains("block");
    node.replaceChildren(MathJax.tex2svg(node.textContent, { display }));
    // A browser would let a comma after a formula start the next line.
    const stop = node.nextSibling?.nodeValue?.match(/^[.,;:?)]+/)?.[0];
    if (stop) {
      node.append(stop);
      node.nextSibling.deleteData(0, stop.length);
    }
  }
  MathJax.startup.document.updateDocument();
  // The speaker's window lacks the style that hides this copy, which is for screen readers.
  document.querySelectorAll(".notes mjx-assistive-mml").forEach((node) => node.remove());
}

window.MathJax = {
  tex: { packages: { "[-]": ["noundefined", "noerrors"] } },
  options: { enableMenu: false },
  startup: { typeset: false },
};

addEventListener("load", async () => {
  await MathJax.startup.promise;
  typeset();
  document.querySelectorAll("section > section").forEach(layOut);
  Reveal.initialize({
    width: 1280,
    height: 720,
    margin: 0,
    maxScale: 4,
    center: false,
    controls: false,
    hash: true,
    navigationMode: "linear",
    slideNumber: "c/t",
    transition: "none",
    scrollActivationWidth: null,
    pdfSeparateFragments: false,
    plugins: [RevealNotes],
  });
});

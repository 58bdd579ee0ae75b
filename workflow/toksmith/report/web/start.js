// Open the page at what its address asks for.

async function follow(anew) {
  await drawViews(anew);
  scrollToSection();
}

async function start() {
  history.scrollRestoration = "manual"; // The sections do not exist yet when a browser would restore it.
  await loadData();
  for (const section of [startVerdict, startTrying, startFigures, startVocabulary, showMix, showProvenance]) section();
  for (const section of document.querySelectorAll("section:not([hidden])")) {
    byId("contents").append(link(section.dataset.title, section.id));
  }
  await follow(false);

  addEventListener("popstate", () => follow(false));
  addEventListener("pageshow", (event) => event.persisted && drawViews(true));
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width) drawViews(true); // A phone's height changes as it scrolls.
    width = innerWidth;
  });
  document.body.dataset.ready = "";
}

start();

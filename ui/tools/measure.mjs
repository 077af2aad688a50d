// For bench/suites/serve.py: node measure.mjs PROGRAM TRACE prints, as JSON, what someone at the page waits for.
import { launchBrowser, startServer } from "../test/browser.mjs";

const [program, trace] = process.argv.slice(2);
const browser = await launchBrowser();

/** A browser that has just started, or opened a tab, keeps two cores busy for a while. */
const SETTLING_MS = 1500;

/** In the page: for each selector, the time of day at the end of the first frame that has it. */
function watchFor(selectors) {
  const drawn = (selector) =>
    new Promise((resolve) => {
      const look = () => {
        if (document.querySelector(selector)) setTimeout(() => resolve(Date.now()));
        else requestAnimationFrame(look);
      };
      requestAnimationFrame(look);
    });
  window.drawnAt = (async () => {
    const times = [];
    for (const selector of selectors) times.push(await drawn(selector));
    return times;
  })();
}

/** Milliseconds from the end of the load until each selector is drawn, in a browser that is open already. */
async function open(fragment, selectors) {
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  await page.addInitScript(watchFor, selectors);
  await page.waitForTimeout(SETTLING_MS);
  const server = await startServer(program, trace);
  await page.goto(server.url + fragment);
  const times = await page.evaluate(() => window.drawnAt);
  return { page, server, times: times.map((time) => time - performance.timeOrigin - server.loadedAt) };
}

/** The median time between frames while `step` runs once a frame. */
function frameTime(page, step) {
  return page.evaluate(async (kind) => {
    const canvas = document.querySelector("canvas[aria-label=Tracks]");
    const gaps = [];
    for (let i = 0, last = performance.now(); i < 120; i++) {
      if (kind === "scroll") document.querySelector(".scroller").scrollBy(0, 90);
      else canvas.dispatchEvent(new WheelEvent("wheel", { ctrlKey: true, deltaY: -4, clientX: 600, clientY: 400 }));
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps.sort((a, b) => a - b)[gaps.length / 2];
  }, step);
}

const timeline = await open("#timeline", ["canvas[aria-busy=false]"]);
const scroll = await frameTime(timeline.page, "scroll");
const zoom = await frameTime(timeline.page, "zoom");
await timeline.page.close();
timeline.server.stop();
const overview = await open("#overview", [".bar", "main:not(:has(.spinner)) .overview"]);
overview.server.stop();
await browser.close();
const [chart, charts] = overview.times;
console.log(JSON.stringify({ timeline: timeline.times[0], chart, charts, scroll, zoom }));

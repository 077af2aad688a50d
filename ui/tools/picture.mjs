// Takes the manual's picture. From the project's root: node ui/tools/picture.mjs
import { launchBrowser, startServer } from "../test/browser.mjs";

const server = await startServer(process.env.TRACELITH ?? "build/tracelith", "examples/training");
const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1360, height: 1000 }, deviceScaleFactor: 1.5 });
const response = await fetch(new URL("/api/query", server.url), {
  method: "POST",
  headers: { Authorization: `Bearer ${new URL(server.url).searchParams.get("token")}` },
  body: "SELECT slice_id FROM gpu_kernel WHERE is_comm AND rank = 0 ORDER BY ts LIMIT 1",
});
const [[kernel]] = (await response.json()).rows;
await page.goto(`${server.url}#timeline?from=0&to=50000000&select=slice:${kernel}`);
await page.getByText("Launched by").waitFor();
await page.locator("canvas[aria-busy=false]").waitFor();
await page.screenshot({ path: "docs/images/timeline.png" });
await browser.close();
server.stop();

// Takes the README's picture. Usage: node tests/browser/screenshot.js playground.html

import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./launch.js";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1400, height: 960 } });
await page.goto(`${pathToFileURL(process.argv[2])}#scenario=gc-pause`);
await page.locator("#rates[data-of]").waitFor();
await page.screenshot({
  path: fileURLToPath(new URL("../../book/src/playground.png", import.meta.url)),
});
await browser.close();

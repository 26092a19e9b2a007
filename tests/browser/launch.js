import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export const launch = () =>
  chromium.launch({
    executablePath:
      process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim(),
    args: process.getuid() === 0 ? ["--no-sandbox"] : [],
  });

// Perfetto's own trace processor, as the WebAssembly build that its UI uses, imports each trace.
// PERFETTO_ENGINE names the folder with engine_bundle.js and trace_processor*.wasm.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { HOSTILE, HOSTILE_FAULT, RUNS, nameOf, newPage, records, replay } from "./support.js";

const folder = process.env.PERFETTO_ENGINE;
const server = createServer((request, response) => {
  const name = readdirSync(folder).find((it) => request.url === `/${it}`);
  const type = name?.endsWith(".wasm") ? "application/wasm" : name ? "text/javascript" : "text/html";
  response.writeHead(200, { "content-type": type }).end(name ? readFileSync(join(folder, name)) : "");
}).listen(0, "127.0.0.1");
await once(server, "listening");
after(() => server.close().closeAllConnections());
const page = await newPage();
await page.goto(`http://127.0.0.1:${server.address().port}/`);

// Just enough of Protocol Buffers for trace_processor.proto's TraceProcessorRpcStream.
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(value >> 7)]);
const number = (field, value) => Buffer.from([...varint(field * 8), ...varint(value)]);
const nested = (field, ...parts) => {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(body.length)]), body]);
};
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const request = (sequence, method, ...args) => nested(1, number(1, sequence), number(2, method), ...args);

/** Imports a trace in a new engine, and gives the JSON that one SQL expression comes to. */
async function ask(trace, expression) {
  // The marks are joined in SQL, since the reply may quote the query.
  const sql = `select '[' || '[[' || (${expression}) || ']]' || ']!' as answer`;
  const requests = [
    request(1, APPEND, nested(101, Buffer.from(trace))),
    request(2, FINALIZE),
    request(3, QUERY, nested(103, nested(1, Buffer.from(sql)))),
  ];
  const reply = await page.evaluate(async (encoded) => {
    const worker = new Worker("engine_bundle.js");
    const { port1, port2 } = new MessageChannel();
    // The engine has no way to say that it is ready, so it is asked for its status until it answers.
    worker.onerror = (error) => error.preventDefault();
    worker.postMessage(port2, [port2]);
    const asking = setInterval(() => port1.postMessage(Uint8Array.of(10, 2, 16, 10)), 200);
    await new Promise((resolve) => (port1.onmessage = resolve));
    clearInterval(asking);
    port1.postMessage(Uint8Array.from(atob(encoded), (char) => char.charCodeAt(0)));
    const decoder = new TextDecoder();
    let text = "";
    await new Promise((resolve) => {
      setTimeout(resolve, 60_000);
      port1.onmessage = ({ data }) => {
        text += decoder.decode(data, { stream: true });
        if (text.includes("]]]!")) resolve();
      };
    });
    worker.terminate();
    return text;
  }, Buffer.concat(requests).toString("base64"));
  const answer = reply.match(/\[\[\[(.*)\]\]\]!/s);
  assert(answer, reply);
  return JSON.parse(answer[1]);
}

const SUMMARY = `json_object(
  'problems', (select group_concat(name) from stats where value > 0 and severity != 'info'),
  'slices', (select count(*) from slice),
  'nested', (select count(*) from slice where depth > 0),
  'counters', (select count(*) from counter),
  'flows', (select count(*) from flow
    join slice sending on sending.id = slice_out join slice ending on ending.id = slice_in
    where sending.name like 'sends %' and ending.name not like 'sends %'),
  'faults', (select group_concat(name) from slice where category = 'faults'))`;

for (const run of RUNS) {
  test(`Perfetto imports ${nameOf(run)}`, async () => {
    const trace = replay(run, "perfetto");
    const { faults, ...found } = await ask(trace, SUMMARY);
    const all = records(run);
    const of = (...types) => all.filter(({ type }) => types.includes(type));
    const sent = new Set(of("sent").map(({ message }) => message));
    assert.deepEqual(found, {
      problems: null,
      slices: JSON.parse(trace).traceEvents.filter(({ ph }) => ph === "X").length,
      nested: 0,
      counters: of("value").length,
      flows: of("received", "lost").filter(({ message }) => sent.has(message)).length,
    });
    assert(run !== HOSTILE || faults.includes(HOSTILE_FAULT), faults);
  });
}

test("the check can fail", async () => {
  const trace = JSON.parse(replay(RUNS[0], "perfetto"));
  const endings = trace.traceEvents.filter(({ ph }) => ph === "f");
  assert(endings.length > 0);
  for (const ending of endings) ending.cat = "another";
  trace.traceEvents.push({ ph: "X", name: "timeless", pid: 1, tid: 1 });
  const { problems, flows } = await ask(JSON.stringify(trace), SUMMARY);
  assert.equal(flows, 0);
  assert.match(problems, /json/);
});

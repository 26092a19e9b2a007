// exercise-ids in JavaScript, with no library: an id is the server, its life and a count.

import { createInterface } from "node:readline";

/** @type {Map<string, {life: number, count: number, isSynced: boolean}>} */
const servers = new Map();

/** @param {Record<string, any>} input */
function actions({ node, event, disk, src, body }) {
  const server = servers.get(node);
  if (event === "start" || !server) {
    const life = (disk.life ?? 0) + 1;
    servers.set(node, { life, count: 0, isSynced: false });
    return [{ save: "life", value: life }, { sync: true }];
  }
  if (event === "synced") {
    server.isSynced = true;
    return [{ note: `begins life ${server.life}` }];
  }
  const answer = server.isSynced
    ? { type: "generate_ok", id: `${node}/${server.life}/${(server.count += 1)}` }
    : { type: "error" };
  return [{ send: src, body: { ...answer, in_reply_to: body.msg_id } }];
}

for await (const line of createInterface({ input: process.stdin }))
  console.log(JSON.stringify({ actions: actions(JSON.parse(line)) }));

// An HTTP server on loopback, worker threads, libuv's pool, a child process and a stack that overflows.
import { execFileSync } from "node:child_process";
import { pbkdf2 } from "node:crypto";
import { once } from "node:events";
import { createServer, get } from "node:http";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
const endless = () => 1 + endless();

if (isMainThread) {
  const server = createServer((request, response) =>
    pbkdf2(request.url, "salt", 20000, 4, "sha256", (_, key) => response.end(key.toString("hex"))),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  for (const path of ["/a", "/b", "/c"]) {
    const [response] = await once(get({ host: "127.0.0.1", port: server.address().port, path, agent: false }), "response");
    console.log(String((await once(response, "data"))[0]));
  }
  server.close();
  const workers = [30, 32].map((workerData) => new Worker(new URL(import.meta.url), { workerData }));
  console.log(await Promise.all(workers.map((worker) => once(worker, "message"))));
  console.log(execFileSync("echo", ["child"], { encoding: "utf8" }));
  process.exitCode = 6;
} else {
  try {
    endless();
  } catch (error) {
    parentPort.postMessage([error.name, fibonacci(workerData)]);
  }
}

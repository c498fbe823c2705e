// Unpacking what parts.py put at the end of the page.
import { byId } from "./dom.js";

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** `compute`, called once for each argument. */
export function remembered(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

async function unpacked(name) {
  // A part is whole once the browser has read past it.
  const whole = () => byId(`part-${name}`)?.nextSibling;
  while (!whole() && document.readyState === "loading") await pause(10);
  if (!whole()) throw new Error("the file is incomplete; ask for it again");
  const packed = atob(byId(`part-${name}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

export const jsonPart = remembered(async (name) => (await unpacked(name)).json());
export const bytesPart = remembered(async (name) => (await unpacked(name)).arrayBuffer());

"use strict";
// Fetches the page's parts again and again, and changes only what differs.

const PAUSES = { now: 700, campaign: 2000 };
const troubles = {};

// Keeps the nodes that are there, so that plots keep their zoom and nothing flickers.
function update(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName || shown.className?.includes("plot") !== fresh.className?.includes("plot")) {
    discard(shown, fresh);
  } else if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
  } else if (fresh.matches(".plot")) {
    shown.dataset.figure = fresh.dataset.figure;
    shown.style.height = fresh.style.height;
  } else {
    for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
      else if (shown.getAttribute(name) !== fresh.getAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    }
    updateChildren(shown, fresh);
  }
}

function updateChildren(shown, fresh) {
  const old = [...shown.childNodes], wanted = [...fresh.childNodes];
  wanted.forEach((node, index) => (index < old.length ? update(old[index], node) : shown.append(node)));
  old.slice(wanted.length).forEach((node) => discard(node));
}

function discard(node, ...replacement) {
  const holder = document.createElement("div");
  node.before(...replacement);
  holder.append(node);
  release(holder);
}

function report(part, trouble) {
  troubles[part] = trouble;
  const worst = Object.values(troubles).find(Boolean), label = document.getElementById("kind");
  const text = worst ? `not live: ${worst} What you see is the last known state.` : "live, read-only";
  if (label.textContent !== text) label.textContent = text;
  label.classList.toggle("poor", Boolean(worst));
  document.body.classList.toggle("stale", Boolean(worst));
}

async function follow(part, pause) {
  const holder = document.querySelector("main").appendChild(document.createElement("div"));
  let tag = "";
  for (;;) {
    const began = performance.now();
    const slow = setTimeout(() => tag && report(part, "the server is slow to answer."), 5000 + 10 * pause);
    try {
      if (!document.hidden) {
        const reply = await fetch(part, { headers: { "If-None-Match": tag } });
        const text = await reply.text();
        if (reply.status === 200) {
          const fresh = Object.assign(document.createElement("template"), { innerHTML: text });
          updateChildren(holder, fresh.content);
          drawWhenSeen(holder);
          tag = reply.headers.get("ETag");
        }
        report(part, reply.status < 400 ? "" : text);
      }
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      report(part, "the server has ended.");
    } finally {
      clearTimeout(slow);
    }
    // A slow answer means a busy machine, which should be asked less often.
    await new Promise((resume) => setTimeout(resume, Math.min(pause + performance.now() - began, 4 * pause)));
  }
}

for (const [part, pause] of Object.entries(PAUSES)) follow(part, pause);

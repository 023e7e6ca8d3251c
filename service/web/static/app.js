// The entry of the dashboard: it shows the view that the address names.

import { call, session } from "./api.js";
import { createPage } from "./create.js";
import { alertBox, code, fill, h, labelled, reporting } from "./dom.js";
import { listPage } from "./list.js";
import { studyPage } from "./study.js";

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");
let leaving = new AbortController();

function open(title, page) {
  leaving.abort();
  leaving = new AbortController();
  document.title = `${title} · emulant`;
  signOut.hidden = !session.token;
  fill(main, page(leaving.signal));
  (main.querySelector("[type=password]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function route() {
  const [path, search] = location.hash.slice(1).split("?");
  const token = new URLSearchParams(search).get("token"); // after the #, it never reaches a server's log
  if (token) {
    session.token = token;
    history.replaceState(null, "", `#${path}`);
  }
  const name = path.match(/^\/studies\/([\w.~-]+)$/)?.[1];
  if (name) open(name, (signal) => studyPage(name, signal));
  else if (path === "/new") open("New study", createPage);
  else open("Studies", listPage);
}

function signInPage(wasRefused) {
  const token = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const problem = fill(alertBox(), wasRefused && "That token is unknown or revoked.");
  const onsubmit = reporting(problem, () => ((session.token = token.value.trim()), route()));
  return h("form.card.narrow", { onsubmit },
    h("h1", null, "Sign in"),
    h("p", null, "This server needs a token. Its admin makes one with:"),
    code("emulant token create"),
    labelled("Token", token),
    problem,
    h("button.primary", null, "Sign in"));
}

session.onRefused = () => {
  const wasRefused = Boolean(session.token);
  session.token = null;
  open("Sign in", () => signInPage(wasRefused));
};
signOut.onclick = () => {
  session.token = null;
  start();
};
addEventListener("hashchange", start);

/** It asks first, since a browser logs each refused request as an error. */
async function start() {
  const hasToken = session.token || location.hash.includes("token=");
  const { token_required: required } = hasToken ? {} : await call("ready").catch(() => ({}));
  if (required) session.onRefused();
  else route();
}

start();

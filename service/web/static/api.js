// Calls the public API. A token lasts as long as the browser's tab.

const TOKEN = "emulant-token";

export const session = {
  get token() {
    return sessionStorage.getItem(TOKEN);
  },
  set token(value) {
    if (value) sessionStorage.setItem(TOKEN, value);
    else sessionStorage.removeItem(TOKEN);
  },
  onRefused: () => {},
};

/** The final response, however long its result takes. A refusal throws, with the problem's `code`. */
export async function request(path, { method = "GET", query = {}, body, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value].flat().map((entry) => [key, entry]));
  const headers = session.token ? { Authorization: `Bearer ${session.token}` } : {};
  const options = { method, headers, signal, body: body instanceof Blob ? body : JSON.stringify(body) };
  const send = (search) =>
    fetch(`${path}?${search}`, options).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server does not answer.");
    });
  let response = await send(new URLSearchParams(pairs));
  while (response.status === 202) response = await send(response.headers.get("Location").split("?")[1]);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  if (response.status === 401) session.onRefused();
  throw Object.assign(new Error(problem.detail), { code: problem.code });
}

export const call = async (path, options) => (await request(path, options)).json();

/** Repeats `work` while the page is visible, less often if it is slow, until `signal` aborts. */
export async function poll(work, signal) {
  for (let first = true; !signal.aborted; first = false) {
    const start = performance.now();
    if (first || !document.hidden) await work();
    await new Promise((resume) => setTimeout(resume, Math.min(1000 + 5 * (performance.now() - start), 10_000)));
  }
}

/** Ask the server. A refusal is thrown with the server's message and any suggestions. */
export async function ask(route, query = {}) {
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`).catch(() => {
    throw new Error("The server does not answer. Is lambert explore still running?");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  throw Object.assign(new Error(body.error ?? `The server answered ${response.status}.`), body);
}

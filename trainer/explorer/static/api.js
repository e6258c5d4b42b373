/** A question as an address holds it. A list is repeated, and what is empty is left out. */
export const encode = (query) => new URLSearchParams(Object.entries(query).flatMap(
  ([name, value]) => [value].flat().filter((own) => own !== null && own !== undefined).map((own) => [name, own])));

export const address = (view, query = {}) => `#${view}?${encode(query)}`.replace(/\?$/, "");

/** Ask the server. A refusal is thrown with the server's message and any suggestions. */
export async function ask(route, query = {}) {
  const response = await fetch(`api/${route}?${encode(query)}`).catch(() => {
    throw new Error("The server does not answer. Is lambert explore still running?");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  throw Object.assign(new Error(body.error ?? `The server answered ${response.status}.`), body);
}

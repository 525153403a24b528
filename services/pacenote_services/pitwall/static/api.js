// Calls to the pit wall's server. A failure is an Error whose message is fit to show.

export const UNREACHABLE = "The pit wall does not answer. Is it still running?";

function sentence(text) {
  return text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
}

export function refusal(status, body) {
  try {
    return new Error(sentence(JSON.parse(body).detail));
  } catch {
    return new Error(`The pit wall failed (${status}). Its log says why.`);
  }
}

export async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

let reading;

export async function get(...parts) {
  const answer = request(parts.map(encodeURIComponent).join("/"));
  reading = Promise.allSettled([reading, answer]).then(() => null);
  return (await answer).json();
}

export function post(path, body) {
  const headers = { "content-type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** `change` is an `Edit` of store.proto. It waits for earlier reads, since it may remove what they ask for. */
export async function edit(change) {
  await reading;
  return post("edits", change);
}

export function control(car, order) {
  return post(`cars/${encodeURIComponent(car)}/control`, order);
}

// Requests to zino-rest. A lost login is announced as the window's event "loggedout".

/** A tag for templates, which encodes each value as one part of a path. */
export const path = (texts, ...parts) => String.raw(texts, ...parts.map(encodeURIComponent));

export function url(route, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().filter((value) => value != null).map((value) => [name, value]));
  return `/v1/${route}${pairs.length ? "?" : ""}${new URLSearchParams(pairs)}`;
}

async function request(method, route, query, body) {
  const headers = { "X-Zino-Request": "1" };
  if (body instanceof Blob) headers["Content-Type"] = "application/octet-stream";
  else if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(url(route, query), { method, headers, body }).catch(() => {
    throw new Error("zino-rest can't be reached.");
  });
  const result = await response.json().catch(() => ({}));
  if (response.ok) return result;
  if (response.status === 401 && route !== "session") dispatchEvent(new Event("loggedout"));
  const error = new Error(result.error?.message ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { code: result.error?.code });
}

export const get = (route, query) => request("GET", route, query);
export const post = (route, body = {}) => request("POST", route, {}, body);
export const put = (route, body, query) => request("PUT", route, query, body);
export const remove = (route, query) => request("DELETE", route, query);

/** For what the page can do without, if a narrowed token is refused it. */
export const getIfAllowed = (route) => get(route).catch((error) => (error.code === "forbidden" ? {} : Promise.reject(error)));

export const fileUrl = (channel, file) => url(path`channels/${channel}/file`, { path: file });

// The HTTP client, and the key that it sends.

import { t } from "./i18n.js";

const KEY_ITEM = "apiKey";

export const storedKey = () => sessionStorage.getItem(KEY_ITEM);
export const storeKey = (key) => (key ? sessionStorage.setItem(KEY_ITEM, key) : sessionStorage.removeItem(KEY_ITEM));

export class ApiError extends Error {
  constructor(status, { code, message }) {
    super(t(code.toLowerCase(), {}, message));
    Object.assign(this, { status, code });
  }
}

// A body that is a string is sent as it is, so that a long number in it is not rounded.
export async function call(path, body, method = body ? "POST" : "GET", moreHeaders = {}) {
  const headers = { "Content-Type": "application/json", ...moreHeaders };
  if (storedKey()) headers.Authorization = `Bearer ${storedKey()}`;
  const address = path.startsWith("v1/") ? path : `console/api/${path}`;
  const sent = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(address, { headers, method, body: sent }).catch(() => {
    throw new Error(t("no_answer"));
  });
  if (response.ok) return response;
  // A proxy answers with a page of its own.
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, error?.code ? error : { code: "http_error", message: `HTTP ${response.status}` });
}

export const api = async (...args) => (await call(...args)).json();

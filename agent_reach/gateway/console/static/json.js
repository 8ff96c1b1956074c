// JSON whose numbers keep their digits. JavaScript would round an id such as 1234567890123456789.

import { call } from "./frame.js";

const parser = (isKept) => (text) =>
  JSON.parse(text, (_, value, context) => (typeof value === "number" && isKept(value, context) ? JSON.rawJSON(context.source) : value));

// For text that is written out again. 1.0 stays 1.0, which is no integer to an agent in Python.
export const parseVerbatim = parser((value, { source }) => String(value) !== source);

const parseAnswer = parser((value) => Math.abs(value) > Number.MAX_SAFE_INTEGER);
export const api = async (...args) => parseAnswer(await (await call(...args)).text());

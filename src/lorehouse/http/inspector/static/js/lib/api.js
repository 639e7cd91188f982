// The native API, and the key or token that this page calls it with.

const STORED = "lorehouse.key";

class ApiError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const key = {
  get: () => sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED),
  set(value, { lasting }) {
    key.clear();
    (lasting ? localStorage : sessionStorage).setItem(STORED, value);
  },
  clear() {
    sessionStorage.removeItem(STORED);
    localStorage.removeItem(STORED);
  },
};

/** Run an operation. Only the store's owner can name a `workspace` to run it in. */
export async function run(operation, body = {}, workspace = undefined) {
  try {
    const headers = workspace ? { "Lorehouse-Workspace": encodeURIComponent(workspace) } : {};
    return await post(`api/v1/${operation}`, key.get(), body, headers);
  } catch (error) {
    if (error.code === "unauthenticated")
      dispatchEvent(new CustomEvent("refused", { detail: error }));
    throw error;
  }
}

export const redeem = async (code) => (await post("inspector/sign-in", code)).key;
export const checkToken = (token) => post("api/v1/whoami", token);

async function post(path, bearer, body = {}, headers = {}) {
  if (!/^[!-~]+$/.test(bearer ?? "")) throw new ApiError("unauthenticated", "that is not a token");
  // The prefix keeps a person's searches out of the chart of the agents' recalls.
  const trace = `inspector-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(16)}`;
  const request = {
    method: "POST",
    headers: {
      Authorization: `Bearer ${bearer}`,
      "Content-Type": "application/json",
      "X-Trace-Id": trace,
      ...headers,
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(120_000),
  };
  let response, text;
  try {
    response = await fetch(path, request);
    text = await response.text();
  } catch {
    throw new ApiError("unreachable", `nothing answers at ${location.host}`);
  }
  const json = response.headers.get("Content-Type")?.includes("json");
  const answer = json && JSON.parse(text);
  // A proxy's own error may be JSON too, but lacks a code and a message.
  if (!json || !(response.ok || (answer?.code && answer.error))) {
    throw new ApiError("unreachable", `something other than Lorehouse answered ${response.status}`);
  }
  if (!response.ok) throw new ApiError(answer.code, answer.error);
  for (const detail of JSON.parse(response.headers.get("Lorehouse-Warnings") ?? "[]")) {
    dispatchEvent(new CustomEvent("warned", { detail }));
  }
  return answer;
}

// Views that stand in for the one that was asked for.

import { link } from "../address.js";
import { button, el } from "../dom.js";
import { heading } from "../parts/layout.js";

const message = (title, ...contents) => ({ title, body: el("div.card.message", heading(title), contents) });

export function missingView(noun, ...explanation) {
  return message(
    `No such ${noun}`,
    el("p", explanation),
    el("p", "Try the search, or go to the ", link({}, "home page"), "."),
  );
}

export function failureView(error, retry) {
  return message(
    "This could not be loaded",
    el("p", { role: "alert" }, error.message),
    el("p", button("", "Try again", () => retry())),
  );
}

export function signInView(source, retry) {
  const wasRefused = source.hasToken();
  source.signOut();
  const token = el("input", {
    type: "password",
    name: "token",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  function onsubmit(event) {
    event.preventDefault();
    source.signIn(token.value.trim());
    retry();
  }
  const form = el(
    "form.fields",
    { onsubmit },
    el(
      "p.muted",
      "Enter the token that this server was started with. Whoever runs it has the token as ",
      el("code", "REVIEWREC_TOKEN"),
      ".",
    ),
    el("label", "Token", token),
    wasRefused && el("p.failed", { role: "alert" }, "That token was not accepted. Check it and try again."),
    el("div", el("button", "Sign in")),
  );
  return { ...message("Sign in", form), locked: true };
}

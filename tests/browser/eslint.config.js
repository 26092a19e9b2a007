// Run from the top of the repository, so that it covers every script there is.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "out/", "book/html/", "**/node_modules/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "max-len": ["error", { code: 110 }],
    },
  },
  {
    files: ["sim/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      // Titles and names come from users, and must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
      // A page joins the modules by dropping each line that starts with `import`.
      "object-curly-newline": ["error", { ImportDeclaration: "never" }],
    },
  },
  // Tests run in Node, and hand functions to the browser.
  { ignores: ["sim/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    // These are joined into one script, so they share their top-level names. tsc checks those.
    files: ["src/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  { files: ["test/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

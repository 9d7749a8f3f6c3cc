root: true
extends: eslint:recommended
env:
  browser: true
  es2020: true
rules:
  eqeqeq: error
  no-eval: error
  no-implied-eval: error
  no-shadow: error
  no-var: error
  prefer-const: error
  # Names from the target are text, never markup.
  no-restricted-properties: [error, property: innerHTML, property: outerHTML, property: insertAdjacentHTML]
overrides:
  - files: tests/**/*.js
    env:
      node: true

// Patterns are relative to the top of the checkout, where `tests/run lint` runs ESLint.
import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['**/node_modules/', '**/target/', 'static/built/', 'static/trackside.js', 'sdk/js/dist/'] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-var': 'error',
      'object-shorthand': 'error',
      'prefer-const': 'error',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  { ignores: ['static/**'], languageOptions: { globals: globals.nodeBuiltin } },
  // Browser tests hold functions that run in the page.
  { files: ['static/**', 'tests/browser/**'], languageOptions: { globals: globals.browser } },
  // The pages' build scripts run in Node.
  { files: ['pages/**'], languageOptions: { globals: globals.node } },
];

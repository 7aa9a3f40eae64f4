import hooks from 'eslint-plugin-react-hooks';
import typescript from 'typescript-eslint';

export default typescript.config({
  files: ['src/**/*.{ts,tsx}'],
  ignores: ['src/dashboard/hub/schema.d.ts'],
  extends: typescript.configs.recommended,
  plugins: { 'react-hooks': hooks },
  rules: {
    'react-hooks/rules-of-hooks': 'error',
    'react-hooks/exhaustive-deps': 'error',
    'no-control-regex': 'error',
    'no-restricted-syntax': [
      'error',
      {
        selector: 'Program > VariableDeclaration[kind="let"], ExportNamedDeclaration > VariableDeclaration[kind="let"]',
        message: 'State in a module outlives its page and its user. Keep it in a component.',
      },
      { selector: 'JSXAttribute[name.name="dangerouslySetInnerHTML"]', message: 'Text stays text.' },
    ],
  },
});

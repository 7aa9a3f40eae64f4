import typescript from 'typescript-eslint';

export default typescript.config({
  files: ['src/**/*.ts'],
  extends: typescript.configs.recommendedTypeChecked,
  languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
});

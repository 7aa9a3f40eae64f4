import { Icon } from './icon';
import { read, write } from './storage';

const THEME = 'trackside.theme';
const LABEL = 'Switch between light and dark';

const { dataset } = document.documentElement;
dataset.theme = read('localStorage', THEME) ?? 'system';

/** Switching back to the system's theme follows the system again. */
function switchTheme() {
  const opposite = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
  dataset.theme = dataset.theme === opposite ? 'system' : opposite;
  write('localStorage', THEME, dataset.theme);
}

export const ThemeButton = () => (
  <button class="quiet" aria-label={LABEL} title={LABEL} onClick={switchTheme}>
    <Icon name="theme" />
  </button>
);

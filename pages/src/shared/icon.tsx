// Line icons on a grid of 16. Each state has a shape of its own, so that colour is never needed.
const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z';
const PATHS = {
  running: `${RING}M6.75 5.75v4.5L10.25 8z`,
  good: `${RING}M5.25 8.25l2 2l3.5-4.25`,
  bad: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4',
  stopped: `${RING}M3.75 12.25l8.5-8.5`,
  warning: 'M8 2L1.5 13.5h13zM8 6.5v3M8 11.5v.01',
  retry: 'M13.5 8a5.5 5.5 0 1 1-1.9-4.15L13.5 5.5M13.5 2v3.5H10',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  play: 'M5 3v10l8-5z',
  close: 'M4 4l8 8M12 4l-8 8',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3',
  copy: 'M5.5 5.5h8v8h-8zM2.5 10.5v-8h8',
  download: 'M8 2v8.5M4.5 7.25L8 10.5l3.5-3.25M2.5 13.5h11',
  folder: 'M1.75 3.25h4.5l1.5 1.75h6.5v7.75H1.75z',
  file: 'M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5',
  child: 'M4 2.5v7h8.5M10 7l2.5 2.5L10 12',
  theme: `${RING}M8 1.75v12.5M8 5h5M8 8h6M8 11h5`,
  waiting: `${RING}M8 4.5V8l2.25 1.5`,
  muted: 'M4 11.5V7a4 4 0 0 1 8 0v4.5M2.5 11.5h11M6.75 14h2.5M2 2l12 12',
  outward: 'M6.5 3.5h-4v10h10v-4M9.5 2.5h4v4M13.5 2.5L7.5 8.5',
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

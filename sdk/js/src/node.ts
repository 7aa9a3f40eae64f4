import { nodePlatform } from './worker/node-platform.js';
import { platform } from './worker/platform.js';

export * from './index.js';

Object.assign(platform, nodePlatform);

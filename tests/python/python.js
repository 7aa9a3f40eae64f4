// The Python that has the test packages, with the library of this checkout on its path.
import { join } from 'node:path';
import { ROOT } from '../support/folders.js';

export { PYTHON } from '../support/programs.js';

export const HERE = join(ROOT, 'tests/python');
export const PYTHON_ENV = { PYTHONPATH: join(ROOT, 'sdk/python'), PYTHONUNBUFFERED: '1' };

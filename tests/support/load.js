import { until } from './until.js';

/**
 * Does `work` over and over, with the round's number, until it is stopped.
 * @param {(round: number) => Promise<unknown>} work
 */
export function keepDoing(work) {
  let rounds = 0;
  let isWanted = true;
  const ended = (async () => {
    for (; isWanted; rounds += 1) await work(rounds);
  })();
  // `more` and `stop` report a failure.
  ended.catch(() => {});
  return {
    /** @param {number} count waits for so many more rounds */
    more(count) {
      const goal = rounds + count;
      return Promise.race([ended, until(`${count} more rounds`, () => rounds >= goal)]);
    },
    /** @returns {Promise<number>} how many rounds were done */
    async stop() {
      isWanted = false;
      await ended;
      return rounds;
    },
  };
}

// Makes the record of 0.1.0 large. Its tables never change, so this may know them.

/** The run `completed` has the first five events and both log lines. */
const [EVENTS, LINES] = [5, 2];

/**
 * SQL for either database that appends copies of the run `completed`, as `copy-0`, `copy-1` and so on.
 * @param {number} count
 * @returns {string[]}
 */
export function appendCopies(count) {
  const numbers = `WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < ${count})`;
  const [shift, name] = [`head + n * ${EVENTS}`, "'copy-' || n"];
  const from = 'FROM numbers CROSS JOIN meta CROSS JOIN';
  return [
    `INSERT INTO events ${numbers} SELECT ${shift} + pos, head_stamp + 1 + n / 100, recorded_at, ${shift} + 1,
       identity_key, slot, is_news, replace(body, '"completed"', '"' || ${name} || '"'), input
     ${from} events WHERE pos <= ${EVENTS}`,
    `INSERT INTO runs ${numbers} SELECT ${shift} + 1, ${name}, train, state, parent, unlisted, course, lease_ms,
       seen_at, cancel_requested, started_us, ended_at, duration_us, duration_bin, ${shift} + start_pos,
       ${shift} + progress_pos, ${shift} + end_pos, ${shift} + last_pos
     ${from} runs WHERE id = 1`,
    `INSERT INTO run_tags ${numbers} SELECT label, key_length, ${shift} + 1 ${from} run_tags WHERE run_id = 1`,
    `INSERT INTO logs ${numbers} SELECT log_head + n * ${LINES} + id, ${name}, identity_key / 2 + n, recorded_at, body
     ${from} logs WHERE id <= ${LINES}`,
    `UPDATE meta SET head = head + ${count * EVENTS}, head_stamp = head_stamp + 1 + ${count - 1} / 100,
       log_head = log_head + ${count * LINES}`,
  ];
}

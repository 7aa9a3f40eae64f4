import { useLayoutEffect } from 'preact/hooks';
import type { Query, TracksideEvent } from 'trackside';
import { useLatest, usePage } from './page';

/**
 * Reads the live feed. It says when to read the record, which is where the truth is.
 * @param onMissed called when events may have been missed
 */
export function useFeed(query: Query | false, onEvent: (event: TracksideEvent) => void, onMissed: () => void) {
  const { connection, setProblem } = usePage();
  const latest = useLatest({ onEvent, onMissed });
  const text = JSON.stringify(query);
  useLayoutEffect(() => {
    const wanted = JSON.parse(text) as Query | false;
    if (!wanted || connection.refusal) return;
    const subscription = connection.client.subscribe(
      { ...wanted, live: true, output: false },
      {
        onEvent: (event) => latest.current.onEvent(event),
        onNotice: (notice) => {
          connection.heed(notice);
          latest.current.onMissed();
        },
        onError: ({ message }) => setProblem(latest, message),
      },
    );
    return () => {
      subscription.close();
      setProblem(latest);
    };
  }, [text, connection, latest, setProblem]);
}

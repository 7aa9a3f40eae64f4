import { useMemo, useReducer } from 'preact/hooks';

const DRAW_EVERY_MS = 100;

/** Draws the component again at once. */
export function useRedraw() {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  return redraw;
}

/** Draws it again with a coming frame, however often it is asked. A hidden tab has no frames. */
export function useRedrawSoon() {
  const redraw = useRedraw();
  return useMemo(() => {
    let [isPlanned, drawnAt] = [false, -Infinity];
    const draw = () => {
      [isPlanned, drawnAt] = [false, performance.now()];
      redraw();
    };
    return () => {
      if (!isPlanned) setTimeout(() => requestAnimationFrame(draw), drawnAt + DRAW_EVERY_MS - performance.now());
      isPlanned = true;
    };
  }, [redraw]);
}

// One stay on one page. All state is in components beneath this one, and no module holds any, so
// requests, dialogs, messages and data end with their page, and so with their user.
import { type ComponentChildren, createContext } from 'preact';
import { useContext, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useRedraw, useRedrawSoon } from '../../shared/redraw';
import { Api } from '../hub/api';
import type { Connection } from '../hub/connection';

const REPORT_SHOWN_MS = 8000;

type Report = { text: string; tone: 'good' | 'bad' };

interface Page {
  connection: Connection;
  api: Api;
  /** That of the history's entry. */
  memory: Map<string, unknown>;
  /** Says how something that the user asked for went. */
  report: (text: string, tone: Report['tone']) => void;
  /** Says what keeps a part of the page from being read, or that nothing does. */
  setProblem: (part: object, problem?: string) => void;
}

const PageContext = createContext<Page | undefined>(undefined);

export const usePage = () => useContext(PageContext)!;

export function PageScope({
  connection,
  memory,
  children,
}: Pick<Page, 'connection' | 'memory'> & { children: ComponentChildren }) {
  const redraw = useRedraw();
  const [report, setReport] = useState<Report>();
  const [{ stop, problems, tools }] = useState(() => {
    const [stop, problems] = [new AbortController(), new Map<object, string>()];
    const tools: Pick<Page, 'api' | 'report' | 'setProblem'> = {
      api: new Api(connection.token, stop.signal),
      report: (text, tone) => setReport({ text, tone }),
      setProblem(part, problem) {
        if (problems.get(part) === problem) return;
        if (problem) problems.set(part, problem);
        else problems.delete(part);
        redraw();
      },
    };
    return { stop, problems, tools };
  });
  useLayoutEffect(() => () => stop.abort(), [stop]);
  useLayoutEffect(() => {
    const timer = report && setTimeout(() => setReport(undefined), REPORT_SHOWN_MS);
    return () => clearTimeout(timer);
  }, [report]);

  const page = useMemo(() => ({ connection, memory, ...tools }), [connection, memory, tools]);
  // A lost connection has its own banner.
  const [problem] = connection.isUp ? problems.values() : [];
  return (
    <PageContext.Provider value={page}>
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
      {children}
      {report && (
        <p class="toast" role="alert" data-tone={report.tone}>
          {report.text}
        </p>
      )}
    </PageContext.Provider>
  );
}

/** State that Back brings back. */
export function useRemembered<Value>(name: string, initial: Value) {
  const { memory } = usePage();
  const state = useState(() => (memory.has(name) ? (memory.get(name) as Value) : initial));
  memory.set(name, state[0]);
  return state;
}

/** Lets something that lives long call this render's functions. */
export function useLatest<Value>(value: Value) {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

export function useTitle(title: string) {
  useLayoutEffect(() => {
    document.title = `${title} · Trackside`;
  }, [title]);
}

/** The hub's time. While `isMoving`, the component is drawn again as it passes. */
export function useNow(everyMs: number, isMoving: boolean) {
  const redrawSoon = useRedrawSoon();
  useLayoutEffect(() => {
    const timer = isMoving ? setInterval(redrawSoon, everyMs) : undefined;
    return () => clearInterval(timer);
  }, [everyMs, isMoving, redrawSoon]);
  return usePage().connection.now();
}

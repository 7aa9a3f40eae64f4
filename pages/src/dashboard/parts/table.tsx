import { type ComponentChildren, Fragment } from 'preact';
import { useMemo } from 'preact/hooks';
import { count } from '../format';
import type { Maybe } from '../hub/types';
import { useLatest, useRemembered } from '../state/page';

const ROWS_AT_ONCE = 100;
/** `build-2` comes before `build-10`. */
const natural = new Intl.Collator(undefined, { numeric: true });

export const naturalOrder = (a: string, b: string) => natural.compare(a, b);

export interface Column<Item> {
  name: string;
  cell: (item: Item) => ComponentChildren;
  class?: string;
  /** What the column sorts by. Text goes from A first, and numbers from the largest. */
  order?: (item: Item) => Maybe<string | number>;
  /** For a list that the hub sorts. */
  sortLink?: { href: string; isChosen: boolean };
}

interface Props<Item> {
  name: string;
  columns: Array<Column<Item> | false>;
  /** In the order that they have until a column is chosen. */
  items: Item[];
  keyOf?: (item: Item) => string;
  /** Sentences about an item, which go below its row, across all the columns. */
  remarks?: (item: Item) => ComponentChildren;
}

type Sort = { column: string; isDescending: boolean };

function sorted<Item>(items: Item[], order: NonNullable<Column<Item>['order']>, isDescending: boolean) {
  return items.toSorted((one, other) => {
    const [a, b] = [order(one), order(other)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    const difference = typeof a === 'string' ? naturalOrder(a, `${b}`) : a - Number(b);
    return isDescending ? -difference : difference;
  });
}

/** All the items are sorted, and then the first are shown. On a phone each row becomes a block. */
export function Table<Item>({ name, columns: offered, items, keyOf, remarks }: Props<Item>) {
  const columns = offered.filter((column) => column !== false);
  const [sort, setSort] = useRemembered<Sort | undefined>(`${name} order`, undefined);
  const [shown, setShown] = useRemembered(`${name} rows`, ROWS_AT_ONCE);
  const order = useLatest(columns.find((column) => column.name === sort?.column)?.order);
  const rows = useMemo(
    () => (sort && order.current ? sorted(items, order.current, sort.isDescending) : items),
    [items, sort, order],
  );

  const header = ({ name: column, class: classes, order, sortLink }: Column<Item>) => {
    const isChosen = sortLink?.isChosen ?? sort?.column === column;
    const direction = sortLink || sort?.isDescending ? 'descending' : 'ascending';
    const choose = () =>
      setSort({
        column,
        isDescending: isChosen ? !sort?.isDescending : !items.some((item) => typeof order?.(item) === 'string'),
      });
    return (
      <th key={column} scope="col" class={classes} aria-sort={isChosen ? direction : undefined}>
        {sortLink ? (
          <a class="sort" href={sortLink.href}>
            {column}
          </a>
        ) : order ? (
          <button class="sort plain" onClick={choose}>
            {column}
          </button>
        ) : (
          column
        )}
      </th>
    );
  };
  return (
    <>
      <table aria-label={name}>
        <thead>
          <tr>{columns.map(header)}</tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((item, index) => (
            <Fragment key={keyOf?.(item) ?? index}>
              <tr>
                {columns.map((column) => (
                  <td key={column.name} class={column.class} data-label={column.name}>
                    {column.cell(item)}
                  </td>
                ))}
              </tr>
              {remarks && (
                <tr class="remarks">
                  <td colSpan={columns.length}>{remarks(item)}</td>
                </tr>
              )}
            </Fragment>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <p class="note more">
          <button onClick={() => setShown(shown + 2 * ROWS_AT_ONCE)}>Show more of {count(rows.length)}</button>
        </p>
      )}
    </>
  );
}

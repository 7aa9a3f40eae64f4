// Taking things out of the page, to a file.
import { Icon } from '../../shared/icon';
import { type Api, type Query, isRefusal, reasonFor, urlOf } from '../hub/api';
import { usePage } from '../state/page';

function fetchToDisk(href: string, download: string) {
  Object.assign(document.createElement('a'), { href, download }).click();
}

interface SaveProps {
  what: string;
  fileName: string;
  read: (api: Api) => BlobPart[] | Promise<BlobPart[]>;
}

/** For what the page puts together itself. */
export function SaveButton({ what, fileName, read }: SaveProps) {
  const { api, report } = usePage();
  const save = async () => {
    try {
      const url = URL.createObjectURL(new Blob(await read(api), { type: 'application/octet-stream' }));
      fetchToDisk(url, fileName);
      setTimeout(() => URL.revokeObjectURL(url), 60_000);
    } catch (error) {
      report(`The download failed. ${reasonFor(error)}`, 'bad');
    }
  };
  return (
    <button class="quiet" onClick={() => void save()} aria-label={`Download ${what}`} title={`Download ${what}`}>
      <Icon name="download" />
    </button>
  );
}

interface LinkProps {
  path: string;
  query?: Query;
  fileName: string;
  text?: string;
}

/**
 * The browser streams the file to disk, and tells the page nothing, so the page first asks for one
 * byte. A link sends no header, so the token joins the address, but only at the click: a copied link
 * never holds it.
 */
export function DownloadLink({ path, query, fileName, text }: LinkProps) {
  const { api, report } = usePage();
  const download = async (event: Event) => {
    event.preventDefault();
    try {
      await api.request('GET', path, { query, headers: { range: 'bytes=0-0' } }, async ({ body }) => body?.cancel());
    } catch (error) {
      // An empty file has no first byte.
      if (!isRefusal(error, 416)) return report(`${fileName} cannot be downloaded. ${reasonFor(error)}`, 'bad');
    }
    fetchToDisk(urlOf(path, { ...query, access_token: api.token }).href, fileName);
  };
  return (
    <a
      class={text ? 'button primary' : 'button quiet'}
      href={urlOf(path, query).href}
      download={fileName}
      aria-label={`Download ${fileName}`}
      onClick={(event) => void download(event)}
    >
      <Icon name="download" />
      {text}
    </a>
  );
}

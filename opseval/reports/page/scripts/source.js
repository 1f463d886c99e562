// Gets the trials: from the file itself, or from `opseval view`.
async function unpack(element) {
  const bytes = Uint8Array.from(atob(element.textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function fetchJson(path) {
  const reply = await fetch(`${settings.url}/${path}`);
  if (reply.status === 404) return null;
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

const fileSource = {
  packedRows: null,
  allRows() {
    return (this.packedRows ??= unpack(byId("packed-rows")));
  },
  async *rows() {
    yield await this.allRows();
  },
  async detail(id) {
    const place = (await this.allRows()).findIndex((row) => row.id === id);
    if (place < 0) return null;
    const chunk = document.querySelectorAll(".chunk")[Math.floor(place / settings.chunk)];
    return (await unpack(chunk))[place % settings.chunk];
  },
};

const serverSource = {
  async *rows() {
    for (let start = 0; start !== null; ) {
      const part = await fetchJson(`rows?start=${start}`);
      if (!part) throw new Error("The run is no longer in the store.");
      yield part.rows;
      start = part.next;
    }
  },
  detail: (id) => fetchJson(`trials/${encodeURIComponent(id)}`),
};

const source = settings.url ? serverSource : fileSource;

interface Named {
  mac: string;
  name?: string;
  ips: readonly string[];
}

/** Finds the clients that a text names, by a whole word or by one of its `hosts`, which may have several. */
export function mentionsAmong<Client extends Named>(
  clients: readonly Client[],
): (text: string, hosts?: readonly string[]) => Client[] {
  const byWord = new Map<string, Client[]>();
  for (const client of clients) {
    for (const word of [client.mac, client.name?.toLowerCase() ?? [], client.ips].flat())
      if (!byWord.get(word)?.push(client)) byWord.set(word, [client]);
  }
  return (text, hosts = []) => {
    const words = [...text.split(/[\s,;"()[\]]/), ...hosts];
    return [...new Set(words.flatMap((word) => byWord.get(word.toLowerCase()) ?? []))];
  };
}

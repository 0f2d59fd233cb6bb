const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** Who gets a client's code. Unlike its name, a client cannot make this up. Hosts are in ASCII, so none looks like another. */
export function destinationOf(redirectUri: string): { name: string; isLocal: boolean } {
  const { protocol, host, hostname } = new URL(redirectUri);
  // The host of an app's own scheme says nothing about who gets it.
  if (!/^https?:$/.test(protocol)) return { name: `the app that opens ${protocol} links`, isLocal: true };
  return { name: host, isLocal: LOOPBACK.includes(hostname) };
}

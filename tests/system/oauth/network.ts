/** All are put on the loopback interface of a namespace that has no other. */
export const ADDRESSES = {
  proxy: '11.0.0.1',
  publishers: '11.0.0.2',
  lan: '10.0.0.2',
  cgnat: '100.64.0.2',
  ula: 'fd00::2',
};

export const HOSTS = [
  ['127.0.0.1', 'localhost'],
  ['127.0.0.1', 'gateway.lan'],
  [ADDRESSES.proxy, 'mcp.example.com'],
  ...['claude.ai', 'chatgpt.com', 'vscode.dev', 'client.example'].map((name) => [ADDRESSES.publishers, name]),
  [ADDRESSES.lan, 'lan.example'],
  [ADDRESSES.ula, 'ula.example'],
  [ADDRESSES.publishers, 'mixed.example'],
  [ADDRESSES.lan, 'mixed.example'],
] as [address: string, name: string][];

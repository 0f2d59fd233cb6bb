import { html } from 'hono/html';
import type { ErrorOut, KoaContextWithOIDC } from 'oidc-provider';

function advice({ error, error_description: description = '' }: ErrorOut): string {
  if (description.includes('document fetch'))
    return "The gateway's log says why. With “oauth: { client_documents: false }” clients register instead.";
  if (error === 'invalid_client') return 'Remove the gateway from your client, and add it again.';
  return 'Connect again from your client, and stay in one browser until you are back there.';
}

/** It stands alone, because the console and its style sheet may not be published. */
export async function renderError(context: KoaContextWithOIDC, out: ErrorOut): Promise<void> {
  context.type = 'html';
  context.set('content-security-policy', "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'");
  const page = await html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta name="color-scheme" content="light dark" />
      <title>Not connected · Gatewarden</title>
      <body style="font: 1rem/1.5 system-ui, sans-serif; max-width: 30rem; margin: 12vh auto; padding: 0 1.25rem">
        <h1>Not connected</h1>
        <p>Gatewarden refused the request: ${out.error_description ?? out.error} (<code>${out.error}</code>).</p>
        <p>${advice(out)}</p>
      </body>
    </html>`;
  context.body = String(page);
}

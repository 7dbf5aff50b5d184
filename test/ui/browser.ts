import { type Browser, chromium, type Page } from 'playwright-core';
import which from 'which';

const LOOPBACK = ['127.0.0.1', 'localhost'];

export async function launchBrowser(): Promise<Browser> {
  const executablePath = await which(process.env.CHROMIUM_PATH || 'chromium', { nothrow: true });
  if (!executablePath) throw new Error('Install chromium on PATH, or point CHROMIUM_PATH at Chromium or Chrome.');
  return chromium.launch({
    executablePath,
    args: [
      ...['--disable-gpu', '--disable-quic', '--no-first-run', '--no-proxy-server'],
      ...['--disable-background-networking', '--disable-component-update', '--disable-sync'],
      // Routes see only a page's requests. This stops the browser's own too.
      `--host-resolver-rules=MAP * ~NOTFOUND, ${LOOPBACK.map((host) => `EXCLUDE ${host}`).join(', ')}`,
    ],
  });
}

/** A page that can reach only loopback. */
export async function openPage(browser: Browser): Promise<Page> {
  const context = await browser.newContext({
    viewport: { width: 1280, height: 1100 },
    colorScheme: 'light',
    locale: 'en-US',
    timezoneId: 'UTC',
    serviceWorkers: 'block',
  });
  context.setDefaultTimeout(30_000);
  await context.route(
    ({ hostname }) => !LOOPBACK.includes(hostname),
    (route) => route.abort(),
  );
  return context.newPage();
}

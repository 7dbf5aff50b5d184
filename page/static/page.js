// Shows times as the reader's own, and keeps the page up to date. Without it, the page still works.

const EVERY_MS = 15_000;
const SOON_MS = 1500;
const utc = document.getElementById('utc');
const notice = document.getElementById('notice');
let spared = false;

function showTimes() {
  const timeZone = utc.checked ? 'UTC' : undefined;
  const dayOf = (date) => date.toLocaleDateString(undefined, { timeZone });
  for (const time of document.querySelectorAll('time')) {
    const date = new Date(time.dateTime);
    const day = dayOf(date) === dayOf(new Date()) ? {} : { month: 'short', day: 'numeric' };
    const text = date.toLocaleString(undefined, { ...day, hour: '2-digit', minute: '2-digit', timeZone });
    time.textContent = utc.checked ? `${text} UTC` : text;
  }
}

/** What the reader has typed, focused or scrolled to stays as it is. */
function swap(fresh) {
  const partsOf = (page) => [...page.querySelectorAll('[data-live]')].map(({ id }) => id).join();
  if (partsOf(document) !== partsOf(fresh)) document.querySelector('main').replaceWith(fresh.querySelector('main'));
  const focused = document.activeElement.closest('[data-live] a')?.getAttribute('href');
  const scrolled = [...document.querySelectorAll('.wide')].map((box) => [box.scrollLeft, box.scrollTop]);
  for (const part of fresh.querySelectorAll('[data-live], #checked'))
    document.getElementById(part.id)?.replaceWith(part);
  for (const [index, box] of document.querySelectorAll('.wide').entries()) box.scrollTo(...(scrolled[index] ?? [0, 0]));
  [...document.querySelectorAll('[data-live] a')]
    .find((link) => link.getAttribute('href') === focused)
    ?.focus({ preventScroll: true });
}

function say(text) {
  if (notice.textContent !== text) notice.textContent = text;
}

async function update() {
  try {
    if (document.hidden) return;
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(EVERY_MS) });
    const fresh = new DOMParser().parseFromString(await reply.text(), 'text/html');
    const { textContent, dataset } = fresh.getElementById('notice');
    say(textContent);
    notice.dataset.outdated = dataset.outdated;
    // Someone may be about to copy a command, but a selection that is left must not freeze the page.
    spared = !spared && !getSelection().isCollapsed;
    if (!spared) swap(fresh);
    showTimes();
  } catch {
    say('The worker does not answer, so this is out of date. Still trying.');
    notice.dataset.outdated = 'false';
  }
}

function keepUpdating() {
  setTimeout(() => update().then(keepUpdating), notice.dataset.outdated === 'true' ? SOON_MS : EVERY_MS);
}

utc.checked = localStorage.getItem('utc') === 'true';
utc.addEventListener('change', () => {
  localStorage.setItem('utc', utc.checked);
  showTimes();
});
document.addEventListener('visibilitychange', update);
document.addEventListener('change', ({ target }) => target.matches('select') && target.form.requestSubmit());
showTimes();
keepUpdating();

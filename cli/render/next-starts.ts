import { zoneOf } from '../../chain/zones.js';

const WEEKDAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];

/** As the clocks of the schedule's zone show them, and with the day of the week, so that a misread cron is seen. */
export function nextStartsText(starts: string[], timeZone = 'UTC'): string {
  const zone = zoneOf(timeZone);
  const shown = starts
    .map((start) => new Date(zone.localAt(Date.parse(start))))
    .map((local) => `${WEEKDAYS[local.getUTCDay()]} ${local.toISOString().slice(0, 16).replace('T', ' ')}`);
  return `Next starts in ${timeZone}: ${shown.join(', ')}`;
}

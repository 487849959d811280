// The model's account of who must hear of each fault: a rejection, a finish or an onError, and only one of them.
//
// A report is 'due' until it is 'heard'. It is 'optional' where the fault may not have happened, or may count as heard.

import { overlap } from './history.js';

const isBadIndex = ({ key }) => key.startsWith('index');
const meansLostWork = ({ key }) => key === 'driver' || key.startsWith('build');

export class Reports {
  #reports = [];
  #history;
  #complain;

  constructor(history, complain) {
    this.#history = history;
    this.#complain = complain;
  }

  isDriversFault({ key }, at) {
    return key === 'driver' && at >= this.#history.failure?.from;
  }

  /** A step has a bad index or a kernel that cannot be built. */
  fault(call, { writes }, fault, isSure) {
    const state = isSure && !call.isAbortedEarly ? 'due' : 'optional';
    this.#reports.push({ call, keys: [fault.key], fault, writes, state, isForOnError: !call.isAwaited || !isSure });
  }

  stopped(call, stops) {
    if (call.isAwaited || !stops.some(({ key }) => key === 'cancel')) return;
    this.#reports.push({ call, keys: ['cancel'], state: 'optional' });
  }

  /** A plain typed array has lost its write-back, or may have, because of one of these faults. */
  loss(call, keys, isSure) {
    this.#reports.push({ call, keys, state: isSure ? 'due' : 'optional', isLoss: true, isForOnError: true });
  }

  /** A call has rejected, having seen these faults in these parts. */
  rejected(call, faults, parts) {
    for (const report of this.#reports) {
      if (!report.fault || report.state === 'heard' || report.call.at > call.at) continue;
      const wroteThere = report.writes.some((written) => parts.some((part) => overlap(part, written)));
      if (report.fault.key === call.error.key) report.state = 'heard';
      else if (faults.has(report.fault) || wroteThere) report.state = 'optional';
    }
  }

  /** What a wait reports is settled when it begins. */
  finish(finish) {
    const { at, lane, errors, end } = finish;
    // The wait for an event and another wait that are pending together may both report a fault.
    const isShared = ({ finishes }) =>
      finishes?.every((other) => other.end > at && (other.isOfEvent || finish.isOfEvent));
    const isOpen = (report) => report.state !== 'heard' || isShared(report);
    const covered = this.#reports.filter((each) => each.call.lane === lane && each.call.at < at && isOpen(each));
    const isReported = ({ keys }) => errors.some(({ key }) => keys.includes(key));
    for (const [index, error] of errors.entries()) {
      const hasCause = covered.some(({ keys }) => keys.includes(error.key)) || this.isDriversFault(error, end);
      if (!hasCause) this.#complain(finish, `it had no cause to report ${error.text}`);
      const first = errors.findIndex(({ identity }) => identity === error.identity);
      if (first < index) this.#complain(finish, `it lists ${error.key} twice`);
    }
    const due = covered.filter(({ fault, state }) => fault && state === 'due');
    const places = errors
      .filter(isBadIndex)
      .flatMap(({ key }) => due.find(({ fault }) => fault.key === key)?.call.at ?? []);
    if (places.some((place, index) => place < places[index - 1])) this.#complain(finish, 'its faults are out of order');
    // An earlier wait that was aborted afterwards had the first claim, and leaves its faults for the next.
    const claims = this.#history.entries.filter(
      (each) => each.isAborted && each.lane === lane && each.at < at && each.end > at,
    );
    for (const report of covered) {
      if (isReported(report)) Object.assign(report, { state: 'heard', finishes: [...(report.finishes ?? []), finish] });
      else if (report.state === 'due' && !claims.some((claim) => claim.at > report.call.at)) {
        this.#complain(finish, `it did not report ${report.keys} of call ${report.call.at}`);
      }
    }
    if (errors.some(meansLostWork) && isBadIndex(errors[0])) this.#complain(finish, 'a bad index hides lost work');
  }

  /** An error went to the onError of a lane or, with no lane, to that of a context or to the process. */
  told(entry) {
    const { error, lane, at } = entry;
    const matching = this.#reports.filter(({ call, keys, state, isForOnError }) => {
      const isItsLane = lane ? call.lane === lane : !call.lane?.hasOnError;
      return isForOnError && isItsLane && state !== 'heard' && keys.includes(error.key);
    });
    if (matching.length === 0 && !this.isDriversFault(error, at))
      this.#complain(entry, `nobody was to be told of ${error.text}`);
    for (const report of matching) report.state = report.isLoss ? 'optional' : 'heard';
  }

  get unheard() {
    return this.#reports.filter(({ state, isLoss }) => state === 'due' && !isLoss);
  }
}

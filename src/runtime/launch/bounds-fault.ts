import { OffloadError } from '../../core/error.js';
import { FaultRecord } from '../../core/signature.js';
import type { LoadedKernel } from '../program/module.js';

/** Reads a launch's fault record, which has been claimed. `lengths` are those of its arguments. */
export function boundsFault(
  kernel: LoadedKernel,
  view: DataView,
  at: number,
  lengths: ArrayLike<number>,
): OffloadError {
  const site = kernel.signature!.faultSites[view.getUint32(at + FaultRecord.site, true) - 1];
  if (!site)
    return new OffloadError('KERNEL_FAULT', `${kernel.name}: its fault record was overwritten by a stray store`);
  const detail = at + FaultRecord.detail;
  const index = site.index === 'f64' ? view.getFloat64(detail, true) : view.getBigInt64(detail, true);
  const length = typeof site.length === 'number' ? site.length : lengths[site.length.argument];
  const workItem = [0, 1, 2].map((axis) => view.getBigUint64(at + FaultRecord.globalId + 8 * axis, true));
  const problem =
    typeof index === 'number' && !Number.isInteger(index) ? 'is not a whole number, for' : 'is out of bounds for';
  const message = `index ${index} ${problem} ${site.array} of length ${length}, in work-item (${workItem.join(', ')})`;
  return new OffloadError('OUT_OF_BOUNDS', `${kernel.name}: ${message}`);
}

/** Makes a picture of a driver's own object. */
import type { ChannelType, PictureFormat } from '../../core/pictures.js';
import type { DriverPicture } from '../../plugins/contract.js';
import type { InteropPlugin } from '../../plugins/interop.js';
import type { Foreign } from '../../plugins/ownership.js';
import type { Context } from '../api/context.js';
import type { Device } from '../api/device.js';
import { eventOf, type QueueEvent } from '../api/event.js';
import { Picture, type PictureSize } from '../api/picture.js';
import { checkOptions } from '../checks.js';
import { Loan } from '../lifetime.js';
import { readShape, surfaceOf } from '../memory/surface.js';
import { siteOf } from './adopt.js';
import { adopting, checkHandle, type Owned } from './ownership.js';

export interface MakeImageOptions<T extends ChannelType> extends Owned {
  context: Context;
  device: Device;
  handle: bigint;
  /** No driver can be asked for the format or the size, so they must be those that the image was made with. */
  format: PictureFormat<T>;
  size: PictureSize;
  /** Nothing uses the picture until this event is done. */
  after?: QueueEvent;
}

export function adoptPicture<T extends ChannelType>(
  plugin: InteropPlugin,
  wrap: (foreign: Foreign) => DriverPicture,
  options: MakeImageOptions<T>,
): Picture<T> {
  checkOptions('makeImage', options, ['context', 'device', 'handle', 'format', 'size', 'after', 'ownership']);
  const { handle, format, size, after, ownership } = options;
  const { home, context, device } = siteOf(plugin, 'makeImage', options.context, options.device);
  checkHandle('makeImage: handle', handle);
  const shape = readShape('makeImage', device, format, size);
  const readyAt = after === undefined ? undefined : eventOf('makeImage', after);
  return adopting('makeImage', handle, ownership, (foreign) => {
    const surface = surfaceOf(context.memoryOf(device), shape, wrap(foreign));
    const { block } = surface;
    block.expose(readyAt);
    if (foreign.isKept) block.loan = new Loan(context, () => block.finishUses());
    return new Picture(home, surface);
  });
}

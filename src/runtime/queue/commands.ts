import type { Command, DriverKernel, DriverQueue, Launch, PendingBuild } from '../../plugins/contract.js';
import { isOutOfMemory, withReclaim } from '../memory/reclaim.js';

export function send(native: DriverQueue, command: Command, mayDefer: boolean): PendingBuild | undefined {
  if (command.kind === 'launch') return sendLaunch(native, command.kernel, command.launch, mayDefer);
  if (command.kind === 'copy') native.copy(command.to, command.from, command.bytes);
  else if (command.kind === 'copyTexels') native.copyTexels!(command);
  else native.fill(command.to, command.pattern, command.bytes);
  return undefined;
}

export function sendLaunch(native: DriverQueue, kernel: DriverKernel, launch: Launch, mayDefer: boolean) {
  try {
    return native.launch(kernel, launch, mayDefer);
  } catch (error) {
    if (!isOutOfMemory(error)) throw error;
    return reclaimAndLaunch(native, kernel, launch, mayDefer);
  }
}

/** It stands apart because its closure would make every call of `sendLaunch` allocate. */
function reclaimAndLaunch(native: DriverQueue, kernel: DriverKernel, launch: Launch, mayDefer: boolean) {
  return withReclaim(() => native.launch(kernel, launch, mayDefer), false);
}

/** A launch that stays as it is when the original is reused. */
export function copyLaunch(launch: Launch): Launch {
  return {
    ...launch,
    groupCount: [...launch.groupCount],
    groupSize: [...launch.groupSize],
    globalOffset: [...launch.globalOffset],
    args: launch.args.slice(),
    extents: launch.extents.slice(),
  };
}

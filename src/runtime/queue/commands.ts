import type { Command, DriverQueue, Launch } from '../../plugins/contract.js';

export function send(native: DriverQueue, command: Command): void {
  if (command.kind === 'launch') native.launch(command.kernel, command.launch);
  else if (command.kind === 'copy') native.copy(command.to, command.from, command.bytes);
  else if (command.kind === 'copyTexels') native.copyTexels!(command);
  else native.fill(command.to, command.pattern, command.bytes);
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

import type { Command as DriverCommand, DriverQueue, PendingBuild } from '../../plugins/contract.js';
import type { Command, Work } from './command.js';

function sendToDriver(native: DriverQueue, part: DriverCommand, mayDefer: boolean): PendingBuild | undefined {
  if (part.kind === 'launch') return native.launch(part.kernel, part.launch, mayDefer);
  if (part.kind === 'copy') native.copy(part.to, part.from, part.bytes);
  else if (part.kind === 'copyTexels') native.copyTexels!(part);
  else native.fill(part.to, part.pattern, part.bytes);
  return undefined;
}

/** Gives the driver one call of a command, and times it if a trace was running when the command was submitted. */
export function sendPart(command: Command, part: DriverCommand): PendingBuild | undefined {
  const { recording, stream, mayDefer } = command;
  if (!recording) return sendToDriver(stream.native!, part, mayDefer);
  return recording.time(command, part, () => sendToDriver(stream.native!, part, mayDefer));
}

/** Launches of one of the runtime's own kernels, which are known only once that is built. */
export interface UnbuiltPart {
  build(mayDefer: boolean): PendingBuild | undefined;
  commands(): readonly DriverCommand[];
}

export type Part = DriverCommand | UnbuiltPart;

/** It builds on this thread whatever is missing. */
export function commandsOf(part: Part): readonly DriverCommand[] {
  if ('kind' in part) return [part];
  part.build(false);
  return part.commands();
}

/** The `send` of a command that is made of copies or fills, which may run in any order, and so may be sent again. */
export function sending(parts: readonly Part[]): Work['send'] {
  return (_, command) => {
    for (const part of parts) {
      let build = 'kind' in part ? sendPart(command, part) : part.build(command.mayDefer);
      if (!('kind' in part || build)) for (const each of part.commands()) build ??= sendPart(command, each);
      if (build) return build;
    }
    return undefined;
  };
}

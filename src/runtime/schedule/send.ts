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

/** The `send` of a command that is made of copies or fills, which may run in any order. */
export function sending(parts: readonly DriverCommand[]): Work['send'] {
  return (_, command) => {
    for (const part of parts) sendPart(command, part);
    return undefined;
  };
}

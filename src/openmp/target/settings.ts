/** The environment variables that LLVM's libomptarget reads. `OMP_DEFAULT_DEVICE` is left to libomp. */
import { invalid, show } from '../../runtime/checks.js';

export interface Settings {
  /** No device is offered, so every region runs in the program itself. */
  readonly isDisabled: boolean;
  /** Each is Infinity if it is not set. */
  readonly mostTeams: number;
  readonly mostThreads: number;
  /** A pointer is attached even if it and its data were both mapped already, as it was before LLVM 22. */
  readonly alwaysAttaches: boolean;
  /** The bits of `LIBOMPTARGET_INFO`. */
  info: number;
}

/** Each entry is `NAME=value`. */
export function readSettings(entries: readonly string[]): Settings {
  const text = (name: string) =>
    entries
      .find((entry) => entry.startsWith(`${name}=`))
      ?.slice(name.length + 1)
      .trim();
  const integer = (name: string, least: number) => {
    const value = Number(text(name) || 0);
    if (Number.isInteger(value) && value >= least) return value;
    throw invalid(`${name} is ${show(text(name))}, not a whole number from ${least}`);
  };
  const offload = text('OMP_TARGET_OFFLOAD')?.toLowerCase() || 'default';
  if (!['default', 'mandatory', 'disabled'].includes(offload))
    throw invalid(`OMP_TARGET_OFFLOAD is ${show(text('OMP_TARGET_OFFLOAD'))}, not default, mandatory or disabled`);
  return {
    isDisabled: offload === 'disabled',
    mostTeams: integer('OMP_NUM_TEAMS', 0) || Infinity,
    mostThreads: integer('OMP_TEAMS_THREAD_LIMIT', 0) || Infinity,
    alwaysAttaches: /^(1|true|on|yes)$/i.test(text('LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS') ?? ''),
    info: integer('LIBOMPTARGET_INFO', -1),
  };
}
